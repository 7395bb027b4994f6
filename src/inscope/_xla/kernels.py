"""A stage, compiled for inputs of some shapes: whole if that can be, and else only its loops."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from inscope._compat import execution, graphs, xla
from inscope._tuning.functions import Function
from inscope._xla import values
from inscope._xla.builder import Builder, Declined
from inscope._xla.evaluator import Evaluator, Hints, Resource
from inscope._xla.lists import Buffer
from inscope._xla.values import Spec


class _Place(NamedTuple):
    """Of a tensor, among a call's input leaves and then its outputs."""

    place: int


class Kernel:
    def __init__(
        self,
        function: Function,
        inputs: Sequence[Any],
        specs: Sequence[Spec],
        hints: Hints,
        is_whole: bool,
    ) -> None:
        self._builder = builder = Builder(graphs.new_graph("hot_loops"), is_whole)
        self._placeholders: dict[int, tf.Tensor] = {}
        self._count = len(specs)
        numbered = enumerate(specs)
        arguments = [
            values.mapped(lambda leaf: self._enter(leaf, *next(numbered)), each) for each in inputs
        ]
        results = Evaluator(builder, hints).run(function, arguments, builder.top)
        if any(type(result) is Buffer and result.dtype == tf.variant for result in results):
            raise Declined("it hands a list of lists on to the rest of its function")
        self._outputs = [builder.all_of(builder.top.checks)]
        self._results = [values.mapped(self._leave, result) for result in results]
        self._fed = list(self._placeholders)
        self._direct = self._finish(xla.COMPILED if is_whole else {})
        del self._builder, self._placeholders, self._outputs

    def _enter(self, example: tf.Tensor, place: int, spec: Spec) -> Any:
        value: Any
        if spec.content is not None:
            return self._builder.constant(np.array(example), example.dtype)
        if values.is_for_xla(example):
            value = graphs.placeholder(self._builder.top.graph, example.dtype, spec.shape, "given")
            self._placeholders[place] = value
            value = Resource(value, example, place) if example.dtype == tf.resource else value
        else:
            value = _Place(place)
        return value

    def _leave(self, value: Any) -> _Place:
        if type(value) in (_Place, Resource):
            return _Place(value.place)
        if not isinstance(value, tf.Tensor):
            raise Declined("it makes a string")
        self._outputs.append(value)
        return _Place(self._count + len(self._outputs) - 1)

    def _finish(self, attributes: dict[str, Any]) -> execution.Direct:
        graph = self._builder.top.graph
        with graph.as_default():
            graph.outputs = graph.structured_outputs = list(map(tf.identity, self._outputs))
        function = graphs.make_function(graph, list(self._placeholders.values()), attributes)
        return execution.Direct.of(function)

    def run(self, leaves: list[tf.Tensor]) -> list[Any] | None:
        """None if a check has failed."""
        outputs = self._direct.run([leaves[place] for place in self._fed])
        if not outputs[0].numpy():
            return None
        tensors = [*leaves, *outputs]
        return [values.mapped(lambda leaf: tensors[leaf.place], each) for each in self._results]


def compiled(function: Function, inputs: Sequence[Any], specs: Sequence[Spec]) -> Kernel:
    hints: Hints = {}
    with tf.init_scope():
        if not any(None in spec.shape for spec in specs):
            with contextlib.suppress(Declined):
                return Kernel(function, inputs, specs, hints, is_whole=True)
        exact = [values.exactly(leaf) for leaf in values.leaves(inputs)]
        if exact != list(specs):
            with contextlib.suppress(Declined):
                Kernel(function, inputs, exact, hints, is_whole=False)
        return Kernel(function, inputs, specs, hints, is_whole=False)
