"""`for`, `while` and all else that takes items from an iterable."""
