"""One trace: the operators, the call policy, loops and branches.

The modules here call each other in circles, as the parts of an interpreter do, so they import
each other as modules. `session` is the way in, and `operators` is what rewritten code calls.
"""
