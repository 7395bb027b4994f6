"""The order of ops, asynchronous execution, and variables by their handles."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_library
from tensorflow.python.ops import (
    control_flow_util,
    control_flow_util_v2,
    control_flow_v2_func_graphs,
    gen_dataset_ops,
    gen_functional_ops,
    gen_lookup_ops,
    gen_resource_variable_ops,
    handle_data_util,
)

DEFINE_REGION = (control_flow_util_v2, "create_new_tf_function")
"""Called with the finished graph of a loop's body or of an arm, before the runtime gets it."""
LOWER_REGION = (control_flow_util_v2, "maybe_set_lowering_attr")
"""Called with each new loop or branch op, to have the runtime replace it by its graphs' ops."""
STATEFUL_TWINS = {
    (gen_functional_ops, "stateless_if"): gen_functional_ops._if,
    (gen_functional_ops, "stateless_case"): gen_functional_ops.case,
    (gen_functional_ops, "stateless_while"): gen_functional_ops._while,
}
"""For the builder of each stateless loop or branch, that of the stateful one."""
VARIABLE_READS = [(gen_resource_variable_ops, "read_variable_op")]
VARIABLE_WRITES = [
    (gen_resource_variable_ops, name)
    for name in vars(gen_resource_variable_ops)
    if name.startswith(("assign_", "resource_scatter_")) and not name.endswith("_fallback")
]
FINAL_WRITES = [
    (gen_dataset_ops, "iterator_get_next"),
    (gen_lookup_ops, "lookup_table_insert_v2"),
    (gen_lookup_ops, "lookup_table_remove_v2"),
]
"""Eager ops whose change to a resource cannot be put back."""
NEW_RESOURCES = [
    (gen_dataset_ops, "anonymous_iterator_v3"),
    (gen_lookup_ops, "mutable_hash_table_v2"),
    (gen_lookup_ops, "mutable_hash_table_of_tensors_v2"),
    (gen_lookup_ops, "mutable_dense_hash_table_v2"),
]
OP_BUILDER = op_def_library.__name__


def wait_for(op: tf.Operation, earlier: Iterable[tf.Operation]) -> None:
    op._add_control_inputs([other for other in earlier if other is not op])


def wait_only_for(op: tf.Operation, earlier: Iterable[tf.Operation]) -> None:
    op._remove_all_control_inputs()
    wait_for(op, earlier)


def must_run(op: tf.Operation) -> None:
    """For a stateful op. In a graph that is still being traced, TensorFlow sees to that itself."""
    if getattr(op.graph, "experimental_acd_manager", None) is None:
        op.graph.control_outputs.append(op)


def is_compiled_by_xla(op: tf.Operation) -> bool:
    attributes = op.node_def.attr
    return "_XlaMustCompile" in attributes and bool(attributes["_XlaMustCompile"].b)


def is_in_xla(graph: tf.Graph) -> bool:
    return bool(control_flow_util.GraphOrParentsInXlaContext(graph))


def is_loop_body(graph: tf.Graph) -> bool:
    return isinstance(graph, control_flow_v2_func_graphs.WhileBodyFuncGraph)


def is_in_loop(graph: tf.Graph | None) -> bool:
    while graph is not None:
        if is_loop_body(graph):
            return True
        graph = getattr(graph, "outer_graph", None)
    return False


def dtype_of_variable(handle: tf.Tensor) -> tf.DType | None:
    """None if `handle` is of another kind of resource."""
    if handle.dtype != tf.resource:
        return None
    is_symbolic = tf.is_symbolic_tensor(handle)
    data = handle_data_util.get_resource_handle_data(handle) if is_symbolic else handle._handle_data
    known = list(data.shape_and_type) if data is not None else []
    return tf.as_dtype(known[0].dtype) if len(known) == 1 else None


def saved_variable(handle: tf.Tensor, dtype: tf.DType) -> Callable[[], object]:
    """A function that gives a variable the value that it has now."""
    value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
    return lambda: tf.raw_ops.AssignVariableOp(resource=handle, value=value)


def is_asynchronous() -> bool:
    """Asking the runtime takes microseconds, so it is asked only once the mode has been set."""
    eager = context._context
    is_set = eager._thread_local_data.executor is not None or eager._default_is_async
    return is_set and eager.is_async()  # type: ignore[no-any-return]


def wait_for_pending_ops() -> None:
    """Raises the error of one that has failed, and lets later ops run again."""
    try:
        context.context().executor.wait()
    except tf.errors.OpError:
        context.context().clear_executor_errors()
        raise


def has_op_callbacks() -> bool:
    return bool(context.context().op_callbacks)
