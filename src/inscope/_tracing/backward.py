"""Gradients through loops and branches, along the paths that lead to the target and no others.

TensorFlow sends zeros back through every other output of such an op. Those turn a gradient that is
None eagerly into zeros, and into NaN where they meet a logged value that has overflowed.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs
from inscope._compat.patches import Patch
from inscope._context import current
from inscope._tracing import exits, switch, untaken
from inscope._values import parts

_CUTS = ("StopGradient", "ZerosLike", "OnesLike")


class Reach:
    """The tensors that a gradient of the targets may pass through, inside regions too."""

    def __init__(self, targets: Sequence[Any]) -> None:
        self._tensors: dict[int, Any] = {}
        self._opened: set[Any] = set()
        self._fed_by: dict[int, list[Any]] = {}
        self.flags = untaken.Flags(lambda tensor: id(tensor) in self._tensors)
        pending = list(filter(parts.is_symbolic, targets))
        while pending:
            tensor = pending.pop()
            if id(tensor) not in self._tensors and _may_have_gradient(tensor):
                self._tensors[id(tensor)] = tensor
                pending += self._behind(tensor)

    def misses(self, tensor: Any) -> bool:
        """True only where that is certain."""
        return tensor.graph in self._opened and id(tensor) not in self._tensors

    def _behind(self, tensor: Any) -> Iterator[Any]:
        op, index = tensor.op, tensor.value_index
        if id(tensor) in self._fed_by:
            yield from self._fed_by[id(tensor)]
        elif (body := gradients.body_of(op)) is not None:
            self._open(body, op.inputs, body.outputs)
            yield from (body.outputs[index], op.inputs[index])
        elif arms := gradients.arms_of(op):
            for arm in arms:
                self._open(arm, op.inputs[1:])
                yield arm.outputs[index]
        elif op.type not in _CUTS:
            yield from graphs.sources_of(tensor)

    def _open(self, graph: Any, *feeds: Sequence[Any]) -> None:
        if graph not in self._opened:
            self._opened.add(graph)
            for placeholder, *sources in zip(graph.inputs, *feeds, strict=True):
                self._fed_by[id(placeholder)] = sources


def _may_have_gradient(tensor: Any) -> bool:
    dtype = tensor.dtype
    return bool(dtype.is_floating or dtype.is_complex or dtype in (tf.variant, tf.resource))


def _reach() -> Reach | None:
    """Not None while a tape's gradient is being built in this thread's trace."""
    return current().reach if switch.is_tracing() else None


def _with_reach(stock: Any) -> Any:
    def gradient(tape: Any, targets: Any, *args: Any, **kwargs: Any) -> Any:
        if not switch.is_tracing():
            return stock(tape, targets, *args, **kwargs)
        trace = current()
        outer, trace.reach = trace.reach, Reach(targets)
        try:
            return list(map(trace.reach.flags.applied, stock(tape, targets, *args, **kwargs)))
        except (AssertionError, TypeError, ValueError) as error:
            if gradients.is_from_a_region(error):
                exits.refuse_error(error)
            raise
        finally:
            trace.reach = outer

    return gradient


def _for_loop_variable(stock: Any) -> Any:
    def prepare(gradient: Any, next_value: Any, *others: Any) -> Any:
        is_missed = (reach := _reach()) and reach.misses(next_value)
        return None if is_missed else stock(gradient, next_value, *others)

    return prepare


def _for_arm(stock: Any) -> Any:
    def differentiate(arm: Any, given: Any) -> Any:
        if (reach := _reach()) is None:
            return stock(arm, given)
        pairs = [pair for pair in zip(arm.outputs, given, strict=True) if not reach.misses(pair[0])]
        found = list(map(reach.flags.applied, gradients.of_inputs(arm, pairs)))
        reach.flags.note_arm(arm, found)
        return list(map(_dense, found, arm.inputs))

    return differentiate


def _for_body(stock: Any) -> Any:
    def differentiate(*args: Any) -> Any:
        found, reach = stock(*args), _reach()
        return list(map(reach.flags.applied, found)) if reach else found

    return differentiate


def _for_each_op(stock: Any) -> Any:
    def look_up(registry: Any, name: str) -> Any:
        function = stock(registry, name)
        reach = function and gradients.is_of_gradients(registry) and _reach()
        return functools.partial(reach.flags.backward, function) if reach else function

    return look_up


def _dense(gradient: Any, source: Any) -> Any:
    """TensorFlow can match a sparse gradient with the other arm's only for a variable."""
    is_sparse = isinstance(gradient, tf.IndexedSlices) and source.dtype != tf.resource
    return tf.convert_to_tensor(gradient) if is_sparse else gradient


def _with_shapes_captured(stock: Any) -> Any:
    """In a loop, a sparse gradient's shape is a tensor of the forward body.

    The backward body can capture that, but a branch inside it cannot.
    """

    def captured(gradient: Any) -> Any:
        if not isinstance(gradient, tf.IndexedSlices) or gradient.dense_shape is None:
            return gradient
        pieces = gradient.values, gradient.indices, gradient.dense_shape
        return tf.IndexedSlices(*map(tf.identity, pieces))

    return lambda arm, given, name: stock(arm, list(map(captured, given)), name)


PATCHES = [
    Patch(*gradients.TAPE_GRADIENT, _with_reach),
    Patch(*gradients.LOOP_VARIABLE, _for_loop_variable),
    Patch(*gradients.REGISTRY, _for_each_op),
    Patch(*gradients.BODY_GRADIENT, _for_body),
    Patch(*gradients.ARM_GRADIENT, _for_arm),
    Patch(*gradients.ARM_GRADIENT_GRAPH, _with_shapes_captured),
]
