"""Which names may be read after a statement, before they are bound again.

Each doubt counts as a read. Unlike the rewriter's analysis this one works on syntax as it was
written, and knows that a `with` statement binds its target even if it swallows an exception, which
keeps a gradient tape local to the statements that use it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from inscope._rewrite.summary import Summarizer


def blocks_of(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements that run in the same scope as `node`, directly inside it."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            fields = (getattr(holder, name, None) for name in ("body", "orelse", "finalbody"))
            yield from filter(None, fields)


class Liveness:
    def __init__(self, summarizer: Summarizer, body: list[ast.stmt]) -> None:
        self._summarizer = summarizer
        self.after: dict[ast.AST, frozenset[str]] = {}
        self._visit(body, frozenset())

    def _visit(self, block: list[ast.stmt], beyond: frozenset[str]) -> None:
        """`beyond` is live wherever the block may be left to, by a jump or an exception too."""
        following: frozenset[str] = frozenset()
        for node in reversed(block):
            self.after[node] = following | beyond
            for inner in blocks_of(node):
                self._visit(inner, self.after[node] | self._read_after(inner, node))
            following = (following - self._bound_by(node)) | self._read_first(node)

    def _read_after(self, block: list[ast.stmt], node: ast.stmt) -> frozenset[str]:
        """What the other parts of `node` may read once `block` has run."""
        if isinstance(node, ast.If | ast.With | ast.Match):
            return frozenset()
        if isinstance(node, ast.For | ast.While):
            return self._read_first(node)
        parts = (part for part in ast.iter_child_nodes(node) if part not in block)
        return self._summarizer.of_all(parts).reads

    def read_first(self, block: Sequence[ast.stmt]) -> frozenset[str]:
        """The names whose earlier values `block` may read."""
        found: frozenset[str] = frozenset()
        for node in reversed(block):
            found = (found - self._bound_by(node)) | self._read_first(node)
        return found

    def _read_first(self, node: ast.stmt) -> frozenset[str]:
        inner = [self.read_first(block) for block in blocks_of(node)]
        if not inner:
            return self._summarizer.of(node).reads
        if isinstance(node, ast.With):
            inner[0] -= self.entered_by(node)
        if isinstance(node, ast.For):
            inner[0] -= self._summarizer.of(node.target).binds
        heading = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]
        return self._summarizer.of_all(heading).reads.union(*inner)

    def _bound_by(self, node: ast.stmt) -> frozenset[str]:
        """The names that are surely bound when the next statement starts."""
        if isinstance(node, ast.Assign):
            summary = self._summarizer.of_all(node.targets)
            return summary.binds - summary.walruses
        if isinstance(node, ast.With):
            nested = (inner for inner in node.body[:1] if isinstance(inner, ast.With))
            return self.entered_by(node).union(*map(self._bound_by, nested))
        return frozenset()

    def entered_by(self, node: ast.stmt) -> frozenset[str]:
        """The targets of a `with` statement."""
        targets = (item.optional_vars for item in getattr(node, "items", ()))
        return self._summarizer.of_all(filter(None, targets)).binds
