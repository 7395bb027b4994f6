"""The boundary to code that runs unrewritten: what it is given, gives back, reads and calls."""
