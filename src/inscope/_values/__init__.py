"""Stand-ins for Python values, lists of run-time length, and the lattice that joins them."""
