"""The one exception that the rewriter raises."""


class RewriteError(Exception):
    """A function cannot be rewritten. The message is the reason, in plain words."""
