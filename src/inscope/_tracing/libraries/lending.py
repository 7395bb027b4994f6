"""What a library is given in place of the program's containers and functions."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, tracking
from inscope._context import MISSING, PLAIN, current
from inscope._state import containers, origins
from inscope._state.slots import Content, Item
from inscope._tracing.containers import list_methods, mappings, sequences, stacks
from inscope._tracing.core import ops
from inscope._tracing.libraries import crossing, rewriting
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import parts, scalars, shapes
from inscope._values.runs import has_markers
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue
from inscope._values.tensor_values import is_numpy_form


class Export:
    """Turns the arguments of one call into what a library can be trusted to read."""

    def __init__(self, takes_runs: bool = False, keeps_runs: bool = False) -> None:
        self.takes_runs, self.keeps_runs = takes_runs, keeps_runs
        self.choices: list[Choice] = []
        self.has_stand_ins = self.has_shapes = False
        self.declares_shapes = False
        """Whether the call prepares a layer, for which a size that varies is None."""
        self.lent: list[tuple[Any, Any, Any]] = []
        self._done: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) in PLAIN:
            return value
        value = branches.resolve(value)
        if id(value) not in self._done:
            self._done[id(value)] = (value, value)
            self._done[id(value)] = (ops.kind_of(value).export(value, self), value)
        return self._done[id(value)][0]

    def stand_in(self, value: Any) -> Any:
        is_label = scalars.type_of(value) is bool or (
            scalars.type_of(value) is str and not self.takes_runs
        )
        if type(value) is HostValue and (value.steady or is_label):
            return value.concrete()
        if self.declares_shapes and type(value) is Dynamic and value.kind is int:
            return None
        if type(value) is Deferred and value.kind is None and not is_numpy_form(value):
            value.concrete()  # The library may ask what it is, and would be told wrong.
        if type(value) is Choice:
            self.choices.append(value)
        self.has_stand_ins = current().is_approximate = True
        return value

    def shape(self, value: shapes.Shape) -> shapes.LentShape:
        self.has_shapes = self.has_stand_ins = current().is_approximate = True
        lent = shapes.LentShape(value.static())
        current().lend(lent, value)
        return lent

    def without_none(self, result: Any, given: Any) -> Any:
        """Eagerly, a shape that a library works out from those that it was lent has every size."""
        if type(result) is tf.TensorSpec and any(map(_is_open, given)):
            shapes.worked_out.get()[id(result)] = result
        is_partial = type(result) is tf.TensorShape and not result.is_fully_defined()
        if not (self.has_shapes and is_partial and result.rank is not None):
            return result
        return shapes.with_lost_sizes(result)

    def sequence(self, value: Any) -> Any:
        listed = sequences.opened(value)
        if has_markers(listed) and not self.keeps_runs:
            self.has_stand_ins = current().is_approximate = True
            if self.takes_runs:
                return stacks.for_an_op(listed)
            listed = sequences.items(value)
        items = [self(item) for item in listed]
        if issubclass(type(value), tuple) or type(value) is tracking.TupleWrapper:
            cls = type(value) if issubclass(type(value), tuple) else tuple
            same = (
                cls is type(value)
                and len(items) == len(value)
                and all(map(operator.is_, items, value))
            )
            return value if same else tuple.__new__(cls, items)
        storage = access.storage_of(value)
        if current().journal.is_local(storage) and _same_items(items, Content(storage).get()):
            return value
        return self._lend(items if isinstance(storage, list) else _like(storage, items), value)

    def mapping(self, value: Any) -> Any:
        items = {key: self(item) for key, item in mappings.certain(value).items()}
        storage = access.storage_of(value)
        if current().journal.is_local(storage) and _same_items(
            items.values(), dict.values(storage)
        ):
            return value
        copy = {} if type(value) in containers.WRAPPERS else containers.blank_like(storage)
        for key, item in items.items():
            Item(copy, key).set(item)
        return self._lend(copy, value)

    def _lend(self, copy: Any, original: Any) -> Any:
        current().lend(copy, original)
        self.lent.append((copy, original, _content(copy)))
        return copy

    def take_back(self) -> None:
        """Applies to each container what the library did to the copy that it was lent."""
        for copy, original, before in self.lent:
            after = _content(copy)
            if not isinstance(copy, dict):
                if not _same_items(before, after):
                    list_methods.replace(original, list(map(crossing.absorb, after)))
                continue
            for key in {**before, **after}:
                if after.get(key, MISSING) is not before.get(key, MISSING):
                    mappings.store(original, key, crossing.absorb(after.get(key, MISSING)))


def _is_open(value: Any) -> bool:
    leaves = parts.leaves_of(value)
    return any(type(leaf) is shapes.LentShape or parts.belongs_to_graph(leaf) for leaf in leaves)


def _content(container: Any) -> Any:
    return dict(dict.items(container)) if isinstance(container, dict) else Content(container).get()


def _same_items(left: Any, right: Any) -> bool:
    return len(left) == len(right) and all(map(operator.is_, left, right))


def _like(storage: Any, items: list[Any]) -> Any:
    blank = containers.blank_like(storage)
    Content(blank).set(items)
    return blank


def callback(function: Callable[..., Any]) -> Any:
    """A function that runs rewritten when the library calls it."""
    trace = current()
    if type(function) is functools.partial:
        target, args, keywords = rewriting.parts_of_partial(function)
        export = Export()
        made: Any = functools.partial(export(target), *map(export, args), **export(keywords))
    elif type(function) is types.MethodType:
        if functions.is_compiled(function.__func__):
            return function.__func__.__get__(function.__self__, type(function.__self__))
        if origins.origin_of(function.__func__) is not origins.Origin.USER:
            trace.library.receive(function.__self__)
        made = types.MethodType(callback(function.__func__), function.__self__)
    elif (
        type(function) is types.FunctionType and origins.origin_of(function) is origins.Origin.USER
    ):
        return rewriting.rewritten(function) if not rewriting.is_generated(function) else function
    else:
        trace.library.swaps.activate(function)
        return function
    trace.lend(made, function)
    return made
