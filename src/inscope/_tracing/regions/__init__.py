"""Tensor loops and branches: one op each, which carries the slots that its body touched."""
