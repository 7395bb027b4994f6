"""Loops, branches and calls as TensorFlow holds them: opening one, extending one, building one.

A *region* is an op that runs graphs of its own. Only those that were traced in this process can be
opened. A loaded one has no graphs, and keeps TensorFlow's own gradient.
"""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2
from tensorflow.core.function.polymorphism import function_type
from tensorflow.python.eager import graph_only_ops
from tensorflow.python.eager.polymorphic_function import atomic_function, concrete_function
from tensorflow.python.framework import func_graph, ops
from tensorflow.python.ops import cond_v2, control_flow_util_v2, handle_data_util, while_v2

from inscope._compat import graphs

lock = threading.RLock()
"""Held while a finished graph is extended."""
_MEASURES = frozenset({"Shape", "Size", "Rank", "TensorListElementShape", "TensorListLength"})


def body_of(op: tf.Operation) -> Any:
    """None for an op that is no loop."""
    return getattr(op, "_body_graph", None)


def condition_of(loop: tf.Operation) -> Any:
    return loop._cond_graph


def arms_of(op: tf.Operation) -> list[Any]:
    """The graphs of a branch, or the one of a call that `call_once` has made. Else empty."""
    if hasattr(op, "_true_graph"):
        return [op._true_graph, op._false_graph]
    if hasattr(op, "_inscope_callee"):
        return [op._inscope_callee[0]]
    found = (getattr(op, f"_branch_graph_{index}", None) for index in itertools.count())
    return list(itertools.takewhile(bool, found))


def feeds_of(op: tf.Operation) -> Sequence[tf.Tensor]:
    """What a region gives to the inputs of each of its graphs."""
    return op.inputs[1:] if op.type.endswith(("If", "Case")) else op.inputs[:]  # type: ignore[no-any-return]


def attributes_of_call(op: tf.Operation) -> dict[str, Any]:
    return op._inscope_callee[1]  # type: ignore[no-any-return]


def is_backward(loop: tf.Operation) -> bool:
    return isinstance(body_of(loop), (while_v2._WhileBodyGradFuncGraph, BackwardBody))


def position_of(op: tf.Operation) -> int:
    """Ops that were made later in a graph have a greater one."""
    return int(op._id)


def notes_of(graph: Any, topic: str) -> dict[Any, Any]:
    """A table that lives as long as the graph does."""
    if not hasattr(graph, "_inscope_notes"):
        graph._inscope_notes = {}
    return graph._inscope_notes.setdefault(topic, {})  # type: ignore[no-any-return]


@contextlib.contextmanager
def inside(graph: Any) -> Iterator[None]:
    """Builds ops in another graph than the default one, tied to none of the default one's ops."""
    with (
        graph.as_default(),
        control_flow_util_v2.clear_control_inputs(),
        graph.colocate_with(None, ignore_existing=True),
    ):
        yield


def new_input(graph: Any, dtype: tf.DType, shape: Any, like: tf.Tensor | None = None) -> tf.Tensor:
    """A placeholder that is not yet among the graph's inputs. A list has the items of `like`."""
    with inside(graph):
        placeholder = graph_only_ops.graph_placeholder(dtype, tf.TensorShape(shape), "carried")
    if like is not None:
        handle_data_util.copy_handle_data(like, placeholder)
    return placeholder


class Backward(func_graph.FuncGraph):  # type: ignore[misc]
    """A graph whose ops may use the tensors of a finished one, which `fetch` brings over."""

    def __init__(self, forward: Any, fetch: Callable[[tf.Tensor], tf.Tensor]) -> None:
        name = control_flow_util_v2.unique_grad_fn_name(forward.name if forward else "rule")
        super().__init__(name, collections=ops.get_default_graph()._collections)
        self.forward, self._fetch = forward, fetch
        self.is_for_xla = graphs.in_xla()
        self._fetched: dict[int, tuple[tf.Tensor, tf.Tensor]] = {}

    def trace(self, build: Callable[[], list[tf.Tensor]], enters_xla: bool = False) -> None:
        self.is_for_xla |= enters_xla
        graphs.trace_into(self, build, enters_xla)

    def _capture_helper(self, tensor: tf.Tensor, name: str) -> tf.Tensor:
        if tensor.graph is not self.forward:
            return super()._capture_helper(tensor, name)
        if id(tensor) not in self._fetched:
            with self.colocate_with(None, ignore_existing=True):
                self._fetched[id(tensor)] = tensor, self._fetch(tensor)
        fetched = self._fetched[id(tensor)][1]
        fetched._record_tape(tensor)
        return fetched

    def _create_op_internal(self, op_type: str, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """A forward tensor is measured where it is, so that its size is saved and it is not."""
        if op_type in _MEASURES and not self.is_for_xla and self._is_forward(inputs[0]):
            kwargs["name"] = None
            with inside(inputs[0].graph):
                return inputs[0].graph._create_op_internal(op_type, inputs, *args, **kwargs)
        return super()._create_op_internal(op_type, inputs, *args, **kwargs)

    def _is_forward(self, tensor: tf.Tensor) -> bool:
        graph = self
        while isinstance(graph, Backward) and tf.is_symbolic_tensor(tensor):
            if tensor.graph is graph.forward:
                return True
            graph = graph.outer_graph
        return False


class BackwardBody(Backward, control_flow_util_v2.WhileBodyFuncGraph):  # type: ignore[misc]
    pass


class BackwardArm(Backward, control_flow_util_v2.CondBranchFuncGraph):  # type: ignore[misc]
    pass


def add_loop_variable(loop: tf.Operation, first: tf.Tensor, shape: Any) -> tf.Tensor:
    """The variable as the body sees it. Its next value must be appended to the body's outputs."""
    notes_of(body_of(loop), "first values")[len(body_of(loop).inputs)] = first
    for graph in (condition_of(loop), body_of(loop)):
        graph.inputs.append(new_input(graph, first.dtype, shape, first))
    return body_of(loop).inputs[-1]


def update(op: tf.Operation) -> None:
    """Gives a region the outputs that its graphs have gained."""
    inner = [body_of(op)] if body_of(op) else arms_of(op)
    known = len(op.outputs)
    if len(inner[0].outputs) == known:
        return
    for graph in inner:
        graph.name += "_saving"
    columns = [graph.outputs[known:] for graph in inner]
    shapes = cond_v2._get_output_shapes(*columns)
    if body_of(op):
        shapes = [placeholder.shape for placeholder in inner[0].inputs[known:]]
        _update_loop(op, [*(output.shape for output in op.outputs), *shapes])
    else:
        _update_arms(op, inner)
    op._add_outputs([tensor.dtype for tensor in columns[0]], shapes)
    cond_v2._copy_handle_data(op.outputs[known:], *columns)


def _update_loop(op: tf.Operation, shapes: list[tf.TensorShape]) -> None:
    body, condition = body_of(op), condition_of(op)
    first_values = notes_of(body, "first values")
    condition.name += "_saving"
    op._set_func_attr("cond", control_flow_util_v2.create_new_tf_function(condition))
    op._set_func_attr("body", control_flow_util_v2.create_new_tf_function(body))
    op._set_type_list_attr("T", body.output_types)
    op._set_shape_list_attr("output_shapes", shapes)
    op._add_while_inputs([first_values.pop(index) for index in sorted(first_values)])
    op._set_attr("_num_original_outputs", attr_value_pb2.AttrValue(i=len(shapes)))


def _update_arms(op: tf.Operation, arms: list[Any]) -> None:
    op._set_type_list_attr("Tout", arms[0].output_types)
    if hasattr(op, "_inscope_callee"):
        function = atomic_function.from_func_graph(
            f"{arms[0].name}_{ops.uid()}", arms[0], attributes_of_call(op)
        )
        op.graph._add_function_recursive(function)
        op._set_func_attr("f", function.name)
        return
    names = list(map(control_flow_util_v2.create_new_tf_function, arms))
    if op.type.endswith("If"):
        op._set_func_attr("then_branch", names[0])
        op._set_func_attr("else_branch", names[1])
    else:
        op._set_func_list_attr("branches", names)
    shapes = cond_v2._get_output_shapes(*(arm.outputs for arm in arms))
    op._set_shape_list_attr("output_shapes", shapes)


def build_loop(
    body: BackwardBody, first_values: Sequence[tf.Tensor], like: tf.Operation
) -> Sequence[tf.Tensor]:
    """A loop that makes as many trips as its third variable says, counted by its first."""
    condition = control_flow_util_v2.WhileCondFuncGraph(f"{body.name}_cond")
    with condition.as_default():
        condition.inputs = [new_input(condition, t.dtype, t.shape) for t in body.inputs]
        condition.outputs = [tf.identity(condition.inputs[0] < condition.inputs[2])]
    shapes, parallel = [t.shape for t in body.inputs], like.get_attr("parallel_iterations")
    return while_v2._build_while_op(  # type: ignore[no-any-return]
        list(first_values), condition, body, shapes, parallel, f"{like.name}_grad", len(shapes)
    )


def build_branch(selector: tf.Tensor, arms: Sequence[Backward]) -> Sequence[tf.Tensor]:
    """An `If` for a bool, and else a `Case`. The arms' only inputs are what they have captured."""
    for arm in arms:
        arm.inputs, arm.structured_outputs = arm.internal_captures, list(arm.outputs)
    feeds = [arm.external_captures for arm in arms]
    if selector.dtype == tf.bool:
        return cond_v2._build_cond(selector, *arms, *feeds, building_gradient=True)  # type: ignore[no-any-return]
    return cond_v2._build_case(selector, arms, feeds, name="gradient")  # type: ignore[no-any-return]


def build_call(graph: Backward, attributes: dict[str, Any]) -> Sequence[tf.Tensor]:
    graph.inputs, graph.structured_outputs = graph.internal_captures, list(graph.outputs)
    function = graphs.make_function(graph, [], attributes)
    return list(call_once(function, attributes))


def call_once(function: Any, attributes: dict[str, Any]) -> Any:
    """Makes the only call of a function, whose graph a gradient may therefore extend."""
    results = graphs.call_in_graph(function)
    for result in tf.nest.flatten(results)[:1]:
        if tf.is_symbolic_tensor(result):
            result.op._inscope_callee = function.graph, attributes, function
    return results


def is_for_xla(attributes: dict[str, Any]) -> bool:
    return bool(attributes.get("_XlaMustCompile"))


@contextlib.contextmanager
def with_outputs(
    function: Any, outputs: list[tf.Tensor], attributes: dict[str, Any]
) -> Iterator[Any]:
    """Another function of the same graph. The graph has these outputs for the length of a block."""
    graph = function.graph
    before = graph.outputs, graph.structured_outputs
    graph.outputs, graph.structured_outputs = outputs, outputs
    try:
        signature = function_type.from_structured_signature(
            graph.structured_input_signature, outputs, graph.function_captures.capture_types
        )
        yield concrete_function.ConcreteFunction.from_func_graph(graph, signature, attributes)
    finally:
        graph.outputs, graph.structured_outputs = before
