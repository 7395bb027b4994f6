"""The gradient of a branch is a branch, and what only the other arm uses has none."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import tensorflow as tf

from inscope._compat import graphs, regions
from inscope._gradients import cotangents, lists, saving
from inscope._gradients.cotangents import Cotangent, Dense, Kind, Part, Rows
from inscope._gradients.flags import ALWAYS, NEVER, Flag, either

if TYPE_CHECKING:
    from inscope._gradients.walk import Walk

_Build = Callable[[], Sequence[tf.Tensor]]


def backward(walk: Walk, op: tf.Operation, given: Sequence[Cotangent]) -> list[Cotangent]:
    arms = [saving.Arm(op, forward) for forward in regions.arms_of(op)]
    feeds, inner = regions.feeds_of(op), [arm.graph for arm in arms]
    is_call = len(feeds) == len(op.inputs)
    enters_xla = is_call and regions.is_for_xla(regions.attributes_of_call(op))
    walk = dataclasses.replace(walk, keeps_rows=False) if enters_xla else walk
    found = [
        _traced(g, functools.partial(_through, walk, g.forward, given), enters_xla) for g in inner
    ]
    selector = None if is_call else _selector(op)

    def build() -> Sequence[tf.Tensor]:
        regions.update(op)
        for arm in arms:
            arm.connect()
        if is_call:
            return regions.build_call(inner[0], regions.attributes_of_call(op))
        return regions.build_branch(selector, inner)

    results = _Merge(walk, inner, when_taken(op)).run(found, feeds, build)
    regions.update(op)
    return results if is_call else [(), *results]


def only_if(
    walk: Walk, present: Flag, inputs: Sequence[tf.Tensor], rule: Callable[[], list[Cotangent]]
) -> list[Cotangent]:
    """Runs a rule that may have effects only where eager code would run it."""
    arms = [regions.BackwardArm(None, tf.identity) for _ in range(2)]
    found = [_traced(arms[0], rule), _traced(arms[1], lambda: [()] * len(inputs))]
    selector = present.tensor()
    merge = _Merge(walk, arms, [present, ALWAYS])
    return merge.run(found, inputs, lambda: regions.build_branch(selector, arms))


def _traced(
    graph: regions.Backward, compute: Callable[[], list[Cotangent]], enters_xla: bool = False
) -> list[Cotangent]:
    found: list[Cotangent] = []

    def build() -> list[tf.Tensor]:
        found.extend(compute())
        return []

    graph.trace(build, enters_xla)
    return found


def _through(walk: Walk, arm: tf.Graph, given: Sequence[Cotangent]) -> list[Cotangent]:
    seeds = [
        (output, [_entered(part, output) for part in cotangent])
        for output, cotangent in zip(arm.outputs, given, strict=False)
        if output in walk.paths
    ]
    return list(map(lists.total, walk.through(arm, seeds), arm.inputs))


def _entered(part: Part, like: tf.Tensor) -> Part:
    """In one arm a tensor's shape may be known better than outside, and so may its gradient's."""
    leaves = list(map(tf.identity, part.leaves))
    if type(part) is Dense and like.dtype != tf.resource:
        leaves[0].set_shape(like.shape)
    return part.kind.build(leaves, part.present, part.is_clean)


def _selector(op: tf.Operation) -> tf.Tensor:
    given = op.inputs[0]
    return tf.cast(given, tf.bool) if op.type.endswith("If") else given


def when_taken(op: tf.Operation) -> list[Flag]:
    """For each arm, when it is the one that runs. The last of a `Case` is the default."""
    if len(regions.feeds_of(op)) == len(op.inputs):
        return [ALWAYS]
    selector, count = _selector(op), len(regions.arms_of(op))
    if selector.dtype == tf.bool:
        return [Flag.of(selector), ~Flag.of(selector)]
    flags, no_earlier = [], ALWAYS
    for index in range(count - 1):
        is_named = Flag.of(tf.equal(selector, index))
        flags.append(no_earlier & is_named)
        no_earlier &= ~is_named
    return [*flags, no_earlier]


class _Merge:
    """Gives backward arms the same outputs, and makes cotangents of the op's."""

    def __init__(self, walk: Walk, arms: Sequence[regions.Backward], taken: list[Flag]) -> None:
        self._walk, self._arms, self._taken = walk, arms, taken
        self._flags: dict[tuple[Flag, ...], int] = {}

    def run(
        self, found: Sequence[list[Cotangent]], feeds: Sequence[tf.Tensor], build: _Build
    ) -> list[Cotangent]:
        columns = zip(feeds, zip(*found, strict=True), strict=True)
        readers = [self._export(index, *column) for index, column in enumerate(columns)]
        has_effects = any(arm.control_outputs for arm in self._arms)
        if not any(readers) and not has_effects:
            return [()] * len(feeds)
        self._output(lambda _: [tf.constant(0)] if not any(readers) else [])
        outputs = build()
        return [tuple(read(outputs) for read in each) for each in readers]

    def _export(
        self, index: int, feed: tf.Tensor, by_arm: Sequence[Cotangent]
    ) -> list[Callable[[Sequence[tf.Tensor]], Part]]:
        kinds = [part.kind for cotangent in by_arm for part in cotangent]
        is_dense = all(any(_is_surely_dense(part) for part in each) for each in by_arm if each)
        if kinds and (is_dense or not self._walk.keeps_rows):
            kinds = [Kind(Dense, k.dtypes[:1]) if k.cls is Rows else k for k in kinds]
        layout, fitted = cotangents.joined(kinds), []
        for arm, cotangent in zip(self._arms, by_arm, strict=True) if layout else ():
            with regions.inside(arm):
                like = feed if arm.forward is None else arm.forward.inputs[index]
                fitted.append(cotangents.fitted(cotangent, layout, like))
        return [self._reader(parts) for parts in zip(*fitted, strict=True)]

    def _reader(self, parts: Sequence[Part]) -> Callable[[Sequence[tf.Tensor]], Part]:
        start = self._output(lambda arm: parts[arm].leaves)
        kind, flags = parts[0].kind, tuple(part.present for part in parts)
        is_clean, stop = all(part.is_clean for part in parts), start + len(parts[0].leaves)
        if not any(flag.reads(self._is_inside) for flag in flags):
            pairs = zip(self._taken, flags, strict=True)
            present = either(taken & flag for taken, flag in pairs if flag != NEVER)
            return lambda outputs: kind.build(outputs[start:stop], present, is_clean)
        if flags not in self._flags:
            self._flags[flags] = self._output(lambda arm: [flags[arm].tensor()])
        place = self._flags[flags]
        return lambda outputs: kind.build(outputs[start:stop], Flag.of(outputs[place]), is_clean)

    def _is_inside(self, tensor: tf.Tensor) -> bool:
        return any(
            tensor.graph is arm.forward or graphs.is_within(tensor.graph, arm) for arm in self._arms
        )

    def _output(self, tensors_of: Callable[[int], Sequence[tf.Tensor]]) -> int:
        start = len(self._arms[0].outputs)
        for index, arm in enumerate(self._arms):
            with regions.inside(arm):
                arm.outputs.extend(map(tf.identity, tensors_of(index)))
        return start


def _is_surely_dense(part: Part) -> bool:
    return type(part) is Dense and part.present == ALWAYS
