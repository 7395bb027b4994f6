"""Gradients through loops and branches, along the paths that lead to the target and no others.

TensorFlow sends zeros back through every other output of such an op. Those turn a gradient that is
None eagerly into zeros, and into NaN where they meet a logged value that has overflowed.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients
from inscope._compat.patches import Patch
from inscope._context import TraceLocal
from inscope._gradients import sparse_rows
from inscope._gradients.reach import Reach
from inscope._gradients.untaken import Flags
from inscope._tracing.core import refusals, switch

_building: TraceLocal[Backward | None] = TraceLocal(lambda: None)


class Backward:
    """One gradient that a tape is asked for."""

    def __init__(self, targets: Sequence[Any]) -> None:
        self.reach = Reach(targets)
        self.flags, self.tables = Flags(self.reach), sparse_rows.Tables(self.reach)

    def through_op(self, function: Any, op: Any, *given: Any) -> Any:
        if op.type not in ("While", "StatelessWhile"):
            return self.flags.backward(function, op, *given)

        def through_loop(op: Any, *given: Any) -> Any:
            return self.tables.after_loop(op.outputs[0].op, function(op, *given))

        return self.flags.backward(through_loop, op, *given)

    def is_carried(self, next_value: Any) -> bool:
        """Whether the backward loop has a gradient for this variable of the forward one."""
        handle = next_value.graph.inputs[_index(next_value.graph.outputs, next_value)]
        return not (self.reach.misses(next_value) or self.tables.is_table(handle))

    def through_body(self, stock: Any, outputs: Any, inputs: Any, given: Any, body: Any) -> Any:
        handles = list(filter(self.tables.is_table, body.inputs))
        found = list(map(self.flags.applied, stock(outputs, [*inputs, *handles], given, body)))
        for handle in reversed(handles):
            self.tables.collect(handle, found.pop())
        return found

    def through_arm(self, arm: Any, given: Any) -> Any:
        pairs = [p for p in zip(arm.outputs, given, strict=True) if not self.reach.misses(p[0])]
        found = list(map(self.flags.applied, gradients.of_inputs(arm, pairs)))
        self.flags.note_arm(arm, found)
        return list(map(self._as_in_other_arms, found, arm.inputs))

    def _as_in_other_arms(self, gradient: Any, source: Any) -> Any:
        if self.tables.is_table(self.reach.feed_of(source)):
            return sparse_rows.as_rows(gradient, self.reach.feed_of(source))
        return (
            tf.convert_to_tensor(gradient) if isinstance(gradient, tf.IndexedSlices) else gradient
        )


def _index(tensors: Sequence[Any], tensor: Any) -> int:
    return list(map(id, tensors)).index(id(tensor))


def _backward() -> Backward | None:
    """Not None while a tape's gradient is being built in this thread's trace."""
    return _building.get() if switch.is_tracing() else None


def _for_tape(stock: Any) -> Any:
    def gradient(tape: Any, targets: Any, *args: Any, **kwargs: Any) -> Any:
        if not switch.is_tracing():
            return stock(tape, targets, *args, **kwargs)
        backward = Backward(targets)
        try:
            with _building.holding(backward):
                found = map(backward.flags.applied, stock(tape, targets, *args, **kwargs))
                return list(map(backward.tables.as_eagerly, found))
        except (AssertionError, TypeError, ValueError) as error:
            if gradients.is_from_a_region(error):
                refusals.refuse_error(error)
            raise

    return gradient


def _for_loop_variable(stock: Any) -> Any:
    def prepare(gradient: Any, next_value: Any, *others: Any) -> Any:
        is_dropped = (backward := _backward()) and not backward.is_carried(next_value)
        return None if is_dropped else stock(gradient, next_value, *others)

    return prepare


def _for_body(stock: Any) -> Any:
    return lambda *args: b.through_body(stock, *args) if (b := _backward()) else stock(*args)


def _for_arm(stock: Any) -> Any:
    return lambda *args: b.through_arm(*args) if (b := _backward()) else stock(*args)


def _for_each_op(stock: Any) -> Any:
    def look_up(registry: Any, name: str) -> Any:
        function = stock(registry, name)
        backward = function and gradients.is_of_gradients(registry) and _backward()
        return functools.partial(backward.through_op, function) if backward else function

    return look_up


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
    Patch(*gradients.TAPE_GRADIENT, _for_tape),
    Patch(*gradients.LOOP_VARIABLE, _for_loop_variable),
    Patch(*gradients.REGISTRY, _for_each_op),
    Patch(*gradients.BODY_GRADIENT, _for_body),
    Patch(*gradients.ARM_GRADIENT, _for_arm),
    Patch(*gradients.ARM_GRADIENT_GRAPH, _with_shapes_captured),
]
