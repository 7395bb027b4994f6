"""No gradient comes back from an arm that was not taken.

TensorFlow sends zeros instead, which become NaN in the very values that a branch is there to skip.
So such a gradient has a flag, which says whether eager code would have it. The flag goes back with
it from op to op, and is applied only where it meets another gradient, or leaves its graph.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients
from inscope._gradients.reach import Reach


class Flags:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._flags: dict[int, tuple[Any, Any]] = {}
        self._unused: dict[Any, list[bool]] = {}
        self._conditions: dict[tuple[Any, ...], Any] = {}

    def note_arm(self, arm: Any, found: Sequence[Any]) -> None:
        """`found` has the gradient of each of the arm's inputs, or None."""
        self._unused[arm] = [gradient is None for gradient in found]

    def applied(self, gradient: Any) -> Any:
        """A gradient that is zero where its flag is false."""
        return _masked(*self._resolved(gradient))

    def backward(self, function: Any, op: Any, *given: Any) -> Any:
        """Calls an op's gradient function, and flags what it gives."""
        pairs = [self._resolved(gradient) for gradient in given]
        if op.type.startswith("TensorList"):
            return function(op, *(_masked(*pair) for pair in pairs))
        flag = _any([flag for _, flag in self._of_reached_outputs(op, pairs)])
        found = function(op, *(g if own is flag else _masked(g, own) for g, own in pairs))
        if op.type in ("If", "StatelessIf"):
            return self._of_branch(op.outputs[0].op, found, flag)
        if flag is None:
            return found
        if isinstance(found, (list, tuple)):
            return [self._flagged(gradient, flag) for gradient in found]
        return self._flagged(found, flag)

    def _of_reached_outputs(self, op: Any, pairs: list[Any]) -> list[Any]:
        """The other outputs have only the zeros that TensorFlow fills in."""
        outputs = op.outputs if len(pairs) > 1 and op.outputs else [None] * len(pairs)
        return [
            pair
            for pair, output in zip(pairs, outputs, strict=False)
            if pair[0] is not None and (output is None or output in self._reach)
        ]

    def _of_branch(self, op: Any, found: Sequence[Any], flag: Any) -> list[Any]:
        unused = [self._unused[arm] for arm in gradients.arms_of(op) if arm in self._unused]
        if len(unused) != 2:
            return [self._flagged(gradient, flag) for gradient in found]
        flagged = [found[0]]
        for gradient, if_true, if_false in zip(found[1:], unused[0], unused[1], strict=True):
            own = flag if if_true == if_false else self._and_taken(flag, op.inputs[0], if_false)
            flagged.append(self._flagged(gradient, own))
        return flagged

    def _and_taken(self, flag: Any, condition: Any, arm: bool) -> Any:
        key = id(flag), id(condition), arm
        if key not in self._conditions:
            taken = tf.equal(condition, arm)
            self._conditions[key] = taken if flag is None else tf.logical_and(flag, taken), flag
        return self._conditions[key][0]

    def _flagged(self, gradient: Any, flag: Any) -> Any:
        if flag is None or not isinstance(gradient, tf.Tensor):
            return _masked(gradient, flag)
        # An op may hand on a gradient as it is, which other ops must still see without this flag.
        gradient = tf.identity(gradient)
        self._flags[id(gradient)] = gradient, flag
        return gradient

    def _resolved(self, gradient: Any) -> tuple[Any, Any]:
        """A gradient and its flag, which is None if it is always there."""
        if id(gradient) in self._flags:
            return self._flags[id(gradient)]
        if not (self._flags and tf.is_symbolic_tensor(gradient) and gradient.op.type == "AddN"):
            return gradient, None
        terms = [self._flags.get(id(term), (term, None)) for term in gradient.op.inputs]
        if len({id(flag) for _, flag in terms}) > 1:
            gradient = tf.add_n([_masked(*term) for term in terms])
        return gradient, _any([flag for _, flag in terms])


def _any(flags: list[Any]) -> Any:
    if not flags or any(flag is None for flag in flags):
        return None
    return functools.reduce(tf.logical_or, {id(flag): flag for flag in flags}.values())


def _masked(gradient: Any, flag: Any) -> Any:
    if flag is None or gradient is None:
        return gradient
    if isinstance(gradient, tf.IndexedSlices):
        values = _masked(gradient.values, flag)
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    if not (gradient.dtype.is_floating or gradient.dtype.is_complex):
        return gradient
    return tf.where(flag, gradient, tf.zeros([], gradient.dtype))
