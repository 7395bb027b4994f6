"""A program with the model's state behind it, traced so that it never gives a wrong gradient.

The emitter stops the gradient at an op that has none, so that the rest of the model can train.
What is then missing must not pass for a number, so the op that computes it fails.

A function's backward pass computes the gradient of every input, wanted or not, and only a graph
around it drops those that are unused. So a call from Python goes to a lenient twin, in which only
trainable variables fail, and refuses the other sources itself, if a tape watches them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._compat.tf1_functions import Rerouted, call_flat
from inscope._tf1.gradients import Gradients
from inscope._tf1.graph import FEED, Ref
from inscope._tf1.old_names import OldNames
from inscope._tf1.state import State
from inscope._tf1.values import is_real


class Converted(Rerouted):
    # A ConcreteFunction holds its variables and tables weakly, and callers drop the model.
    owned: list[Any]


Function = TypeVar("Function", bound=Converted)


class Computation:
    def __init__(
        self,
        state: State,
        feeds: Sequence[Ref],
        fetches: Sequence[Ref],
        targets: Sequence[str] = (),
    ) -> None:
        self.state, self.fetches = state, fetches
        self.program = state.meta.program(feeds, fetches, targets)
        state.prepare(self.program)
        self.gradients = Gradients(self.program)
        self._blocked = [
            self.gradients.dependence(ref).blocked if self.gradients.obstacles else {}
            for ref in self.program.fetches
        ]

    def emit(
        self, feeds: Sequence[tf.Tensor], lenient: bool, names: OldNames | None = None
    ) -> list[tf.Tensor]:
        emitter = self.state.emitter(self.program, feeds, names)
        results = []
        for ref, result, blocked in zip(self.fetches, emitter.run(), self._blocked, strict=True):
            result = tf.identity(result)
            recorded = self.state.meta.shape_of(ref)
            if result.shape.is_compatible_with(recorded):
                result.set_shape(recorded)
            reasons = {n: r for n, r in blocked.items() if not lenient or self._is_trained(n)}
            results.append(self._guard(result, reasons, feeds))
        return names.label(emitter.values, self.fetches, results) if names else results

    def trace(
        self, trace: Callable[[bool], compat.ConcreteFunction], kind: type[Function]
    ) -> Function:
        """`trace(lenient)` makes a function whose flat inputs and outputs are those of `emit`."""
        function: Function = trace(False)
        function.__class__ = kind
        function.owned = self.state.owned
        inputs = zip(self.program.feeds, function.inputs, strict=False)
        fed = {ref.node: tensor for ref, tensor in inputs}
        untrained = {n for blocked in self._blocked for n in blocked if not self._is_trained(n)}
        if any(is_real(self._source(name, fed)) for name in untrained):
            twin = trace(True)
            function.route = lambda feeds: self._refuse_watched(call_flat(twin, feeds), feeds)
        return function

    def _is_trained(self, name: str) -> bool:
        node = self.program.graph[name]
        return node.op != FEED and bool(self.state.variable(node).trainable)

    def _source(self, name: str, fed: Mapping[str, tf.Tensor]) -> tf.Tensor | tf.Variable:
        return fed[name] if name in fed else self.state.variable(self.program.graph[name])

    def _sources(
        self, reasons: Mapping[str, str], feeds: Sequence[tf.Tensor]
    ) -> list[tuple[tf.Tensor, str]]:
        """Each real input or variable among `reasons`, with its reason."""
        fed = {ref.node: tensor for ref, tensor in zip(self.program.feeds, feeds, strict=True)}
        found = ((self._source(name, fed), reason) for name, reason in sorted(reasons.items()))
        return [
            (tf.convert_to_tensor(source), reason) for source, reason in found if is_real(source)
        ]

    def _guard(
        self, result: tf.Tensor, reasons: Mapping[str, str], feeds: Sequence[tf.Tensor]
    ) -> tf.Tensor:
        sources = self._sources(reasons, feeds) if is_real(result) else []
        return _failing_gradient(result, sources, order=2) if sources else result

    def _refuse_watched(self, outputs: Any, feeds: Sequence[tf.Tensor]) -> Any:
        flat = tf.nest.flatten(outputs, expand_composites=True)
        positions = (position for position, result in enumerate(flat) if result is not None)
        for position, blocked in zip(positions, self._blocked, strict=True):
            reasons = {n: r for n, r in blocked.items() if not self._is_trained(n)}
            for source, reason in self._sources(reasons, feeds) if is_real(flat[position]) else ():
                flat[position] = _refusing(flat[position], source, reason)
        return tf.nest.pack_sequence_as(outputs, flat, expand_composites=True)


def _failing_gradient(
    result: tf.Tensor, sources: list[tuple[tf.Tensor, str]], order: int
) -> tf.Tensor:
    """`result`, whose gradient for `sources` fails unless what flows back into it is zero."""

    def backward(upstream: tf.Tensor | tf.IndexedSlices) -> list[tf.Tensor]:
        dense = tf.convert_to_tensor(upstream)
        unwanted = tf.reduce_all(tf.equal(dense, 0))
        gradients = [dense]
        for source, reason in sources:
            zero = _zero_or_failure(unwanted, reason)
            if order > 1:
                # Where `upstream` is zero its own derivative need not be.
                zero = _failing_gradient(zero, [(dense, reason)], order - 1)
            gradients.append(tf.fill(tf.shape(source), tf.cast(zero, source.dtype)))
        return gradients

    tensors = [source for source, _ in sources]
    return tf.custom_gradient(lambda y, *_: (tf.identity(y), backward))(result, *tensors)


def _zero_or_failure(unwanted: tf.Tensor, reason: str) -> tf.Tensor:
    """An Assert would run even where its gradient is unused. This op is dropped there."""
    message = (
        f"No gradient can be made: {reason}. "
        "To train only what lies above that op, put the tape inside tf.function."
    )
    return tf.strings.to_number(tf.where(unwanted, "0", message), name="refused_gradient")


def _refusing(result: tf.Tensor, source: tf.Tensor, reason: str) -> tf.Tensor:
    """`result` plus a zero through which any gradient for `source` raises a LookupError."""
    zero = tf.reduce_sum(tf.reshape(source, [-1])[:0])
    return result + tf.cast(tf.raw_ops.PreventGradient(input=zero, message=reason), result.dtype)
