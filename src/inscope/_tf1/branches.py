"""Emit a cond as one If op."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.blocks import Cond
from inscope._tf1.graph import Node, Ref
from inscope._tf1.values import ResourceVariable, Retrace, Static, as_tensor, loosened, same_static
from inscope.errors import LoadError

if TYPE_CHECKING:
    from inscope._tf1.emit import Emitter


def emit_cond(emitter: Emitter, cond: Cond) -> list[Any]:
    """Bind what the cond gives, and return the If's outputs."""
    results = [Ref(merge.name) for merge in cond.merges]
    results += [Ref(merge.name, 1) for merge in cond.indexed]
    results += [ref for ref, _ in cond.escapes]

    def trace(side: bool) -> list[Any]:
        emitter.emit(cond.sides[side])
        return [
            *(emitter.value(merge.inputs[side]) for merge in cond.merges),
            *(_value_index(emitter, merge, side) for merge in cond.indexed),
            *(emitter.value(ref) if owner == side else None for ref, owner in cond.escapes),
        ]

    emitter.arrays.declare_outliving(cond.members)
    choice = Choice(emitter, cond, cond.members, trace)
    emitter.values.update(zip(results, choice.run(emitter.value(cond.predicate)), strict=True))
    return choice.outputs


def _value_index(emitter: Emitter, merge: Node, side: bool) -> Any:
    index = merge.attrs["indices"].list.i[side]
    return tf.constant(index) if index >= 0 else emitter.value(Ref(merge.inputs[side].node, 1))


def as_predicate(value: Any) -> Any:
    tensor = as_tensor(value)
    if tensor.dtype != tf.bool:
        raise TypeError(f"its predicate is {tensor.dtype.name}, not bool")
    return tensor


class Choice:
    """An If over `trace(side)`, which gives None for a result that only the other side has.

    Which results are static, and what stands in for a missing one, is known only once both sides
    are traced; if the first guess was wrong, they are traced again.
    """

    def __init__(
        self, emitter: Emitter, key: object, members: list[Node], trace: Callable[[bool], list[Any]]
    ) -> None:
        self.outputs: list[Any] = []
        self._arrays, self._trace = emitter.arrays, trace
        self._carried = emitter.arrays.carried_by(members)
        # By position, each result that must be an output, with a sample of it.
        self._dynamic: dict[int, Any] = emitter.lessons.setdefault((Choice, key), {})
        self._traced: list[list[Any]] = []

    def run(self, predicate: Any) -> list[Any]:
        predicate = as_predicate(predicate)
        while True:
            self._traced = []
            try:
                outputs = compat.cond_v2(
                    predicate, lambda: self._side(True), lambda: self._side(False)
                )
            except Retrace:
                continue
            self.outputs = tf.nest.flatten(outputs)
            remaining = iter(self.outputs)
            self._arrays.lists.update((array, next(remaining)) for array in self._carried)
            return [
                _joined(next(remaining), first, second)
                if position in self._dynamic
                else first or second
                for position, (first, second) in enumerate(zip(*self._traced, strict=True))
            ]

    def _side(self, side: bool) -> list[Any]:
        with self._arrays.scratch():
            results = self._trace(side)
            lists = [self._arrays.lists[array] for array in self._carried]
        self._traced.append(results)
        if self._learn(results) and len(self._traced) == 2:
            raise Retrace
        tensors = [
            _stand_in(sample) if results[position] is None else as_tensor(results[position])
            for position, sample in sorted(self._dynamic.items())
        ]
        # An If needs an output, even when it runs only for its effects.
        return lists + tensors or [tf.constant(False)]

    def _learn(self, results: list[Any]) -> bool:
        known = len(self._dynamic)
        for position, (first, value) in enumerate(zip(self._traced[0], results, strict=True)):
            if value is None or same_static(first, value):
                continue
            if isinstance(value, Static) and first is None:
                continue
            if isinstance(first, ResourceVariable) or isinstance(value, ResourceVariable):
                raise LoadError(
                    "A Merge that chooses between variable handles cannot be converted."
                )
            self._dynamic.setdefault(position, value)
        return len(self._dynamic) > known


def _joined(output: Any, first: Any, second: Any) -> Any:
    """Most Ifs in a loop's body have sides of one shape, and are spared an op on every trip."""
    if tf.is_tensor(first) and tf.is_tensor(second) and first.shape == second.shape:
        return output
    return loosened(output)


def _stand_in(sample: Any) -> Any:
    """A value of the right type, for the side on which nothing will read it."""
    if sample.dtype == tf.resource:
        return tf.raw_ops.StackV2(max_size=0, elem_type=tf.float32)
    if sample.dtype == tf.variant:
        return tf.raw_ops.OptionalNone()
    dimensions = [] if sample.shape.rank is None else sample.shape.as_list()
    return tf.zeros([size or 0 for size in dimensions], sample.dtype)
