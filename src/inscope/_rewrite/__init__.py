"""Rewrites a function so that everything it does goes through an `Operators` object."""

from inscope._rewrite.errors import RewriteError
from inscope._rewrite.operators import Jump, Operators
from inscope._rewrite.rewriter import Rewriter

__all__ = ["Jump", "Operators", "RewriteError", "Rewriter"]
