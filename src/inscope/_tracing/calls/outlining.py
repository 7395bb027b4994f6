"""In an exported graph, a call of a compiled function stays a call, as under `tf.function`.

The call is traced like any other, as a region whose graph captures what it uses, so it sees the
state of that moment. Calls whose graphs come out alike then share one function.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import functions, graphs
from inscope._context import TraceLocal, current
from inscope._tracing.core import retries
from inscope._tracing.regions import branches


@dataclasses.dataclass
class InnerCall:
    """One compiled function's call of another, which a saved model holds too."""

    function: Any
    owner: tuple[Any, ...]
    """The instance, if `function` is not yet bound to it."""
    arguments: tuple[Any, Any]
    name: str | None = None
    """That of the function in the graph, if the call has stayed a call."""


is_used: TraceLocal[bool] = TraceLocal(bool)
_functions: TraceLocal[dict[Hashable, Any]] = TraceLocal(dict)


def is_wanted() -> bool:
    """Not under a tape, since a call's gradient has zeros where eager has None."""
    trace = current()
    is_in_region = graphs.default_graph() is trace.journal.region.graph
    return trace.memory.keeps_calls and is_in_region and not trace.tapes


def as_call(call: InnerCall, run: Callable[[], Any]) -> Any:
    """The result of `run`, whose ops go into a function of their own."""
    is_used.set(True)
    arm = branches.Arm(functools.partial(_or_inline, run))
    result = branches.Fork([arm]).run(functools.partial(_emit, call))
    if arm.error is not None:
        _start_again_inline()
    return result


def _or_inline(run: Callable[[], Any]) -> Any:
    with graphs.creating_variables(graphs.default_graph(), _create_only_eagerly):
        return run()


def _create_only_eagerly(next_creator: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
    """TensorFlow finds a new variable's first value in the outermost graph only."""
    return next_creator(**options) if tf.executing_eagerly() else _start_again_inline()


def _start_again_inline() -> NoReturn:
    current().memory.keeps_calls = False
    retries.restart()


def _emit(call: InnerCall, bodies: list[Callable[[], Any]]) -> Any:
    options = functions.options_of(call.function)
    graph = graphs.new_graph(options.name)
    graphs.trace_into(graph, bodies[0], jit_compile=False)
    made = graphs.make_function(graph, [], options.attributes)
    key = id(call.function), *map(id, call.owner), _content_of(graph)
    shared = _functions.get().setdefault(key, made)
    call.name = shared.name.decode()
    return graphs.call_in_graph(shared, made.captured_inputs)


def _content_of(graph: tf.Graph) -> Hashable:
    """Equal for graphs that differ only in their names and in what they capture."""
    operations = graph.get_operations()
    places = {op: place for place, op in enumerate(operations)}

    def located(tensors: Any) -> Hashable:
        return tuple((places[tensor.op], tensor.value_index) for tensor in tensors)

    steps = tuple(
        (*_kind_of(op), located(op.inputs), frozenset(map(places.get, op.control_inputs)))
        for op in operations
    )
    return steps, located(graph.inputs), located(graph.outputs)


def _kind_of(op: tf.Operation) -> tuple[Hashable, ...]:
    """A loop's or a branch's functions have new names each time, so their content counts."""
    inner = graphs.functions_called_by(op)
    inner = [] if None in inner else inner
    naming = [a.name for a in op.op_def.attr if inner and a.type in ("func", "list(func)")]
    attributes = frozenset(
        (name, value.SerializeToString(deterministic=True))
        for name, value in op.node_def.attr.items()
        if name not in (*naming, functions.NAME_OF_INPUT)
    )
    shapes = tuple(str(tensor.shape) for tensor in op.outputs)
    return op.type, op.device, attributes, shapes, tuple(map(_content_of, inner))
