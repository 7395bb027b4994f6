"""The reverse walk. It keeps TensorFlow's rule for each op, and sends back only what eager would.

TensorFlow's own walk gives zeros to whatever a region's result does not depend on. Those turn a
gradient that is None eagerly into zeros, and into NaN where they meet a value that is not finite.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs, regions
from inscope._gradients import branches, cotangents, lists, loops
from inscope._gradients.cotangents import Cotangent, Dense, Part, Rows
from inscope._gradients.flags import ALWAYS, Flag
from inscope._gradients.lists import Term
from inscope._gradients.paths import Paths

Seeds = Iterable[tuple[tf.Tensor, Sequence[Term]]]
_PASSING_ON = ("Identity", "ReadVariableOp")


@dataclasses.dataclass
class Walk:
    """One gradient that is being built, in the default graph."""

    paths: Paths
    keeps_rows: bool = True
    """Whether regions may hand on sparse gradients, whose sizes vary."""
    cuts: frozenset[int] = frozenset()
    """The ids of the tensors whose seed is their whole gradient already."""
    run_custom: Callable[[Callable[[], Any]], Any] = lambda rule: rule()
    """Calls the program's own backward function. It may turn a gradient into a `Part`."""
    defers_failures: bool = False
    """Whether an op that has no rule fails when the graph reaches it, and not now."""
    surviving: dict[tf.Operation, Flag] = dataclasses.field(default_factory=dict)
    """For a loop's write to a list, when no later trip writes to the same place."""

    def gradients(self, seeds: Seeds, sources: Sequence[tf.Tensor]) -> list[Cotangent]:
        found = self._run(self.paths.open_graphs(), seeds, sources)
        return list(map(lists.total, found, sources))

    def through(self, graph: tf.Graph, seeds: Seeds) -> list[list[Term]]:
        """What comes back to each input of a region's graph."""
        return self._run([graph], seeds, graph.inputs)

    def _run(
        self, within: Sequence[tf.Graph], seeds: Seeds, ends: Sequence[tf.Tensor]
    ) -> list[list[Term]]:
        sent: dict[int, list[Term]] = collections.defaultdict(list)
        for tensor, terms in seeds:
            sent[id(tensor)] += terms
        for op in (op for graph in within for op in self.paths.ops_of(graph)):
            if any(sent[id(output)] for output in op.outputs):
                for tensor, terms in self._step(op, sent):
                    if tensor in self.paths and id(tensor) not in self.cuts:
                        sent[id(tensor)] += terms
        return [sent[id(end)] for end in ends]

    def _step(self, op: tf.Operation, sent: dict[int, list[Term]]) -> Seeds:
        first = op.outputs[0]
        if (outer := self.paths.captured_as(first)) is not None:
            return [(outer, sent[id(first)])]
        if not (self.paths.passes(op) and self.paths.feeds(op)):
            return []
        if op.type in _PASSING_ON:
            return [(op.inputs[0], sent[id(first)])]
        for output in op.outputs:
            sent[id(output)] = list(lists.total(sent[id(output)], output))
        given: list[Any] = [tuple(sent[id(output)]) for output in op.outputs]
        return zip(op.inputs[:], self._backward(op, given), strict=False) if any(given) else []

    def _backward(self, op: tf.Operation, given: list[Cotangent]) -> Sequence[Sequence[Term]]:
        if regions.body_of(op) is not None:
            return loops.backward(self, op, given)
        if regions.arms_of(op):
            return branches.backward(self, op, given)
        if op.type == "TensorListSetItem":
            return lists.set_item(op, given[0], self.surviving.get(op))
        if op.type in lists.RULES:
            return lists.RULES[op.type](op, *given)
        if gradients.is_pick(op):
            return self._pick(op, given[0])
        if op.type == "Cast":
            each = (self._by_rule(op, [(part,)])[0] for part in given[0])
            return [[part for found in each for part in found]]
        present = cotangents.presence([part for each in given for part in each])
        if present != ALWAYS and (gradients.has_own_rule(op) or "PyFunc" in op.type):
            return branches.only_if(self, present, op.inputs, lambda: self._by_rule(op, given))
        return self._by_rule(op, given)

    def _pick(self, op: tf.Operation, given: Cotangent) -> list[Sequence[Term]]:
        is_first = Flag.of(op.inputs[0])
        given = given if self.keeps_rows else (_dense(given, op.outputs[0]),)
        return [(), *([part.only_if(flag) for part in given] for flag in (is_first, ~is_first))]

    def _by_rule(self, op: tf.Operation, given: list[Cotangent]) -> list[Cotangent]:
        parts = [
            lists.as_whole(cotangents.as_one(each, output)) if each else None
            for each, output in zip(given, op.outputs, strict=True)
        ]
        present = cotangents.presence(list(filter(None, parts)))
        try:
            rule = gradients.rule_for(op)
        except LookupError as error:
            if not self.defers_failures:
                raise
            tf.raw_ops.Assert(condition=(~present).tensor(), data=[str(error)])
            rule = None
        if rule is None:
            return [()] * len(op.inputs)
        # A rule that checks its gradient, or makes a list of it, must not be given a stray NaN.
        must_clean = graphs.is_stateful(op) or any(t.dtype == tf.variant for t in op.inputs)
        parts = [p.cleaned() if p and (must_clean or p.present != present) else p for p in parts]
        unneeded = tuple(index for index, t in enumerate(op.inputs) if t not in self.paths)
        is_custom = gradients.has_own_rule(op)
        with gradients.applying_rule(op, unneeded):
            apply = functools.partial(rule, op, *map(_for_rule, parts, op.outputs))
            found = self.run_custom(apply) if is_custom else apply()
            found = list(found) if isinstance(found, (list, tuple)) else [found]
            if is_custom and len(found) != len(op.inputs):
                raise ValueError("A custom gradient must return one gradient for each argument.")
            return [
                self._taken(gradient, tensor, present, op)
                for gradient, tensor in zip(found, op.inputs, strict=False)
            ]

    def _taken(self, gradient: Any, like: tf.Tensor, present: Flag, op: tf.Operation) -> Cotangent:
        if gradient is None or like not in self.paths:
            return ()
        if isinstance(gradient, Part):
            return (gradient.only_if(present),)
        (part,) = cotangents.of_gradient(gradient, present)
        if type(part) is Dense and part.leaves[0].shape.is_compatible_with(like.shape):
            part.leaves[0].set_shape(None if like.dtype == tf.resource else like.shape)
        if type(part) is Rows and not self.keeps_rows and present != ALWAYS:
            return (cotangents.as_dense(part, like),)
        return (dataclasses.replace(part, is_clean=True) if op.type in lists.JOINING else part,)


def _dense(given: Cotangent, like: tf.Tensor) -> Part:
    return cotangents.as_dense(cotangents.as_one(given, like), like)


def _for_rule(part: Part | None, output: tf.Tensor) -> Any:
    """As eagerly, an op's unused outputs get zeros."""
    if part is not None:
        return part.gradient(output)
    if output.dtype == tf.resource or not gradients.takes_zeros(output):
        return None
    return Dense.zeros([output.dtype], output)[0]
