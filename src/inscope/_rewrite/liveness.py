"""Backward liveness analysis of one lowered function body.

A name is live at a point if some path from there reads it before binding it. Any statement may
raise, and any context manager may swallow what its body raises.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from inscope._rewrite.lowering import comprehension_body
from inscope._rewrite.summary import Comprehension, Summarizer

Names = frozenset[str]
NOTHING: Names = frozenset()


class Exits(NamedTuple):
    """What is live where each way of leaving a statement early lands."""

    breaking: Names = NOTHING
    continuing: Names = NOTHING
    returning: Names = NOTHING
    raising: Names = NOTHING

    def taken_by(self, jumps: frozenset[type[ast.stmt]]) -> Names:
        landings = {ast.Break: self.breaking, ast.Continue: self.continuing}
        return self.raising.union(*[landings.get(jump, self.returning) for jump in jumps])


class Liveness:
    def __init__(self, summarizer: Summarizer, body: list[ast.stmt]) -> None:
        self._summarizer = summarizer
        self._recording = True
        # What is live once a branch or loop is left by any route; for a loop, between trips too.
        self.after: defaultdict[ast.AST, Names] = defaultdict(frozenset)
        # The same for a statement that may jump, taken together with those that follow it.
        self.after_rest: defaultdict[ast.AST, Names] = defaultdict(frozenset)
        # What is live where a statement ends and the next begins.
        self.following: defaultdict[ast.AST, Names] = defaultdict(frozenset)
        self.at_entry = self._block(body, NOTHING, Exits())

    def _block(self, body: list[ast.stmt], end: Names, exits: Exits) -> Names:
        live, leaving = end, end | exits.raising
        for node in reversed(body):
            self.following[node] |= live
            jumps = self._summarizer.of(node).jumps
            if jumps:
                leaving |= exits.taken_by(jumps)
                self.after_rest[node] |= leaving
            live = self._statement(node, live, exits) | exits.raising
        return live

    def _statement(self, node: ast.stmt, live: Names, exits: Exits) -> Names:
        summary = self._summarizer.of(node)
        if isinstance(node, ast.If | ast.For | ast.While) or hasattr(node, "handlers"):
            self.after[node] |= live | exits.taken_by(summary.jumps)
        match node:
            case ast.If():
                sides = self._block(node.body, live, exits), self._block(node.orelse, live, exits)
                return self._test(node.test, *sides, exits)
            case ast.For() | ast.While():
                return self._loop(node, live, exits)
            case ast.With(items=[item]):
                inside = exits._replace(raising=exits.raising | live)
                live = self._block(node.body, live, inside)
                if item.optional_vars:
                    live = self._bind(item.optional_vars, live, inside)
                return self._value(item.context_expr, live, exits)
            case ast.Assign():
                for target in reversed(node.targets):
                    live = self._bind(target, live, exits)
                return self._value(node.value, live, exits)
            case ast.Return() | ast.Break() | ast.Continue() | ast.Raise():
                return self._parts(node, exits.taken_by(summary.jumps), exits)
            case ast.Expr():
                return self._value(node.value, live, exits)
            case ast.Import() | ast.ImportFrom():
                return live - summary.binds
            case ast.FunctionDef() | ast.ClassDef():
                live -= {self._summarizer.mangle(node.name)}
        if hasattr(node, "handlers"):
            return self._try(node, live, exits)
        return self._unordered(node, live, exits)

    def _loop(self, node: ast.For | ast.While, live: Names, exits: Exits) -> Names:
        finished = self._block(node.orelse, live, exits)

        def trip(head: Names) -> Names:
            start = self._block(node.body, head, exits._replace(breaking=live, continuing=head))
            if isinstance(node, ast.For):
                start = self._bind(node.target, start, exits)
                head = start | finished
            else:
                head = self._test(node.test, start, finished, exits)
            self.after[node] |= head | start | finished
            return head

        # One trip finds all that is live at the head, and a second tells the statements inside.
        # Inner loops skip their second during the first, or the cost would double with each level.
        recording, self._recording = self._recording, False
        head = trip(NOTHING)
        self._recording = recording
        if recording:
            trip(head)
        return self._value(node.iter, head, exits) if isinstance(node, ast.For) else head

    def _try(self, node: Any, live: Names, exits: Exits) -> Names:
        if node.finalbody:
            live, *landings = [self._block(node.finalbody, end, exits) for end in (live, *exits)]
            exits = Exits(*landings)
        # After one `except*` handler, the others may run, even if it raised.
        grouped = not isinstance(node, ast.Try)
        handling = exits.raising
        for handler in reversed(node.handlers):
            inside = exits._replace(raising=handling) if grouped else exits
            start = self._block(handler.body, live | inside.raising, inside)
            handling |= start - {self._summarizer.mangle(handler.name or "")}
            if handler.type:
                handling = self._unordered(handler.type, handling, exits)
        if grouped:
            handling |= live
        succeeded = self._block(node.orelse, live, exits)
        self.after[node] |= live | exits.taken_by(self._summarizer.of(node).jumps)
        return self._block(node.body, succeeded, exits._replace(raising=handling))

    def _bind(self, target: ast.expr, live: Names, exits: Exits) -> Names:
        if isinstance(target, ast.Name):
            return live - {self._summarizer.mangle(target.id)} | exits.raising
        if isinstance(target, ast.Starred):
            return self._bind(target.value, live, exits)
        if isinstance(target, ast.Tuple | ast.List):
            for element in reversed(target.elts):
                live = self._bind(element, live, exits)
            return live
        return self._value(target, live, exits)

    def _test(self, node: ast.expr, if_true: Names, if_false: Names, exits: Exits) -> Names:
        """Tells the outcomes apart, since `a and (b := c)` has bound `b` whenever it is true."""
        if not self._summarizer.of(node).walruses:
            return self._value(node, if_true | if_false, exits)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._test(node.operand, if_false, if_true, exits)
        if not isinstance(node, ast.BoolOp):
            return self._value(node, if_true | if_false, exits)
        self.after[node] |= if_true | if_false | exits.raising
        for operand in reversed(node.values):
            live = self._test(operand, if_true, if_false, exits)
            if_true, if_false = (
                (live, if_false) if isinstance(node.op, ast.And) else (if_true, live)
            )
        return live

    def _value(self, node: ast.expr, live: Names, exits: Exits) -> Names:
        summary = self._summarizer.of(node)
        if not summary.walruses:
            return live | summary.reads
        self.after[node] |= live | exits.raising
        match node:
            case ast.NamedExpr():
                return self._value(node.value, self._bind(node.target, live, exits), exits)
            case ast.BoolOp():
                return self._test(node, live, live, exits)
            case ast.IfExp():
                sides = self._value(node.body, live, exits), self._value(node.orelse, live, exits)
                return self._test(node.test, *sides, exits)
            case ast.Compare():
                end = live
                for operand in reversed(node.comparators[1:]):
                    live = self._value(operand, live, exits) | end
                return self._value(node.left, self._value(node.comparators[0], live, exits), exits)
        if isinstance(node, Comprehension):
            # It may make no trips, so it kills nothing, but it need not read what it binds.
            inside = Liveness(self._summarizer, comprehension_body(node, lazy=False))
            live |= summary.reads - (summary.walruses - inside.at_entry)
            return self._value(node.generators[0].iter, live, exits)
        if isinstance(node, ast.Lambda | ast.Dict):
            return self._unordered(node, live, exits)
        return self._parts(node, live, exits)

    def _parts(self, node: ast.AST, live: Names, exits: Exits) -> Names:
        """For a node that evaluates each of its parts once, in the order of its fields."""
        for part in reversed(list(_operands(node))):
            live = self._value(part, live, exits)
        return live

    def _unordered(self, node: ast.AST, live: Names, exits: Exits) -> Names:
        """Safe in any order of evaluation: all it reads is live throughout, and nothing dies."""
        summary = self._summarizer.of(node)
        live |= summary.reads
        if summary.walruses:
            for part in ast.walk(node):
                self.after[part] |= live | exits.raising
        return live


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.keyword):
            yield child.value
        elif isinstance(child, ast.expr):
            yield child
