"""ConcreteFunctions that are built by hand, and whose calls can be given to another function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.function.polymorphism.function_type import FunctionType
from tensorflow.python.eager.polymorphic_function import atomic_function
from tensorflow.python.eager.polymorphic_function.concrete_function import ConcreteFunction
from tensorflow.python.framework import ops
from tensorflow.python.framework.auto_control_deps import AutomaticControlDependencies
from tensorflow.python.framework.func_graph import FuncGraph
from tensorflow.python.saved_model.save_context import in_save_context


class Rerouted(ConcreteFunction):  # type: ignore[misc]
    """If `route` is set, a call gives it the flat arguments. A SavedModel gets the graph itself."""

    route: Callable[[Sequence[tf.Tensor]], Any] | None = None

    def _call_flat(self, tensor_inputs: Sequence[tf.Tensor], captured_inputs: Any) -> Any:
        if self.route is None or in_save_context():
            return super()._call_flat(tensor_inputs, captured_inputs)
        return self.route(tensor_inputs)


def call_flat(function: ConcreteFunction, arguments: Sequence[tf.Tensor]) -> Any:
    return function._call_flat(list(arguments), function.captured_inputs)


def called_like(
    model: ConcreteFunction, build: Callable[[], tuple[list[tf.Tensor], Any]]
) -> ConcreteFunction:
    """A function that takes its arguments as `model` does. `build` makes its inputs and results.

    `tf.function` would choose the names of both itself.
    """
    graph = FuncGraph(model.graph.name)
    with graph.as_default(), AutomaticControlDependencies() as effects:
        inputs, results = build()
    graph.inputs = [*inputs, *graph.internal_captures]
    graph.outputs = [y for y in tf.nest.flatten(results, expand_composites=True) if y is not None]
    graph.control_outputs.extend(effects.ops_which_must_run)
    graph.structured_input_signature = model.structured_input_signature
    graph.structured_outputs = results
    graph.variables = graph._watched_variables
    function_type = FunctionType(
        model.function_type.parameters.values(),
        graph.function_captures.capture_types,
        return_annotation=model.function_type.output,
    )
    name = f"__inference_{graph.name}_{ops.uid()}"
    function = ConcreteFunction(atomic_function.from_func_graph(name, graph, {}, function_type))
    function._arg_keywords = list(model._arg_keywords)
    function._num_positional_args = model._num_positional_args
    return function
