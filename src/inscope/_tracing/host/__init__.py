"""Python that needs no graph: pure calls, text, and the effects that are replayed."""
