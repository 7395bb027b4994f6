"""What rewritten code calls: the tracing operators."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from inscope._context import MISSING, current
from inscope._rewrite import Operators
from inscope._rewrite.operators import Block, Name, Scope, unbound_local, undefined
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._tracing.calls import callees
from inscope._tracing.containers import mappings, sequences
from inscope._tracing.core import closed, handling, ops, switch, unwatched
from inscope._tracing.host import pure, text
from inscope._tracing.iteration import (
    comprehensions,
    consumers,
    generators,
    iterables,
    raw_control,
    statements,
)
from inscope._tracing.libraries import callbacks, code_swaps, crossing
from inscope._tracing.objects import attributes, comparisons, expressions, managers, subscripts
from inscope._tracing.reads import access, names
from inscope._tracing.regions import branches
from inscope._tracing.value_kinds import table
from inscope._values.standins import Choice, Poison


class Tracing(Operators):
    """The protocol of the rewriter, and that of `ops`."""

    kind_of = staticmethod(table.kind_of)
    special = staticmethod(attributes.special)
    entries_of = staticmethod(consumers.entries_of)
    call_pure = staticmethod(pure.call)
    call_library = staticmethod(crossing.call)
    run_unrewritten = staticmethod(crossing.run)
    absorb = staticmethod(crossing.absorb)

    def enter(self, locals_: Name, *packs: Any) -> None:
        trace = current()
        trace.made_cells(locals_.__closure__ or ())
        for pack in packs:
            if type(pack) is dict:
                trace.made(pack)

    def load_global(self, name: str, *path: str) -> Any:
        frame = sys._getframe(1)
        value = names.read_global(frame.f_globals, frame.f_builtins, name)
        if type(value) is Choice or type(value) is Poison or value is MISSING:
            value = branches.present(value, lambda: _undefined(name))
        for attribute in path:
            value = attributes.get(value, attribute)
        return value

    def load(self, name: Name) -> Any:
        code = name.__code__
        if code.co_names:
            return branches.present(names.read(name), lambda: _undefined(code.co_names[0]))
        return branches.present(names.read(name), lambda: _unbound(code.co_freevars[0]))

    def bound_local(self, value: Any, name: str) -> Any:
        if type(value) is not Choice and type(value) is not Poison:
            return value
        return branches.present(value, lambda: _unbound(name))

    def local(self, name: Name) -> Any:
        return self.bound_local(super().local(name), name.__code__.co_freevars[0])

    def store(self, name: Name, value: Any) -> Any:
        access.write(names.slot_of(name), value)
        return value

    def delete(self, name: Name) -> None:
        self.load(name)
        access.write(names.slot_of(name), MISSING)

    def imported(self, here: Name, module: str, level: int, name: str, value: Any) -> Any:
        found = __import__(module, here.__globals__, None, [name], level)
        return attributes.get(found, name)

    def new(self, value: Any) -> Any:
        if type(value) is dict or type(value) is set:
            for key in value:
                mappings.as_key(key)
        return current().made(value)

    def callee(self, function: Any) -> Any:
        return callees.callee(function)

    def getattr(self, owner: Any, name: str) -> Any:
        if id(type(owner)) in closed.CLASSES:
            return unwatched.call(attributes.get, owner, name)
        return attributes.get(owner, name)

    def setattr(self, value: Any, owner: Any, name: str) -> None:
        attributes.store(owner, name, value)

    def delattr(self, owner: Any, name: str) -> None:
        attributes.store(owner, name, MISSING)

    def getitem(self, owner: Any, key: Any) -> Any:
        return closed.operate(subscripts.get_item, owner, key)

    def setitem(self, value: Any, owner: Any, key: Any) -> None:
        subscripts.set_item(owner, key, value)

    def delitem(self, owner: Any, key: Any) -> None:
        subscripts.set_item(owner, key, MISSING)

    def unary(self, name: str, operand: Any) -> Any:
        return expressions.unary(name, operand)

    def binary(self, name: str, left: Any, right: Any) -> Any:
        return expressions.binary(name, left, right)

    def is_(self, left: Any, right: Any) -> Any:
        return comparisons.identical(left, right)

    def in_(self, item: Any, container: Any) -> Any:
        return closed.operate(comparisons.contains, container, item)

    def not_(self, value: Any) -> Any:
        return ops.negate(expressions.truth(value))

    def test(self, value: Any) -> Any:
        return expressions.truth(value)

    def and_(self, left: Any, right: Block, scope: Scope | None) -> Any:
        return expressions.short_circuit(left, right, scope, goes_on_if=True)

    def or_(self, left: Any, right: Block, scope: Scope | None) -> Any:
        return expressions.short_circuit(left, right, scope, goes_on_if=False)

    def format(self, value: Any, conversion: str | None, spec: Any) -> Any:
        return closed.operate(text.field, value, conversion, spec)

    def join(self, *parts: Any) -> Any:
        return text.join(*parts)

    def spread(self, iterable: Any) -> Any:
        return consumers.items_of(iterable)

    def splice(self, iterable: Any) -> Any:
        return sequences.open_entries(consumers.entries_of(iterable))

    def mapping(self, mapping: Any) -> Any:
        if not mappings.is_mapping(mapping):
            mapping = ops.call(dict, mapping)
        return mappings.certain(mapping)

    def unpack(self, iterable: Any, count: int, star: int | None) -> Any:
        return consumers.unpack(iterable, count, star)

    def generator(self, lazy: Any, listed: Any, over: Any) -> Any:
        return comprehensions.generator(lazy, listed, over)

    def if_(self, test: Any, body: Block, orelse: Block | None, scope: Scope | None) -> Any:
        if type(test) is bool:
            return body() if test else orelse and orelse()
        return branches.choose(expressions.truth(test), body, orelse or _nothing, scope)

    def then(self, signal: Any, rest: Block, scope: Scope | None) -> Any:
        return statements.then(signal, rest, scope)

    def for_(self, iterable: Any, body: Any, orelse: Block | None, scope: Scope | None) -> Any:
        return statements.for_(iterable, body, orelse, scope)

    def while_(self, test: Block, body: Block, orelse: Block | None, scope: Scope | None) -> Any:
        return statements.while_(test, body, orelse, scope)

    def result(self, signal: Any) -> Any:
        value = statements.returned(signal)
        caller = code_swaps.caller_of(sys._getframe(1))
        module = caller.f_globals.get("__name__") if caller else None
        if origins.module_origin(module) is not Origin.LIBRARY and module != raw_control.__name__:
            return value
        if caller is not None and switch.is_rewritten(caller.f_code):
            return value
        if sys._getframe(1).f_code.co_name == "__getattribute__" and containers.is_container(value):
            return value  # The library reads its own attribute, and may change it.
        if str(module).endswith("custom_gradient") and type(value) is tuple:
            callbacks.guard_gradient(value[-1])
        return crossing.export_result(value)

    def trying(self, caught: Block | None, has_finally: bool, recovers: bool) -> Any:
        return handling.trying(caught, has_finally, recovers)

    def manager(self, manager: Any) -> Any:
        return managers.traced(manager)

    def truth(self, value: Any) -> bool:
        return expressions.known_truth(value)

    def iterate(self, iterable: Any) -> Iterator[Any]:
        return iterables.iterate(iterable)

    def is_driven(self) -> bool:
        return generators.next_sink.get() is not None

    def sink(self) -> Any:
        sink = generators.next_sink.get()
        generators.next_sink.set(None)
        return sink

    def jumped(self, signal: Any) -> bool:
        return not self.truth(statements.is_none(signal))


def _nothing() -> None:
    return None


def _undefined(name: str) -> None:
    raise undefined(name)


def _unbound(name: str) -> None:
    raise unbound_local(name)


TRACING = Tracing()
