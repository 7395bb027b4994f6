"""One trace. A sub-package imports only from those before it, and else asks `core.ops`.

    core, reads, regions, containers, libraries, host, iteration, objects, calls, value_kinds

`session` is the way in, and `operators` is what rewritten code calls.
"""
