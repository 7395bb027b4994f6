"""Converted counterparts of the signatures and pruned functions that TensorFlow's loader makes.

Each is called as its original is, and its graph has the same names for the same tensors.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._compat.tf1_functions import called_like
from inscope._tf1 import endpoints
from inscope._tf1.computation import Computation, Converted
from inscope._tf1.damage import blaming
from inscope._tf1.endpoints import Interface
from inscope._tf1.graph import Ref
from inscope._tf1.old_names import OldNames
from inscope._tf1.state import State
from inscope.errors import FallbackWarning, LoadError


def warn_of_fallback(subject: str, refusal: LoadError, stacklevel: int) -> None:
    message = f"{subject} is left as TensorFlow loads it, and may not train. {refusal}"
    warnings.warn(message, FallbackWarning, stacklevel=stacklevel + 1)


class Counterparts:
    """`stock` is what `tf.saved_model.load` made of the model whose state is `state`."""

    def __init__(self, state: State, stock: Any) -> None:
        self._state, self.graph, self._stock_prune = state, stock.graph, stock.prune

    def signature(self, stock: compat.ConcreteFunction, interface: Interface) -> Counterpart:
        return self._trace(stock, interface.feeds, interface.flat_fetches)

    def prune(self, feeds: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        # Called first, so that a mistaken name raises what it always has.
        stock = self._stock_prune(feeds, fetches, *args, **kwargs)
        try:
            with tf.init_scope(), blaming("the pruned graph"):
                return self._trace(stock, self._fed(feeds), *self._fetched(fetches))
        except LoadError as refusal:
            warn_of_fallback("The pruned graph", refusal, stacklevel=2)
            return stock

    def _fed(self, feeds: Any) -> list[Ref]:
        captured = {tensor.name for tensor in self.graph.internal_captures}
        flat = tf.nest.flatten(feeds, expand_composites=True)
        names = (self.graph.as_graph_element(feed).name for feed in flat)
        return [self._ref(name) for name in names if name not in captured]

    def _fetched(self, fetches: Any) -> tuple[list[Ref], list[str]]:
        """The tensors, and the names of the ops that are run for their effect."""
        refs, targets = [], []
        for fetch in tf.nest.flatten(fetches, expand_composites=True):
            if isinstance(fetch, compat.TensorInfo):
                refs += endpoints.from_info(self._state.meta, fetch).refs
            elif isinstance(element := self.graph.as_graph_element(fetch), tf.Operation):
                targets.append(element.name)
            else:
                refs.append(self._ref(element.name))
        return refs, targets

    def _ref(self, name: str) -> Ref:
        return endpoints.from_name(self._state.meta, name).refs[0]

    def _trace(
        self,
        stock: compat.ConcreteFunction,
        feeds: Sequence[Ref],
        fetches: Sequence[Ref],
        targets: Sequence[str] = (),
    ) -> Counterpart:
        computation = Computation(self._state, feeds, fetches, targets)
        function: Counterpart = computation.trace(
            lambda lenient: called_like(
                stock, functools.partial(_emit, computation, stock, lenient)
            ),
            Counterpart,
        )
        function.family = self
        ends = zip(
            [*function.inputs[: len(feeds)], *function.outputs], [*feeds, *fetches], strict=True
        )
        function.old_names = {tensor.name: str(ref) for tensor, ref in ends}
        return function


def _emit(
    computation: Computation, stock: compat.ConcreteFunction, lenient: bool
) -> tuple[list[tf.Tensor], Any]:
    names = OldNames(computation.state.meta.graph, computation.fetches)
    inputs = [
        tf.raw_ops.Placeholder(dtype=x.dtype, shape=x.shape, name=names.take(x.op.name))
        for x in stock.inputs[: len(computation.program.feeds)]
    ]
    fed = dict(zip(computation.program.feeds, inputs, strict=True))
    emitted = zip(
        computation.program.fetches, computation.emit(inputs, lenient, names), strict=True
    )
    results = [fed.get(ref, result) for ref, result in emitted]
    for result, original in zip(results, stock.outputs, strict=True):
        if result.shape.is_compatible_with(original.shape):
            result.set_shape(original.shape)
    remaining = iter(results)
    outputs = tf.nest.map_structure(
        lambda original: None if original is None else next(remaining),
        stock.structured_outputs,
        expand_composites=True,
    )
    return inputs, outputs


class Counterpart(Converted):
    family: Counterparts
    # Of the inputs and outputs. One that was not its op's first result may have another here.
    old_names: dict[str, str]

    def prune(self, feeds: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        """Takes names, or tensors and ops of this function's graph."""
        captured = {tensor.name for tensor in self.graph.internal_captures}
        flat = map(self._old_name, tf.nest.flatten(feeds, expand_composites=True))
        return self.family.prune(
            [name for name in flat if name not in captured],
            tf.nest.map_structure(self._old_fetch, fetches, expand_composites=True),
            *args,
            **kwargs,
        )

    def _old_name(self, element: str | tf.Tensor | tf.Operation) -> str:
        name = element if isinstance(element, str) else element.name
        return self.old_names.get(name, name)

    def _old_fetch(self, fetch: Any) -> Any:
        if isinstance(fetch, compat.TensorInfo):
            return fetch
        return self.family.graph.as_graph_element(self._old_name(fetch))
