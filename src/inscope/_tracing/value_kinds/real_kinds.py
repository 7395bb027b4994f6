"""The kinds of real values that are no containers: objects, constants, functions, iterators."""

from __future__ import annotations

import operator
import sys
import types
from collections.abc import Iterator
from typing import Any

from inscope._context import MISSING, current
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.containers import copies, pinning, sequences
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.core.kinds import Kind
from inscope._tracing.host import pure
from inscope._tracing.iteration import comprehensions, iterables, iterators, sources
from inscope._tracing.libraries import crossing, lending
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import comparisons, subscripts
from inscope._tracing.reads import access
from inscope._values import parts


class Unknown(Kind):
    """Keeps its content in C, where no journal sees it. It may be held and passed on, no more."""

    def python_type(self, value: Any) -> type:
        return type(value)


class Object(Kind):
    """Shows its content only through attributes and methods in Python, which are traced."""

    def python_type(self, value: Any) -> type:
        return type(value)

    def attribute(self, value: Any, name: str) -> Any:
        return MISSING

    def truth(self, value: Any) -> Any:
        return refusals.as_python(bool, value)

    def length(self, value: Any) -> Any:
        return refusals.as_python(len, value)

    def contains(self, value: Any, item: Any) -> Any:
        return ops.call(prelude.contains, value, item)

    def get_item(self, value: Any, key: Any) -> Any:
        return subscripts.for_each_key(key, lambda key: self.item_at(value, key))

    def item_at(self, value: Any, key: Any) -> Any:
        """`get_item`, for a key that is no choice."""
        cls = type(value)
        if issubclass(cls, type) or origins.origin_of(cls) is Origin.LIBRARY:
            return crossing.call(operator.getitem, value, pinning.pinned(key))
        return pure.call(operator.getitem, value, key)

    def set_item(self, value: Any, key: Any, item: Any) -> None:
        subscripts.reject_store(type(value), item)

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        return NotImplemented

    def iterate(self, value: Any) -> Iterator[Any]:
        return iterables.by_source_or_methods(value)

    def export(self, value: Any, export: Export) -> Any:
        if issubclass(type(value), Iterator) and not parts.is_atom(value):
            return ops.iterate(value)
        if hasattr(type(value), "__attrs_attrs__"):
            return copies.shallow(value)
        if (veil := current().veil) is not None and not origins.packages_of(type(value)):
            veil.lift(vars(value) if type(value).__dictoffset__ else value)
        current().library.receive(value)
        return value

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        return copies.frozen_object(value, memo)


class Constant(Object):
    """Cannot change, so that C code may read it at any time."""

    def contains(self, value: Any, item: Any) -> Any:
        is_table = type(value) in (range, frozenset) and comparisons.is_known_to_entry(item)
        if is_table or type(value) in (str, bytes):
            return comparisons.contains_purely(value, item)
        return super().contains(value, item)

    def iterate(self, value: Any) -> Iterator[Any]:
        return current().made(refusals.as_python(iter, value))  # type: ignore[no-any-return]


class Slice(Object):
    def export(self, value: slice, export: Export) -> Any:
        return slice(*map(export, (value.start, value.stop, value.step)))

    def freeze(self, value: slice, memo: dict[int, Any]) -> Any:
        return slice(*(copies.frozen(part, memo) for part in (value.start, value.stop, value.step)))


class Function(Object):
    def export(self, value: Any, export: Export) -> Any:
        return lending.callback(value)


class ListedWhenRead(Object):
    """An iterable of the tracer's own, which other code gets as a list of its items."""

    def export(self, value: Any, export: Export) -> Any:
        return export(sequences.new_list(ops.entries_of(value)))

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        return copies.frozen(sequences.new_list(ops.entries_of(value)), memo)


class VaryingRange(ListedWhenRead):
    def python_type(self, value: sources.Range) -> type:
        return range

    def truth(self, value: sources.Range) -> Any:
        return ops.truth(value.length)

    def length(self, value: sources.Range) -> Any:
        return value.length

    def freeze(self, value: sources.Range, memo: dict[int, Any]) -> Any:
        return pure.call(range, value.start, value.stop, value.stride)


class Cursor(ListedWhenRead):
    def iterate(self, value: sources.Cursor) -> Iterator[Any]:
        iterators.check_advance(value)
        return value


class NativeIterator(ListedWhenRead):
    """A generator, or an iterator in C. Only the region that made it may advance it."""

    def iterate(self, value: Iterator[Any]) -> Iterator[Any]:
        iterators.check_advance(value)
        return value

    def export(self, value: Iterator[Any], export: Export) -> Any:
        if comprehensions.is_expression(value):
            return super().export(value, export)
        return value if parts.is_atom(value) else self.iterate(value)

    def freeze(self, value: Iterator[Any], memo: dict[int, Any]) -> Any:
        if type(value) is types.GeneratorType:
            return super().freeze(value, memo)
        return self.iterate(value)


class Stream(NativeIterator):
    """A file. A library may be told of the terminal, as `tf.print` is."""

    def export(self, value: Any, export: Export) -> Any:
        is_terminal = any(value is access.read_module(sys, name) for name in ("stdout", "stderr"))
        return value if is_terminal else super().export(value, export)
