"""Follow handles through a graph: which variables it changes, and which arrays it uses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import tensorflow as tf

from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref, consumers_of

CREATES_ARRAY = frozenset({"TensorArrayV3", "StackV2", "Stack"})
# The position of the value among each op's inputs.
STORES = {
    "TensorArrayWriteV3": 2,
    "TensorArrayScatterV3": 2,
    "TensorArraySplitV3": 1,
    "TensorArrayUnpack": 1,
    "StackPushV2": 1,
}
LOADS = frozenset(
    {"TensorArrayReadV3", "TensorArrayGatherV3", "TensorArrayConcatV3", "TensorArrayPack"}
    | {"StackPopV2"}
)
GRADIENT_ARRAY = "TensorArrayGradV3"
CHANGES_ARRAY = frozenset({*CREATES_ARRAY, *STORES, GRADIENT_ARRAY, "StackPopV2"})
ARRAY_OPS = CHANGES_ARRAY | LOADS | {"TensorArraySizeV3", "TensorArrayCloseV3", "StackCloseV2"}

READS_VARIABLE = frozenset(
    {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"}
    | {"VarIsInitializedOp", "IsVariableInitialized"}
)

_Consumers = dict[Ref, list[tuple[Node, int]]]


@dataclass(eq=False)
class Array:
    """A TensorArray or a Stack whose every use is known."""

    creator: Node
    # For the array in which `tf.gradients` sums the gradients of another.
    forward: Array | None = None
    gradients: dict[bytes, Array] = field(default_factory=dict)
    users: list[Node] = field(default_factory=list)

    @property
    def is_stack(self) -> bool:
        return self.creator.op != "TensorArrayV3"

    @property
    def grows(self) -> bool:
        return bool(ops.attr(self.creator, "dynamic_size").b)

    @property
    def dtype(self) -> tf.DType:
        return tf.as_dtype(ops.attr(self.creator, "elem_type" if self.is_stack else "dtype").type)

    def family(self) -> list[Array]:
        members = [self]
        for member in members:
            members.extend(member.gradients.values())
        return members


class Handles:
    def __init__(self, graph: Graph) -> None:
        consumers = consumers_of(graph)
        self.written = {
            node.name
            for node in graph.values()
            if node.op in ops.VARIABLE_OPS and _is_written(node, consumers)
        }
        # By the name of each node that creates or uses it. The rest stay TensorFlow's own.
        self.arrays: dict[str, Array] = {}
        for node in graph.values():
            if node.op in CREATES_ARRAY and _collect_users(array := Array(node), consumers):
                self.arrays[node.name] = array
                self.arrays.update({u.name: a for a in array.family() for u in a.users})

    def changed_by(self, nodes: list[Node]) -> list[Array]:
        changed: dict[Array, None] = {}
        for node in nodes:
            if node.op in CHANGES_ARRAY and node.name in self.arrays:
                array = self.arrays[node.name]
                makes_handles = node.op in CREATES_ARRAY or node.op == GRADIENT_ARRAY
                changed.update(dict.fromkeys(array.family() if makes_handles else [array]))
        return list(changed)


def _uses(start: Ref, consumers: _Consumers) -> Iterator[tuple[Node, int]]:
    """Every reader of a tensor, under any of the names that it is forwarded to."""
    pending, seen = [start], {start}
    while pending:
        for node, position in consumers.get(pending.pop(), ()):
            yield node, position
            outputs = ops.forwarded_outputs(node, position)
            pending.extend(ref for ref in outputs if ref not in seen)
            seen.update(outputs)


def _is_written(variable: Node, consumers: _Consumers) -> bool:
    return any(
        position in ops.ref_inputs(node) if variable.op == "VariableV2" else ops.is_stateful(node)
        for node, position in _uses(Ref(variable.name), consumers)
        if node.op not in READS_VARIABLE
    )


def _collect_users(root: Array, consumers: _Consumers) -> bool:
    """False if the handle goes where it cannot be followed: through a Merge, or onto a Stack."""
    if root.dtype in (tf.resource, tf.variant):
        return False
    pending = [(root, root.creator)]
    while pending:
        array, producer = pending.pop()
        for node, position in _uses(Ref(producer.name), consumers):
            if node.op != "Merge" and ops.forwarded_outputs(node, position):
                continue
            if node.op not in ARRAY_OPS - CREATES_ARRAY or position != 0:
                return False
            array.users.append(node)
            if node.op == GRADIENT_ARRAY:
                source = ops.attr(node, "source").s
                pending.append(
                    (array.gradients.setdefault(source, Array(root.creator, array)), node)
                )
    return True
