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
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope import _tuning
from inscope._compat import execution, graphs, regions
from inscope._dispatch import differentiable

MOST_ELEMENTS = 8_000
"""Above this mean size of an op's output, running ops side by side is worth its cost."""
MOST_OPS = 1_000
"""And so it is with more ops than this, unless most of the work is in loops."""
MOST_INLINE_OPS = 32
MOST_INLINE_GRAPHS = 256
"""TensorFlow never frees an eager op's kernel, which takes about 50 kB for each such graph."""
_inline_graphs = itertools.count()
_MOST_REREADS = 8
_GUESSED_SIZE = 32
_GUESSED_TRIPS = 50
_LOOPS = ("While", "StatelessWhile")
_READS = ("ReadVariableOp", "ResourceGather", "VariableShape", "Assert", "CheckNumerics")
_NEVER_BLOCKS = re.compile(
    r".*Variable.*|Resource.*|.*Random.*|Rng.*|TruncatedNormal|Multinomial|Assert|PrintV2"
    r"|IteratorGetNext.*|CheckNumerics.*|LookupTable.*"
)


def runner_for(function: Any, options: Any) -> execution.Runner:
    return differentiable.runner_for(function, options, _plain_runner)


def _plain_runner(function: Any, options: Any) -> execution.Runner:
    if not options.is_ordinary or execution.strategy_scope() is not None or _has_other_devices():
        return execution.Runner(function)
    if _is_tiny(function.graph) and next(_inline_graphs) < MOST_INLINE_GRAPHS:
        return execution.Runner(function, execution.INLINE)
    runner = execution.Runner(function, _choose(function.graph), _only_reads(function.graph))
    if _is_worth_tuning(function.graph.get_operations()):
        runner.substitute(_tuning.tuned_definitions(function.name.decode()), _tuning.original_names)
    return runner


def _is_tiny(graph: Any) -> bool:
    ops = graph.get_operations()
    is_short = len(list(_weighted_ops(graph, 1))) <= MOST_INLINE_OPS
    return is_short and all(map(_is_plain, ops)) and all(map(_is_small, ops))


def _is_plain(op: Any) -> bool:
    """An inline graph is run again if it fails, so it may have no effects."""
    has_effect = graphs.is_stateful(op) and op.type != "ReadVariableOp"
    return _is_safe(op) and not has_effect and "PyFunc" not in op.type


def _is_small(op: Any) -> bool:
    return all(t.shape.is_fully_defined() and _size(t) <= MOST_ELEMENTS for t in op.outputs)


def _is_worth_tuning(ops: list[Any]) -> bool:
    read = [id(op.inputs[0]) for op in ops if op.type == "ReadVariableOp"]
    return len(read) - len(set(read)) > _MOST_REREADS or any(op.type in _LOOPS for op in ops)


def _choose(graph: Any) -> str:
    # A backward loop computes its weights' gradients beside the chain from trip to trip.
    if any(op.type in _LOOPS and regions.is_backward(op) for op in graph.get_operations()):
        return ""
    weighted = list(_weighted_ops(graph, 1))
    if not all(op is not None and _is_safe(op) for op, _ in weighted):
        return ""
    count = sum(weight for _, weight in weighted)
    elements = sum(weight * sum(map(_size, op.outputs)) for op, weight in weighted)
    outside_loops = sum(weight == 1 for _, weight in weighted)
    is_long = outside_loops > max(MOST_OPS, count - outside_loops)
    return "" if is_long or elements > MOST_ELEMENTS * count else execution.SINGLE_THREADED


def _only_reads(graph: Any) -> bool:
    ops = (op for op, _ in _weighted_ops(graph, 1))
    return all(op and (op.type in _READS or not graphs.is_stateful(op)) for op in ops)


@functools.cache
def _has_other_devices() -> bool:
    return len(tf.config.list_logical_devices()) > 1


def _weighted_ops(graph: Any, weight: int) -> Iterator[tuple[Any, int]]:
    if graph is None:
        yield None, weight
        return
    for op in graph.get_operations():
        if op.type in _LOOPS:
            for inner in graphs.functions_called_by(op):
                yield from _weighted_ops(inner, weight * _GUESSED_TRIPS)
        elif op.type not in ("Const", "Placeholder", "Identity", "NoOp"):
            yield op, weight


def _is_safe(op: Any) -> bool:
    """An op that waits for another op of the same graph would wait for ever.

    So may a branch or a call, which holds its thread while it waits for one from the pool.
    """
    if graphs.functions_called_by(op):
        return False
    if op.device and "/job:" in op.device and "localhost" not in op.device:
        return False
    return not graphs.is_stateful(op) or bool(_NEVER_BLOCKS.fullmatch(op.type))


def _size(tensor: Any) -> int:
    shape = tensor.shape
    sizes = [None] * 3 if shape.rank is None else shape.as_list()
    return math.prod(_GUESSED_SIZE if size is None else size for size in sizes)
