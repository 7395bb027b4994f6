"""Facts about ops: today's names for old ones, attributes, output types, what passes through."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.graph import MAX_NODES, Graph, Node, Ref
from inscope.errors import LoadError

TABLES = ("HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")
TABLE_OPS = frozenset(f"{table}V2" for table in TABLES)
VARIABLE_OPS = frozenset({"VariableV2", "VarHandleOp"})
PLACEHOLDER_OPS = frozenset({"Placeholder", "PlaceholderV2"})
TABLE_INITIALIZERS = frozenset(
    {"InitializeTableV2", "InitializeTableFromTextFileV2", "InitializeTableFromDataset"}
)
# Their values come from a pipeline that the training script started and the file cannot.
PIPELINE_OPS = frozenset(
    {"IteratorGetNext", "IteratorGetNextSync"}
    | {f"QueueDequeue{amount}{v}" for amount in ("", "Many", "UpTo") for v in ("", "V2")}
)
PYTHON_OPS = frozenset({"PyFunc", "PyFuncStateless", "EagerPyFunc"})

_TABLE_USES = ("Find", "Insert", "Size", "Export", "Import")
TABLE_USES = frozenset(f"LookupTable{use}V2" for use in (*_TABLE_USES, "Remove"))
_ARRAY_USES = ("", "Grad", "Read", "Write", "Gather", "Scatter", "Concat", "Split", "Size", "Close")
_BATCHED = ("Cholesky", "MatrixBandPart", "MatrixDeterminant", "MatrixDiag", "MatrixDiagPart")
_BATCHED_SOLVERS = ("MatrixInverse", "MatrixSetDiag", "MatrixSolve", "MatrixTriangularSolve")

# Each pair takes the same inputs and gives the same results.
_TODAY = {
    **{f"Ref{op}": op for op in ("Enter", "Exit", "Merge", "NextIteration", "Switch", "Identity")},
    **{op: f"{op}V2" for op in (*TABLES, "InitializeTable", "InitializeTableFromTextFile")},
    **{f"LookupTable{use}": f"LookupTable{use}V2" for use in _TABLE_USES},
    **{f"TensorArray{use}{v}": f"TensorArray{use}V3" for use in _ARRAY_USES for v in ("", "V2")},
    **{f"Stack{use}": f"Stack{use}V2" for use in ("Push", "Pop", "Close")},
    **{f"Batch{op}": op for op in (*_BATCHED, *_BATCHED_SOLVERS)},
    "Addons>GatherTree": "GatherTree",
    "Variable": "VariableV2",
}

# Ops whose outputs are their first input.
_FORWARDS_FIRST = frozenset({"Identity", "Enter", "Exit", "NextIteration", "LoopCond", "Switch"})

op_def = functools.lru_cache(maxsize=None)(compat.registered_op)


def modernize(graph: Graph) -> None:
    for node in graph.values():
        node.op = _TODAY.get(node.op, node.op)


def is_known(op: str) -> bool:
    # An op library may be loaded at any time, so an absence must not stay in the cache.
    if op_def(op) is None and compat.registered_op(op) is not None:
        op_def.cache_clear()
    return op == "GatherTree" or op_def(op) is not None


def is_stateful(node: Node) -> bool:
    definition = op_def(node.op)
    return definition is not None and bool(definition.is_stateful)


def attr(node: Node, name: str) -> Any:
    """The AttrValue of this name. Exporters may strip those that have their default value."""
    if name in node.attrs:
        return node.attrs[name]
    for declared in getattr(op_def(node.op), "attr", ()):
        if declared.name == name and declared.HasField("default_value"):
            return declared.default_value
    raise LoadError(f"The graph is damaged: {node} lacks its attribute {name!r}.")


def public_attrs(node: Node) -> dict[str, Any]:
    return {name: value for name, value in node.attrs.items() if not name.startswith("_")}


def gradient_override(node: Node) -> str | None:
    """The name that `gradient_override_map` or `tf.custom_gradient` gave this node's gradient."""
    if "_gradient_op_type" not in node.attrs:
        return None
    return str(node.attrs["_gradient_op_type"].s.decode(errors="replace"))


def has_python_gradient(node: Node) -> bool:
    """`tf.custom_gradient` numbers its names afresh in each process, so none can be looked up."""
    return (gradient_override(node) or "").startswith("CustomGradient")


def argument_types(node: Node, arguments: Any) -> list[int]:
    """The dtype enum of each tensor that an OpDef's inputs or outputs stand for."""
    types: list[int] = []
    for argument in arguments:
        if argument.type_list_attr:
            types += attr(node, argument.type_list_attr).list.type
            continue
        count = attr(node, argument.number_attr).i if argument.number_attr else 1
        if count > MAX_NODES:
            raise LoadError(f"The graph is damaged: {node} claims {count} tensors.")
        types += [
            attr(node, argument.type_attr).type if argument.type_attr else argument.type
        ] * count
    return types


def output_dtypes(node: Node) -> list[Any]:
    if node.op == "GatherTree":
        return [tf.int32]
    return [tf.as_dtype(t).base_dtype for t in argument_types(node, op_def(node.op).output_arg)]


def recorded_shape(node: Node, port: int) -> Any:
    """What the exporter knew of a tensor's shape."""
    shapes = node.attrs["_output_shapes"].list.shape if "_output_shapes" in node.attrs else ()
    return tf.TensorShape(shapes[port] if port < len(shapes) else None)


def ref_inputs(node: Node) -> list[int]:
    """The positions at which this op takes a ref variable, to change it."""
    arguments = getattr(op_def(node.op), "input_arg", ())
    return [position for position, argument in enumerate(arguments) if argument.is_ref]


def forwarded_inputs(node: Node, port: int) -> list[Ref]:
    """The inputs that this output is, unchanged; none if the op computes it."""
    if node.op in _FORWARDS_FIRST:
        return node.inputs[:1]
    if node.op == "IdentityN":
        return node.inputs[port : port + 1]
    return node.inputs if node.op == "Merge" and port == 0 else []


def forwarded_outputs(node: Node, position: int) -> list[Ref]:
    """The outputs that this input becomes, unchanged."""
    if node.op == "Switch":
        return [Ref(node.name, 0), Ref(node.name, 1)] if position == 0 else []
    if node.op == "IdentityN":
        return [Ref(node.name, position)]
    return [Ref(node.name)] if node.op in _FORWARDS_FIRST or node.op == "Merge" else []


def constant(graph: Graph, ref: Ref) -> Any:
    """The tensor's value as an array, or None unless the file holds it."""
    node = graph[origin(graph, ref).node]
    return tf.make_ndarray(attr(node, "value").tensor) if node.op == "Const" else None


def origin(graph: Graph, ref: Ref) -> Ref:
    """Follow a tensor back to the op that computes it, or to a Merge."""
    for _ in graph:
        node = graph.get(ref.node)
        inputs = forwarded_inputs(node, ref.port) if node and node.op != "Merge" else []
        if not inputs:
            break
        ref = inputs[0]
    return ref
