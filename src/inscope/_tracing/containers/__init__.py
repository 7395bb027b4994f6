"""Lists, dicts, sets and arrays, whose content may be known only to the entry or the graph."""
