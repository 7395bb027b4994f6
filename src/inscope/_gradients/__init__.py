"""Gradients of a graph that are eager's: None where eager has None, and sparse where it is sparse.

The walk back through a graph is ours, and the rule for each op is TensorFlow's.

    flags, cotangents         a gradient, with the condition on which eager code has it
    paths, walk               which tensors matter, and the way back through them
    lists, branches, loops    the ops whose rules are ours; `trips` and `saving` serve them
    tape_log, uses            what a tape has seen, and which variables it watches
    derivatives, taped        the functions for a call under a tape outside
    recording                 how that tape is told of the call
"""
