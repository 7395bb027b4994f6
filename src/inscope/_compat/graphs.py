"""Building function graphs: late inputs and outputs, and the hooks for control flow."""

from __future__ import annotations

import contextlib
import functools
import operator
import pathlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.function.polymorphism import function_type
from tensorflow.python.distribute import mirrored_run
from tensorflow.python.eager import context, graph_only_ops, lift_to_graph
from tensorflow.python.eager.polymorphic_function import concrete_function, polymorphic_function
from tensorflow.python.framework import constant_op, errors_impl, func_graph, ops
from tensorflow.python.ops import (
    cond_v2,
    control_flow_util,
    handle_data_util,
    op_selector,
    resource_variable_ops,
    while_v2,
)
from tensorflow.python.util import tf_stack

WHILE_LOOP = (while_v2, "while_loop")
COND = (cond_v2, "cond_v2")
CASE = (cond_v2, "indexed_case")
UNUSED_INPUT = (cond_v2, "_create_dummy_input")
CONSTANT = (constant_op, "_constant_impl")
REPLICA_THREAD = mirrored_run._MirroredReplicaThread

LOOPS = ("While", "StatelessWhile")
BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
CALLERS = frozenset((*LOOPS, *BRANCHES, "PartitionedCall", "StatefulPartitionedCall"))
"""The kinds of op that run graphs of their own."""

stock_while_loop = while_v2.while_loop
stock_cond = cond_v2.cond_v2
stock_case = cond_v2.indexed_case
stock_constant = constant_op._constant_impl
default_graph = ops._default_graph_stack.get_default
GRAPH_ONLY_ERRORS = (
    errors_impl.OperatorNotAllowedInGraphError,
    errors_impl.InaccessibleTensorError,
)


class WithoutOurFrames(tf_stack.StackTraceFilter):  # type: ignore[misc]
    """Keeps inscope's frames out of the stack that an op records, and shows when it fails."""

    _FILES = frozenset(map(str, pathlib.Path(__file__).parents[1].rglob("*.py")))

    def get_filtered_filenames(self) -> Any:
        return self._FILES | self.parent.get_filtered_filenames()


def new_graph(name: str) -> Any:
    return func_graph.FuncGraph(name)


def trace_into(graph: Any, body: Callable[[], Any], jit_compile: bool) -> None:
    """Runs `body` in `graph`, with automatic control dependencies, as `tf.function` would."""

    def in_context() -> Any:
        with polymorphic_function.OptionalXlaContext(jit_compile):
            return body()

    func_graph.func_graph_from_py_func(graph.name, in_context, (), {}, func_graph=graph)


def make_function(graph: Any, inputs: Sequence[Any], attributes: dict[str, Any]) -> Any:
    """Turns a traced graph into a function of the placeholders that were made along the way."""
    graph.inputs = [*inputs, *graph.inputs]
    specs = tuple(tf.TensorSpec(t.shape, t.dtype) for t in inputs)
    graph.structured_input_signature = (specs, {})
    signature = function_type.from_structured_signature(
        (specs, {}), graph.structured_outputs, graph.function_captures.capture_types
    )
    return concrete_function.ConcreteFunction.from_func_graph(
        graph, signature, attributes, shared_func_graph=False
    )


def call_in_graph(function: Any, captures: Sequence[Any] | None = None) -> Any:
    """Calls a function that has no inputs but its captures, or others in their place."""
    return function._call_flat([], function.captured_inputs if captures is None else captures)


@contextlib.contextmanager
def at_top_of(graph: Any) -> Iterator[None]:
    """Builds ops in an enclosing graph, free of the scopes that are open."""
    with (
        graph.as_default(),
        graph.control_dependencies(None),
        graph.name_scope(None),
        graph.device(None),
        graph.colocate_with(None, ignore_existing=True),
    ):
        yield


def placeholder(graph: Any, dtype: Any, shape: Any, name: str, example: Any = None) -> Any:
    """A new input of `graph`, which may be asked for from any depth inside it."""
    with at_top_of(graph):
        tensor = graph_only_ops.graph_placeholder(dtype, shape, name=name)
    if example is not None:
        handle_data_util.copy_handle_data(example, tensor)
    return tensor


def fake(spec: Any) -> Any:
    """A tensor for a graph that will be thrown away."""
    return graph_only_ops.graph_placeholder(spec.dtype, spec.shape)


def is_loop_mismatch(error: Exception) -> bool:
    """Whether `while_loop` rejected a variable that changed its shape or dtype in the body."""
    return any(
        text in str(error) for text in ("enters the loop with", "changed to type", "_shape_inv")
    )


def add_outputs(graph: Any, tensors: Sequence[Any]) -> None:
    """Gives a branch that is already traced the outputs `(its own, tensors)`."""
    with graph.as_default():
        tensors = [tf.identity(t) for t in tensors]
    graph.outputs.extend(tensors)
    graph.structured_outputs = (graph.structured_outputs, tensors)


def is_visible(tensor: Any, graph: Any) -> bool:
    """Whether ops in `graph` may use a symbolic tensor."""
    return is_within(graph, tensor.graph)


def is_within(graph: Any, outer: Any) -> bool:
    while graph is not outer:
        if not isinstance(graph, func_graph.FuncGraph):
            return False
        graph = graph.outer_graph
    return True


graph_stack = functools.partial(operator.attrgetter("_default_graph_stack.stack"), ops)
is_eager = functools.partial(operator.attrgetter("_context._thread_local_data.is_eager"), context)
"""Both have no frame, since every operator asks."""


def sources_of(tensor: Any) -> list[Any]:
    """The symbolic tensors that `tensor` is computed from, across graph boundaries."""
    if tensor.op.type != "Placeholder":
        return list(tensor.op.inputs)
    captures = getattr(tensor.graph, "captures", ())
    return [outer for outer, inner in captures if inner is tensor and tf.is_symbolic_tensor(outer)]


def in_xla() -> bool:
    return bool(control_flow_util.GraphOrParentsInXlaContext(default_graph()))


def op_count(graph: Any) -> int:
    return int(graph.version)


def ops_since(graph: tf.Graph, count: int) -> list[tf.Operation]:
    """The ops that were built after `op_count` gave `count`."""
    return list(graph.get_operations()[count:])


def last_effect(graph: Any) -> Any:
    return next(op for op in reversed(graph.get_operations()) if op._is_stateful)


def make_barrier(barrier: Any) -> None:
    """Orders an op after every earlier effect in its finished graph, and before all later ops."""
    operations = barrier.graph.get_operations()
    index = operations.index(barrier)
    barrier._add_control_inputs([op for op in operations[:index] if op._is_stateful])
    # A gradient gives a loop new inputs, which are younger than the loop and yet come before it.
    ahead, behind = set(op_selector.get_backward_walk_ops(barrier, control_inputs=True)), {barrier}
    for op in operations[index + 1 :]:
        if (op.inputs or op._is_stateful) and op not in ahead:
            if not any(tensor.op in behind for tensor in op.inputs):
                op._add_control_input(barrier)
            behind.add(op)


@contextlib.contextmanager
def creating_variables(graph: Any, creator: Callable[..., Any]) -> Iterator[None]:
    # The priority puts `creator` after any distribution strategy's, as `tf.function` does.
    with graph._variable_creator_scope(creator, priority=50):
        yield


def is_unread_variable(value: Any) -> bool:
    """Whether `value` is what `assign` returns in a graph: the variable's value from then on."""
    return type(value) is resource_variable_ops._UnreadVariable


def evaluate_now(tensor: Any) -> Any:
    """Computes a symbolic tensor eagerly. Returns None if it depends on the graph's inputs."""

    def lifted() -> Any:
        return lift_to_graph.lift_to_graph([tensor], default_graph())[tensor]

    with tf.init_scope():
        graph = new_graph("initial_value")
        try:
            trace_into(graph, lifted, jit_compile=False)
        except lift_to_graph.UnliftableError:
            return None
        return make_function(graph, [], {})()


def functions_called_by(op: Any) -> list[Any]:
    """The graphs of a loop's body, a branch's arms, or a called function."""
    attributes = op.op_def.attr
    names = [op.get_attr(a.name).name for a in attributes if a.type == "func"]
    names += [f.name for a in attributes if a.type == "list(func)" for f in op.get_attr(a.name)]
    return [getattr(op.graph._get_function(name), "graph", None) for name in names]


def is_stateful(op: Any) -> bool:
    return bool(op._is_stateful)


def eager_twin(unread: Any) -> Any:
    """What `assign` returns eagerly, which reads the variable only when it is used."""
    twin = object.__new__(type(unread))
    vars(twin).update(vars(unread), _parent_op=None, _graph_element=None, _in_graph_mode=False)
    return twin


def with_handle_data(stock: Any) -> Any:
    """A branch's stand-in for a variable that it does not use needs the variable's shape too."""

    def create(graph: Any, template: Any) -> Any:
        dummy = stock(graph, template)
        handle_data_util.copy_handle_data(template, dummy)
        return dummy

    return create


_NEUTRAL = {"AddV2": 0, "Sub": 0, "Mul": 1, "RealDiv": 1}


def past_neutral_op(term: Any, other: Any) -> Any:
    """`other`, if `term` is `other + 0` or the like; else `term`.

    In a branch or a loop, Grappler turns `(x + 0) + x` into an empty tensor.
    """
    if not (tf.is_symbolic_tensor(term) and tf.is_symbolic_tensor(other)):
        return term
    if term.op.type not in _NEUTRAL or term.shape != other.shape:
        return term
    captured = [inner for outer, inner in term.graph.captures if outer is other]
    first, second = term.op.inputs
    pairs = [(first, second), *([(second, first)] if term.op.type in ("AddV2", "Mul") else [])]
    for operand, constant in pairs:
        if any(operand is same for same in (other, *captured)):
            value = tf.get_static_value(constant)
            if value is not None and np.all(value == _NEUTRAL[term.op.type]):
                return other
    return term


def may_have_assigned(graph: Any, since: int) -> bool:
    """Whether any op after the first `since` does more with a resource than read it."""
    later = (op for op in graph.get_operations()[since:] if op.type != "ReadVariableOp")
    return any(tensor.dtype == tf.resource for op in later for tensor in op.inputs)
