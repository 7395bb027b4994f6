"""Calls into libraries, whose code runs unrewritten, and what comes back from them."""

from __future__ import annotations

import functools
import operator
import random
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import functions, graph_errors, op_building, tensors
from inscope._compat.shapes import SHAPE_TAKERS
from inscope._context import PLAIN, TraceLocal, current, refuse, speaks_for_program
from inscope._effects import exceptions
from inscope._state import containers
from inscope._state.slots import Item
from inscope._tracing.containers import pinning, stacks
from inscope._tracing.core import closed, refusals, retries, sites
from inscope._tracing.libraries import draws, lending, missing_gradients
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import parts, scalars, shapes, standins
from inscope._values.standins import NeedsValue, is_stand_in

_MOST_SPLITS = 3
random_state: TraceLocal[object] = TraceLocal(random.getstate)
"""That of `random` when the trace began, or when trusted code last ran."""


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if type(function) is types.FunctionType and function.__module__ in op_building.PLAIN_MODULES:
        return closed.call(lambda *a, **k: _call(function, a, k, 0), *args, **kwargs)
    return _call(function, args, kwargs, 0)


def call_trusted(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function that the user vouches for as plain `tf.function` would."""

    def as_stock(*args: Any, **kwargs: Any) -> Any:
        with current().pause():
            result = functions.with_autograph(function)(*args, **kwargs)
        random_state.set(random.getstate())
        return result

    return call(as_stock, *pinning.pinned_shallowly(args), **pinning.pinned_shallowly(kwargs))


def _call(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], splits: int
) -> Any:
    trace, export = current(), lending.Export(stacks.converts_lists(function))
    export.declares_shapes = getattr(function, "__name__", None) in SHAPE_TAKERS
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
        if is_ours and sites.site_of_error(error) is None:
            refusals.refuse_error(error)
        raise
    export.take_back()
    return absorb(export.without_none(result, (*given, *named.values())))


def _run_op(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Most ops take a tensor where they cannot have a number, which saves a retrace."""

    def with_tensors(dtypes: dict[Any, Any]) -> Any:
        given, named = tf.nest.map_structure(functools.partial(_as_tensor, dtypes), (args, kwargs))
        return function(*given, **named)

    converted = (functools.partial(with_tensors, dtypes) for dtypes in _dtypes_to_try(args))
    with standins.withholds_hosts.holding(True):
        attempts = [functools.partial(function, *args, **kwargs), *converted]
        found = retries.first_that_works(map(draws.undone_on_error(), attempts))
    return found[0] if found else run(function, *args, **kwargs)


def _dtypes_to_try(args: Sequence[Any]) -> list[dict[Any, Any]]:
    """By Python type. A float takes the dtype of the op's tensors, if they leave no doubt."""
    met = {leaf.dtype for leaf in parts.leaves_of(args) if parts.is_tensor(leaf)}
    floating = [dtype for dtype in met if dtype.is_floating or dtype.is_complex]
    if floating not in ([tf.float32], [tf.float64]):
        return [{int: None}]
    return [{int: None}, {int: None, float: floating[0]}]


def _as_tensor(dtypes: dict[Any, Any], value: Any) -> Any:
    if type(value) is shapes.LentShape:
        return [_as_tensor(dtypes, size) for size in current().original_of(value)]
    kind = scalars.type_of(value) if is_stand_in(value) else None
    return tf.convert_to_tensor(value, dtypes[kind]) if kind in dtypes else value


@speaks_for_program
def run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs code that is not rewritten. What it cannot do only in a graph is a refusal."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        is_librarys = sites.site_of_error(error) is None or refusals.is_from_library(error)
        if is_librarys and not any(arg is None for arg in args[:1]):
            _refuse_if_graph_only(error)
        if is_librarys and not current().is_guest and exceptions.is_of_a_kernel(error):
            raise exceptions.as_eager_too(error) from None
        raise


def _refuse_if_graph_only(error: Exception) -> None:
    if any(map(graph_errors.is_from_building, graph_errors.symbolic_tensors_at(error))):
        refuse("eager-only", "This tensor was left on an object when Keras built the layer.")
    if isinstance(error, NeedsValue) or graph_errors.is_graph_only(error):
        refusals.refuse_error(error)


class _ResultExport(lending.Export):
    """A result cannot be given once for each option of a choice, as an argument can."""

    def stand_in(self, value: Any) -> Any:
        noted = missing_gradients.for_library(value)
        return super().stand_in(value) if noted is value else noted


def export(value: Any) -> Any:
    """The result of a graph that is not ours."""
    value = _ResultExport()(value)
    if any(map(missing_gradients.note_of, tf.nest.flatten(value))):
        value = tf.nest.map_structure(missing_gradients.unchecked, value)
    if not any(map(is_stand_in, tf.nest.flatten(value))):
        return value
    return tf.nest.map_structure(lambda v: tf.convert_to_tensor(v) if is_stand_in(v) else v, value)


def export_result(value: Any) -> Any:
    """What a rewritten function returns to the library that called it."""
    export = _ResultExport(keeps_runs=True)
    value = export(value)
    if export.choices and not all(map(stacks.is_convertible, export.choices)):
        refuse("cannot-carry", "A tensor decides what kind of value this returns to a library.")
    return value


def absorb(value: Any) -> Any:
    """Notes which parts of a library's result are new, and returns it as the program sees it."""
    trace, cls = current(), type(value)
    if cls in PLAIN:
        return value
    if cls is tf.IndexedSlices or parts.is_tensor(value):
        return missing_gradients.for_program(value)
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
        return access.read(slot())
    storage = containers.storage_of(trace.made(value))
    if isinstance(storage, dict):
        for key, item in list(dict.items(storage)):
            Item(storage, key).set(absorb(item))
    elif isinstance(storage, list):
        list.__setitem__(storage, slice(None), [absorb(item) for item in list.__iter__(storage)])
    return value
