"""Translates runs of statements, jumps, branches, loops, `try` and `with`.

Each `run_` method emits a statement's translation. If the statement may jump, the method instead
gives an expression that runs it and has its signal as value.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable
from typing import Any

from inscope._rewrite import nodes
from inscope._rewrite.constants import OPERATORS
from inscope._rewrite.nodes import operator
from inscope._rewrite.statements import Statements

_JUMPS_IN_A_STRETCH = 3


class ControlFlow(Statements):
    @property
    def jumps_natively(self) -> bool:
        return self.in_own_frame and self.variables.is_generator

    def run(self, body: list[ast.stmt]) -> None:
        """Emits `body`. If it may jump, what is emitted ends by returning its signal."""
        for index, node in enumerate(body):
            signal = getattr(self, "run_" + type(node).__name__)(node)
            if signal is None:
                continue
            where, rest = nodes.header(node), body[index + 1 :]
            if rest and not isinstance(node, ast.Return | ast.Break | ast.Continue):
                signal = self._then(node, signal, rest)
            self.emit(
                nodes.give(operator(where, "result", signal) if self.in_own_frame else signal)
            )
            return

    def _then(self, node: ast.stmt, signal: ast.expr, rest: list[ast.stmt]) -> ast.expr:
        """Runs `rest` unless `node` has jumped: in stretches, so that they do not all nest."""
        where, liveness = nodes.header(node), self.variables.liveness
        jumping = [index for index, later in enumerate(rest) if self.summarizer.of(later).jumps]
        starts = [0, *jumping[_JUMPS_IN_A_STRETCH::_JUMPS_IN_A_STRETCH], len(rest)]
        for start, end in itertools.pairwise(starts):
            live = liveness.after_rest[node] | liveness.following[rest[end - 1]]
            scope = self.scope(where, rest[start:end], live)
            signal = operator(where, "then", signal, self._block(where, rest[start:end]), scope)
        return signal

    def _block(self, where: ast.AST, body: list[ast.stmt]) -> ast.expr | None:
        if not body:
            return None
        with self.suite(own_function=True) as translated:
            self.run(body)
        return self.define_block(where, translated, self.summarizer.of_all(body).binds)

    def _inline(self, body: list[ast.stmt]) -> list[ast.stmt]:
        with self.suite() as translated:
            self.run(body)
        return nodes.filled(body[0], translated) if body else []

    def _stays_native(self, node: ast.stmt) -> bool:
        summary = self.summarizer.of(node)
        return self.jumps_natively and (summary.yields or bool(summary.jumps))

    def _signals(self, body: list[ast.stmt]) -> bool:
        return not self.jumps_natively and any(self.summarizer.of(node).jumps for node in body)

    def _control(
        self, node: ast.stmt, name: str, parts: list[Any], *arguments: ast.expr | None
    ) -> ast.expr | None:
        where = nodes.header(node)
        scope = self.scope(where, parts, self.variables.liveness.after[node])
        signal = operator(where, name, *arguments, scope)
        if self._signals([node]):
            return signal
        self.emit(nodes.discard(signal))
        return None

    def run_Return(self, node: ast.Return) -> ast.expr | None:
        value = self.optional(node.value) or nodes.literal(node, None)
        if self.jumps_natively:
            self.emit(nodes.replace(node, value=value))
            return None
        return nodes.pack(node, [value])

    def run_Break(self, node: ast.Break | ast.Continue) -> ast.expr | None:
        if self.jumps_natively:
            self.emit(node)
            return None
        return nodes.member(node, OPERATORS, type(node).__name__.upper())

    run_Continue = run_Break

    def _native_branching(self, node: ast.If | ast.While) -> None:
        test = operator(node.test, "truth", self.condition(node.test))
        body, orelse = self._inline(node.body), self._inline(node.orelse)
        self.emit(nodes.replace(node, test=test, body=body, orelse=orelse))

    def run_If(self, node: ast.If) -> ast.expr | None:
        if self._stays_native(node):
            self._native_branching(node)
            return None
        test = self.condition(node.test)
        sides = self._block(node.test, node.body), self._block(node.test, node.orelse)
        return self._control(node, "if_", node.body + node.orelse, test, *sides)

    def run_While(self, node: ast.While) -> ast.expr | None:
        if self._stays_native(node):
            self._native_branching(node)
            return None
        test = self.thunk([node.test], lambda: self.condition(node.test))
        blocks = self._block(node.test, node.body), self._block(node.test, node.orelse)
        return self._control(node, "while_", [node.test, *node.body, *node.orelse], test, *blocks)

    def run_For(self, node: ast.For) -> ast.expr | None:
        where, iterable, item = nodes.header(node), self.value(node.iter), self.unit.fresh("item")
        is_native = self._stays_native(node)
        with self.suite(own_function=not is_native) as body:
            self.assign(node.target, nodes.read(node.target, item))
            self.run(node.body)
        if is_native:
            target, iterator = nodes.target(node.target, item), operator(where, "iterate", iterable)
            self.emit(nodes.at(where, ast.For(target, iterator, body, self._inline(node.orelse))))
            return None
        trip = [node.target, *node.body]
        block = self.define_block(where, body, self.summarizer.of_all(trip).binds, item)
        orelse = self._block(where, node.orelse)
        return self._control(node, "for_", [*trip, *node.orelse], iterable, block, orelse)

    def _contained(self, node: Any, emit: Callable[[Any], None]) -> ast.expr | None:
        """Emits a native statement: in a block of its own if it has a signal to return."""
        if not self._signals([node]):
            emit(node)
            return None
        with self.suite(own_function=True) as body:
            emit(node)
        where = nodes.header(node)
        return nodes.call(where, self.define_block(where, body, self.summarizer.of(node).binds))

    def run_With(self, node: ast.With) -> ast.expr | None:
        return self._contained(node, self._emit_with)

    def _emit_with(self, node: ast.With) -> None:
        where, target = node.items[0].context_expr, node.items[0].optional_vars
        manager = operator(where, "manager", self.value(where))
        with self.suite() as body:
            if target and not self.is_plain_local(target):
                name = self.unit.fresh("entered")
                self.assign(target, nodes.read(target, name))
                target = nodes.target(target, name)
            self.run(node.body)
        self.emit(_with(where, manager, target, body))

    def run_Try(self, node: ast.Try) -> ast.expr | None:
        return self._contained(node, self._emit_try)

    run_TryStar = run_Try

    def _emit_try(self, node: ast.Try) -> None:
        where, has_finally = nodes.header(node), bool(node.finalbody)
        if node.orelse and self._signals(node.body):
            body, orelse = self._body_then_else(node)
        else:
            body, orelse = self._inline(node.body), self._inline(node.orelse)
        recovers = not all(_ends_by_raising(handler.body) for handler in node.handlers)
        body = _trying(where, self._caught(node), has_finally, body, recovers)
        handlers = list(map(self._handler, node.handlers))
        if has_finally:
            orelse = orelse and _trying(where, None, True, orelse)
            for handler in handlers:
                handler.body = _trying(where, None, True, handler.body)
        final = self._finally(where, node.finalbody)
        self.emit(nodes.replace(node, body=body, handlers=handlers, orelse=orelse, finalbody=final))

    def _body_then_else(self, node: ast.Try) -> tuple[list[ast.stmt], list[ast.stmt]]:
        where, signal = nodes.header(node), self.unit.fresh("signal")
        body, orelse = self._block(where, node.body), self._block(where, node.orelse)
        assert body is not None
        scope = self.scope(where, node.orelse, self.variables.liveness.after[node])
        ending = operator(where, "then", nodes.read(where, signal), orelse, scope)
        return [nodes.assign(where, signal, nodes.call(where, body))], [nodes.give(ending)]

    def _caught(self, node: ast.Try) -> ast.expr | None:
        if not node.handlers:
            return None
        where = nodes.header(node)
        # What a `yield` would give is not known in advance, so it may be any exception.
        kinds = [
            handler.type
            if handler.type and not self.summarizer.of(handler.type).yields
            else nodes.reference(where, BaseException)
            for handler in node.handlers
        ]
        return self.thunk(kinds, lambda: nodes.pack(where, map(self.value, kinds)))

    def _handler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        kind, body = self.optional(node.type), self._inline(node.body)
        name = self.mangle(node.name or "")
        if name not in self.variables.declared:
            return nodes.replace(node, type=kind, body=body)
        where, error = node.type or node, self.unit.fresh("error")
        with self.suite() as unbinding:
            self.store(where, name, nodes.literal(where, None))
            self.delete(where, name)
        binding = nodes.discard(self.store_declared(where, name, nodes.read(where, error)))
        body = [binding, nodes.at(where, ast.Try(body, [], [], unbinding))]
        return nodes.replace(node, type=kind, name=error, body=body)

    def _finally(self, where: ast.AST, body: list[ast.stmt]) -> list[ast.stmt]:
        if not self._signals(body):
            return self._inline(body)
        with self.suite() as translated:
            block = self._block(where, body)
            assert block is not None
            signal = self.hold(nodes.call(where, block))
            jumped = operator(where, "jumped", signal)
            self.emit(nodes.at(where, ast.If(jumped, [nodes.give(signal)], [])))
        return translated


def _with(
    where: ast.AST, manager: ast.expr, target: ast.expr | None, body: list[ast.stmt]
) -> ast.stmt:
    return nodes.at(where, ast.With([ast.withitem(manager, target)], nodes.filled(where, body)))


def _ends_by_raising(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    jumps = (ast.Return, ast.Break, ast.Continue)
    if any(isinstance(inner, jumps) for each in body for inner in ast.walk(each)):
        return False
    if isinstance(last, ast.If):
        return _ends_by_raising(last.body) and _ends_by_raising(last.orelse)
    return isinstance(last, ast.Raise)


def _trying(
    where: ast.AST,
    caught: ast.expr | None,
    has_finally: bool,
    body: list[ast.stmt],
    recovers: bool = False,
) -> list[ast.stmt]:
    return [_with(where, operator(where, "trying", caught, has_finally, recovers), None, body)]
