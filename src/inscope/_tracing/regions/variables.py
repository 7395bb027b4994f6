"""Variables that the traced code makes are real at once, so any call may make them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current, refuse, thread
from inscope._effects import traits
from inscope._values import parts

made: TraceLocal[int] = TraceLocal(int)
"""How many variables the trace has made."""
prepare: TraceLocal[Callable[[tf.Tensor], None]] = TraceLocal(lambda: lambda _: None)
"""Frees a first value from the inputs that it need not wait for."""


def create(next_creator: Any, **options: Any) -> Any:
    trace = thread.trace
    if options.get("experimental_enable_variable_lifting") is False or trace is None:
        return next_creator(**options)
    trace.is_cacheable = False
    made.set(made.get() + 1)
    if tf.executing_eagerly():
        return next_creator(**options)
    initial = _initial_value(options)
    if parts.is_symbolic(initial):
        prepare.get()(initial)
    known = _evaluate_now(initial) if parts.is_symbolic(initial) else initial
    if known is not None:
        with trace.outside():
            return next_creator(**{**options, "initial_value": known})
    is_sized = initial.shape.is_fully_defined()
    if graphs.default_graph() is not trace.graph or not (is_sized or _is_left_open(initial)):
        refuse("variable", "This variable's first value, or its shape, is known only to the graph.")
    if not is_sized and options.get("shape") is None:
        options["shape"] = initial.shape
    with trace.outside():
        start = tf.zeros([size or 0 for size in initial.shape], initial.dtype)
        variable = next_creator(**{**options, "initial_value": start})
    variable.assign(initial, read_value=False)
    return variable


def _is_left_open(initial: tf.Tensor) -> bool:
    """Whether it has the shape of an `input_signature`, and so may be given other sizes later."""
    declared = [node.spec.shape for node in current().inputs if type(node.spec) is tf.TensorSpec]
    return initial.shape.rank is not None and initial.shape in declared


def _evaluate_now(initial: tf.Tensor) -> Any:
    """None if it reads a variable that the call has written, which only the graph can do."""
    pending, seen = [initial], set[int]()
    while pending:
        if id(tensor := pending.pop()) not in seen:
            seen.add(id(tensor))
            pending += graphs.sources_of(tensor)
            count = graphs.op_count(tensor.graph)
            if tensor.dtype == tf.resource and traits.is_written(tensor, count):
                return None
    return graphs.evaluate_now(initial)


def _initial_value(options: dict[str, Any]) -> Any:
    initial = options.get("initial_value")
    if callable(initial):
        # An initializer draws its numbers eagerly, unless it uses a tensor of this graph.
        try:
            with current().outside():
                return initial()
        except (TypeError, *graphs.GRAPH_ONLY_ERRORS):
            initial = initial()
    if initial is None or isinstance(initial, tf.Variable) or parts.holds_graph_values(initial):
        return initial if initial is None else tf.convert_to_tensor(initial, options.get("dtype"))
    return initial
