"""Reading what is older than the call, which guards it or makes it an input, and writing slots."""
