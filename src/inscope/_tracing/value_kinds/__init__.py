"""The kinds of value that a trace can hold, and the table that gives each value its kind."""
