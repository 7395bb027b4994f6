"""Python's object protocols: attributes, subscripts, operators and `with`."""
