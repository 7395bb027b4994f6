"""How a graph is run: as a tuned copy or not, and on which of TensorFlow's executors.

The default executor schedules each op on a thread pool, which costs more than a small op does. The
single-threaded one runs ops in order on one thread, and each may still use every core.
Even that starts with a hand-over to the pool, which is most of a tiny graph's time. Run inline, as
one eager op, a graph needs none, but TensorFlow does not optimise it.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope import _tuning, _xla
from inscope._compat import definitions, execution, graphs, regions
from inscope._dispatch import differentiable
from inscope._effects import traits
from inscope._tracing.core import sites
from inscope.errors import Site

Note = Callable[[Site | None, str], None]

MOST_ELEMENTS = 8_000
"""Above this mean size of an op's output, running ops side by side is worth its cost."""
MOST_ELEMENTS_TO_TRAIN = 500
"""The same for a backward loop, whose weights' gradients can run beside the chain of trips."""
MOST_OPS = 1_000
"""And so it is with more ops than this, unless most of the work is in loops."""
MOST_INLINE_OPS = 32
INLINE_AT_ONCE = 256
CALLS_BEFORE_INLINE = 16
"""For later graphs. TensorFlow never frees an eager op's kernel, which takes about 50 kB."""
_inline_graphs = itertools.count()
_MOST_REREADS = 8
_GUESSED_SIZE = 32
_GUESSED_TRIPS = 50
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_NEEDS_DEFAULT_EXECUTOR = re.compile(
    r"(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond|ControlTrigger|Collective.*"
)


def runner_for(function: Any, options: Any, note: Note) -> execution.Runner:
    """`note` is told what becomes of each loop."""
    return differentiable.runner_for(function, options, functools.partial(_plain_runner, note))


def _plain_runner(note: Note, function: Any, options: Any) -> execution.Runner:
    if not options.is_ordinary or execution.strategy_scope() is not None:
        return execution.Runner(function)
    is_tuned = _is_worth_tuning(function.graph.get_operations())
    if len(_devices()) == 1:
        direct = _on_one_processor(function, options, note, is_tuned)
    elif _may_stay_on_one_processor(function):
        quick = _on_one_processor(function, options, note, is_tuned)
        direct = functools.partial(_where_the_inputs_are, quick, execution.Direct.of(function).run)
    elif is_tuned and not definitions.is_colocated(function.name.decode()):
        direct = _tuned(function, "")
    else:
        return execution.Runner(function)
    return execution.Runner(function, direct, _tuning.original_names)


def _on_one_processor(function: Any, options: Any, note: Note, is_tuned: bool) -> execution.Run:
    graph = function.graph
    if _is_tiny(graph):
        inline = execution.Direct.of(function, execution.INLINE).run
        if next(_inline_graphs) < INLINE_AT_ONCE:
            return inline
        return _once_warm(execution.Direct.of(function, _choose(graph)).run, inline)
    if not is_tuned:
        return execution.Direct.of(function, _choose(graph)).run
    places = _sites_of_loops(graph)

    def tell(loop: str, fate: str) -> None:
        # A loop from a called function has the call's name before its own.
        names = itertools.accumulate(loop.split("/"), "{}/{}".format)
        note(next(filter(None, map(places.get, names)), None), fate)

    if not options.forbids_xla:
        return _xla.watch(function.name.decode(), _choose(graph), tell)
    for loop in places:
        tell(loop, "not under XLA: `jit_compile` is False")
    return _tuned(function, _choose(graph))


def _tuned(function: Any, executor: str) -> execution.Run:
    opened = _tuning.opened(function.name.decode())
    return execution.Direct.defined(_tuning.tuned_definitions(opened), executor).run


def _once_warm(cold: execution.Run, warm: execution.Run) -> execution.Run:
    calls = itertools.count()
    return lambda inputs: (cold if next(calls) < CALLS_BEFORE_INLINE else warm)(inputs)


def _sites_of_loops(graph: tf.Graph) -> dict[str, Site | None]:
    regions_ = (op for op in graph.get_operations() if _has_a_loop(op))
    return {op.name: sites.site_of_op(op) for op in regions_}


@functools.cache
def _devices() -> list[Any]:
    return tf.config.list_logical_devices()  # type: ignore[no-any-return]


def _may_stay_on_one_processor(function: Any) -> bool:
    """TensorFlow puts an op on an accelerator unasked, but on a second processor only if told."""
    has_accelerator = any(device.device_type != "CPU" for device in _devices())
    return not has_accelerator and all(map(_xla.is_own_device, _named_devices(function.graph)))


def _named_devices(graph: tf.Graph | None) -> Iterator[str]:
    for op in graph.get_operations() if graph else ():
        yield op.device
        for inner in graphs.functions_called_by(op):
            yield from _named_devices(inner)


def _where_the_inputs_are(
    on_the_first: execution.Run, anywhere: execution.Run, inputs: list[Any]
) -> Sequence[Any]:
    places = {execution.requested_device(), *(tensor.device for tensor in inputs)}
    is_local = all(map(_xla.is_own_device, places))
    return (on_the_first if is_local else anywhere)(inputs)


def _is_tiny(graph: tf.Graph) -> bool:
    ops = graph.get_operations()
    is_short = len(list(_weighted_ops(graph, 1))) <= MOST_INLINE_OPS
    return is_short and all(map(_is_plain, ops)) and all(map(_is_small, ops))


def _is_plain(op: tf.Operation) -> bool:
    """An inline graph holds the calling thread, so it may only compute."""
    has_effect = graphs.is_stateful(op) and op.type != "ReadVariableOp"
    return (
        _is_safe(op) and not _may_need_rewriting(op) and not has_effect and "PyFunc" not in op.type
    )


def _is_small(op: tf.Operation) -> bool:
    return all(t.shape.is_fully_defined() and _size(t) <= MOST_ELEMENTS for t in op.outputs)


def _is_worth_tuning(ops: list[Any]) -> bool:
    read = [id(op.inputs[0]) for op in ops if op.type == "ReadVariableOp"]
    return len(read) - len(set(read)) > _MOST_REREADS or any(map(_has_a_loop, ops))


def _has_a_loop(op: tf.Operation) -> bool:
    called = graphs.functions_called_by(op) if op.type in _CALLS else ()
    inner = (each for graph in filter(None, called) for each in graph.get_operations())
    return op.type in graphs.LOOPS or any(map(_has_a_loop, inner))


def _choose(graph: tf.Graph) -> str:
    weighted = list(_weighted_ops(graph, 1))
    if not all(op is not None and _is_safe(op) for op, _ in weighted):
        return ""
    if any(weight > 1 and _may_need_rewriting(op) for op, weight in weighted):
        return ""
    if all(weight == 1 for _, weight in weighted) and any(_convolves(op) for op, _ in weighted):
        return ""
    count = sum(weight for _, weight in weighted)
    elements = sum(weight * sum(map(_size, op.outputs)) for op, weight in weighted)
    outside_loops = sum(weight == 1 for _, weight in weighted)
    trains = any(
        op.type in graphs.LOOPS and regions.is_backward(op) for op in graph.get_operations()
    )
    most = MOST_ELEMENTS_TO_TRAIN if trains else MOST_ELEMENTS
    is_long = outside_loops > max(MOST_OPS, count - outside_loops)
    return "" if is_long or elements > most * count else execution.SINGLE_THREADED


def _weighted_ops(graph: tf.Graph, weight: int) -> Iterator[tuple[Any, int]]:
    if graph is None:
        yield None, weight
        return
    for op in graph.get_operations():
        if op.type in graphs.LOOPS:
            for inner in graphs.functions_called_by(op):
                yield from _weighted_ops(inner, weight * _GUESSED_TRIPS)
        elif op.type not in ("Const", "Placeholder", "Identity", "NoOp"):
            yield op, weight


def _is_safe(op: tf.Operation) -> bool:
    """An op that waits for another op of the same graph would wait for ever.

    So may a branch or a call, which holds its thread while it waits for one from the pool.
    """
    if graphs.functions_called_by(op) or _NEEDS_DEFAULT_EXECUTOR.fullmatch(op.type):
        return False
    if any(tensor.dtype != tensor.dtype.base_dtype for tensor in op.outputs):
        return False
    if op.device and "/job:" in op.device and "localhost" not in op.device:
        return False
    return not graphs.is_stateful(op) or traits.never_blocks(op.type)


def _may_need_rewriting(op: tf.Operation) -> bool:
    """Some layouts and dtypes have a kernel only once a pass has swapped in oneDNN's op.

    No pass sees an inline graph, or the body of a loop that is not lowered.
    """
    attributes = op.node_def.attr
    is_channels_first = "data_format" in attributes and attributes["data_format"].s[:2] == b"NC"
    is_rare_type = any(t.dtype == tf.bfloat16 or t.dtype.is_quantized for t in op.inputs)
    return is_channels_first or is_rare_type or "Backprop" in op.type


def _convolves(op: tf.Operation) -> bool:
    """However small, such an op costs more than scheduling does, and others can run beside it."""
    return op.type.startswith(("Conv2D", "Conv3D", "DepthwiseConv2d"))  # type: ignore[no-any-return]


def _size(tensor: tf.Tensor) -> int:
    shape = tensor.shape
    sizes = [None] * 3 if shape.rank is None else shape.as_list()
    return math.prod(_GUESSED_SIZE if size is None else size for size in sizes)
