"""Runs any function with CPython, and the stretches of it that can be graphs as graphs.

A function is *outlined* into a *driver*: its own statements, in one frame, each behind a *gate*.
A gate counts the ops that its statement runs. Statements that are hot become a *piece*, a closure
over the driver's locals that is traced as any function is, and the driver then skips them. A piece
that is refused is cut, and the gate of the refused statement is *open* from then on: it runs in
Python, and the gates inside it and in its callees take over. Whatever is not run as a graph is the
user's own code in the user's own frame, so a cut can change nothing.

    unit        one function's syntax; `liveness` says what is read where
    outliner    the driver's code
    closures    a piece's code
    meter       counts of ops; `usage` keeps them for a gate, and `settings` puts a price on them
    gates       what a driver calls
    stretches   which statements to compile together, and when; `cuts` parts them again
    piece       the entries of one stretch
    obstacles   where refusals arose; `vetting` adds those that only a piece needs
    program     the outlined functions of one `compile`
    callees     which callees join them; `keras_calls` has quicker ways for some of Keras's
    calls       a library's call as a piece, where its arguments cannot be in one
    survey      what `explain` shows

The ways in are `decorator`, `fallback`, `modules` and `datasets`.
"""
