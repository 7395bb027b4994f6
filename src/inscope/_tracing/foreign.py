"""The border with libraries, whose code runs unrewritten: what goes out, and what comes back."""

from __future__ import annotations

import contextlib
import functools
import operator
import random
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import functions, graphs, tensors, tracking
from inscope._context import MISSING, PLAIN, current, refuse
from inscope._state import containers, origins
from inscope._state.slots import Content, Item
from inscope._tracing import (
    branches,
    calls,
    copies,
    exits,
    iteration,
    lifting,
    list_methods,
    mappings,
    pure,
    sequences,
    sources,
    stacks,
    twins,
)
from inscope._values import parts, scalars
from inscope._values.runs import Run, has_markers
from inscope._values.standins import Choice, Host, NeedsValue, is_stand_in

_MOST_SPLITS = 3
_GRAPH_ONLY = re.compile(
    r"symbolic|SymbolicTensor|out of scope|[Gg]raph (mode|execution)|eager(ly| execution| mode)"
    r"|unknown TensorShape|None values not supported|cannot be accessed from here"
)


class _Export:
    """Turns the arguments of one call into what a library can be trusted to read."""

    def __init__(self, takes_runs: bool = False, keeps_runs: bool = False) -> None:
        self.takes_runs, self.keeps_runs = takes_runs, keeps_runs
        self.choices: list[Choice] = []
        self.has_stand_ins = False
        self.lent: list[tuple[Any, Any, Any]] = []
        self._done: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) in PLAIN:
            return value
        value = branches.resolve(value)
        if id(value) not in self._done:
            self._done[id(value)] = (value, value)
            self._done[id(value)] = (self._export(value), value)
        return self._done[id(value)][0]

    def _export(self, value: Any) -> Any:
        cls = type(value)
        if is_stand_in(value):
            return self._stand_in(value)
        if parts.is_tensor(value) or cls is Run:
            return value
        if cls is slice:
            return slice(self(value.start), self(value.stop), self(value.step))
        if sequences.is_sequence(value) or issubclass(cls, set):
            return self._sequence(value)
        if mappings.is_mapping(value):
            return self._mapping(value)
        if cls in (types.FunctionType, types.MethodType, functools.partial):
            return _callback(value)
        if cls in (sources.Range, sources.Cursor, *mappings.VIEWS) or iteration.is_expression(
            value
        ):
            return self(sequences.new_list(iteration.entries_of(value)))
        if issubclass(cls, Iterator) and not parts.is_atom(value):
            return iteration.iterate(value)
        if hasattr(cls, "__attrs_attrs__"):
            return copies.shallow(value)
        current().library.receive(value)
        return value

    def _stand_in(self, value: Any) -> Any:
        is_label = scalars.kind_of(value) is bool or (
            scalars.kind_of(value) is str and not self.takes_runs
        )
        if type(value) is Host and (value.steady or is_label):
            return value.concrete()
        if type(value) is Choice:
            self.choices.append(value)
        self.has_stand_ins = current().is_approximate = True
        return value

    def _sequence(self, value: Any) -> Any:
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
        storage = lifting.storage_of(value)
        if current().journal.is_local(storage) and _same_items(items, Content(storage).get()):
            return value
        return self._lend(items if isinstance(storage, list) else _like(storage, items), value)

    def _mapping(self, value: Any) -> Any:
        items = {key: self(item) for key, item in mappings.certain(value).items()}
        storage = lifting.storage_of(value)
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
                    list_methods.replace(original, list(map(absorb, after)))
                continue
            for key in {**before, **after}:
                if after.get(key, MISSING) is not before.get(key, MISSING):
                    mappings.store(original, key, absorb(after.get(key, MISSING)))


def _content(container: Any) -> Any:
    return dict(dict.items(container)) if isinstance(container, dict) else Content(container).get()


def _same_items(left: Any, right: Any) -> bool:
    return len(left) == len(right) and all(map(operator.is_, left, right))


def _like(storage: Any, items: list[Any]) -> Any:
    blank = containers.blank_like(storage)
    Content(blank).set(items)
    return blank


def _callback(function: Any) -> Any:
    """A function that runs rewritten when the library calls it."""
    trace = current()
    if type(function) is functools.partial:
        target, args, keywords = calls.parts_of_partial(function)
        export = _Export()
        made: Any = functools.partial(export(target), *map(export, args), **export(keywords))
    elif type(function) is types.MethodType:
        if calls.is_compiled(function.__func__):
            return function.__func__.__get__(function.__self__, type(function.__self__))
        if origins.origin_of(function.__func__) is not origins.Origin.USER:
            trace.library.receive(function.__self__)
        made = types.MethodType(_callback(function.__func__), function.__self__)
    elif (
        type(function) is types.FunctionType and origins.origin_of(function) is origins.Origin.USER
    ):
        return twins.twin(function) if not twins.is_generated(function) else function
    else:
        trace.library.swaps.activate(function)
        return function
    trace.lend(made, function)
    return made


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _call(function, args, kwargs, 0)


def call_trusted(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function that the user vouches for as plain `tf.function` would."""

    def as_stock(*args: Any, **kwargs: Any) -> Any:
        with current().pause():
            result = functions.with_autograph(function)(*args, **kwargs)
        current().random_state = random.getstate()
        return result

    return call(as_stock, *pure.pinned_shallowly(args), **pure.pinned_shallowly(kwargs))


def _call(function: Any, args: Any, kwargs: dict[str, Any], splits: int) -> Any:
    trace, export = current(), _Export(stacks.converts_lists(function))
    given, named = [export(arg) for arg in args], {k: export(v) for k, v in kwargs.items()}
    if export.choices and splits < _MOST_SPLITS:
        return branches.split(
            export.choices[0], lambda _: _call(function, args, kwargs, splits + 1)
        )
    trace.library.receive(function)
    try:
        is_op = export.has_stand_ins and stacks.converts_lists(function)
        result = _run_op(function, given, named) if is_op else run(function, *given, **named)
    except Exception as error:
        is_ours = export.has_stand_ins and not any(arg is None for arg in given)
        if is_ours and exits.site_of_error(error) is None:
            exits.refuse_error(error)
        raise
    export.take_back()
    return absorb(result)


def _run_op(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Most ops take a tensor where they cannot have a number, which saves a retrace."""
    trace = current()
    withheld, trace.withholds_hosts = trace.withholds_hosts, True
    try:
        with contextlib.suppress(Exception):
            return function(*args, **kwargs)
        with contextlib.suppress(Exception):
            given, named = tf.nest.map_structure(_whole_as_tensor, (args, kwargs))
            return function(*given, **named)
    finally:
        trace.withholds_hosts = withheld
    return run(function, *args, **kwargs)


def _whole_as_tensor(value: Any) -> Any:
    return (
        tf.convert_to_tensor(value)
        if is_stand_in(value) and scalars.kind_of(value) is int
        else value
    )


def run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs code that is not rewritten. What it cannot do only in a graph is a refusal."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        is_librarys = exits.site_of_error(error) is None or exits.is_from_library(error)
        if is_librarys and not any(arg is None for arg in args[:1]):
            _refuse_if_graph_only(error)
        raise


def _refuse_if_graph_only(error: Exception) -> None:
    message = str(error)
    if "out of scope" in message and "scratch_graph" in message:
        refuse("eager-only", "This tensor was left on an object when Keras built the layer.")
    if isinstance(error, (NeedsValue, *graphs.GRAPH_ONLY_ERRORS)) or _GRAPH_ONLY.search(message):
        exits.refuse_error(error)


def export(value: Any) -> Any:
    """The result of a graph that is not ours."""
    value = _Export()(value)
    if not any(map(is_stand_in, tf.nest.flatten(value))):
        return value
    return tf.nest.map_structure(lambda v: tf.convert_to_tensor(v) if is_stand_in(v) else v, value)


def export_result(value: Any) -> Any:
    """What a rewritten function returns to the library that called it."""
    export = _Export(keeps_runs=True)
    value = export(value)
    if export.choices and not all(map(stacks.is_convertible, export.choices)):
        refuse("cannot-carry", "A tensor decides what kind of value this returns to a library.")
    return value


def absorb(value: Any) -> Any:
    """Notes which parts of a library's result are new, and returns it as the program sees it."""
    trace, cls = current(), type(value)
    if cls in PLAIN or parts.is_tensor(value):
        return value
    if id(value) in trace.lent:
        return trace.lent[id(value)][1]
    if issubclass(cls, tuple) and not hasattr(cls, "n_fields"):
        items = [absorb(item) for item in tuple.__iter__(value)]
        return value if all(map(operator.is_, items, value)) else tuple.__new__(cls, items)
    if trace.journal.birth(value) or trace.paths.find(value):
        return value
    if containers.is_container(value):
        return _absorb_container(value)
    is_new = tensors.is_array(value) or cls is np.ndarray or cls is types.GeneratorType
    return trace.made(value) if is_new else value


def _absorb_container(value: Any) -> Any:
    trace = current()
    if (slot := trace.library.slot_holding(value)) is not None:
        return lifting.read(slot())
    storage = containers.storage_of(trace.made(value))
    if isinstance(storage, dict):
        for key, item in list(dict.items(storage)):
            Item(storage, key).set(absorb(item))
    elif isinstance(storage, list):
        list.__setitem__(storage, slice(None), [absorb(item) for item in list.__iter__(storage)])
    return value
