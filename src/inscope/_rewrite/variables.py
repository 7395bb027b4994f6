"""Sorts the variables of one function by how generated code must treat them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from inscope._rewrite.liveness import Liveness
from inscope._rewrite.summary import Summarizer


class Variables:
    def __init__(
        self, summarizer: Summarizer, signature: ast.arguments, body: list[ast.stmt]
    ) -> None:
        self._summarizer = summarizer
        summary = summarizer.of_all(body)
        self.is_generator = summary.yields
        self.reads_frame = summary.reads_frame
        self.globals, self.nonlocals = summary.globals, summary.nonlocals
        self.declared = self.globals | self.nonlocals
        self.parameters = summarizer.parameters(signature)
        self.locals = (self.parameters | summary.binds) - self.declared
        self.liveness = Liveness(summarizer, body)

        positional = signature.posonlyargs + signature.args
        self.first_parameter = summarizer.mangle(positional[0].arg) if positional else None
        self.always_live = self.locals if self.reads_frame else summary.captured
        enclosed = summary.enclosed
        if "super" in summary.reads and self.first_parameter:
            self.always_live |= {self.first_parameter}
            if "super" in enclosed:
                enclosed |= {self.first_parameter}

        # A block that read an unbound local natively would get NameError, not UnboundLocalError.
        unbound = summary.deletes | summary.rebound | (self.liveness.at_entry - self.parameters)
        self.may_be_unbound = self.locals & unbound
        in_blocks = set(self._bound_in_blocks(body)) | summary.walruses
        # Those that are read through an operator, and those that are given to `enter`.
        self.guarded = self.may_be_unbound | (self.locals & in_blocks)
        self.shared = self.guarded | (self.locals & enclosed)

    def _bound_in_blocks(self, body: list[ast.stmt]) -> Iterator[str]:
        """`body` runs in the function's own frame."""
        for index, node in enumerate(body):
            summary = self._summarizer.of(node)
            if summary.jumps and not self.is_generator:
                yield from self._summarizer.of_all(body[index:]).binds
                return
            is_native = summary.jumps or summary.yields
            if isinstance(node, ast.If | ast.For | ast.While) and not is_native:
                yield from summary.binds
            elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                for part in (node, *getattr(node, "handlers", ())):
                    for field in ("body", "orelse", "finalbody"):
                        yield from self._bound_in_blocks(getattr(part, field, []))
