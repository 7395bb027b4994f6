"""TensorArrays and Stacks as TensorLists, which can be differentiated.

An array is mutable and a list is a value. So the emitter keeps each array's current list, as an
interpreter would, and loops and conds carry the lists that they change. Flows then only order
the ops, and it does not matter whether they form one chain.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._tf1 import lists, ops
from inscope._tf1.graph import Graph, Node, Ref
from inscope._tf1.handles import CREATES_ARRAY, GRADIENT_ARRAY, LOADS, STORES, Array
from inscope._tf1.program import Program
from inscope._tf1.values import Flow

raw = tf.raw_ops


class Arrays:
    def __init__(self, program: Program) -> None:
        self.lists: dict[Array, Any] = {}
        self._graph, self._handles = program.graph, program.handles
        # The static shape of the elements that each store has been seen to write.
        self._stored: dict[Node, Any] = {}
        # The list whose length each TensorArraySize gave.
        self._measured: dict[str, Any] = {}

    def carried_by(self, members: list[Node]) -> list[Array]:
        return [array for array in self._handles.changed_by(members) if array in self.lists]

    def declare_outliving(self, members: list[Node]) -> None:
        """Give a list to each array that is made in a branch and used in a later stage of it."""
        inside = set(members)
        for node in members:
            if node.op in CREATES_ARRAY and node.name in self._handles.arrays:
                family = self._handles.arrays[node.name].family()
                if any(user not in inside for array in family for user in array.users):
                    self.lists.update((array, _reserve(array, 0)) for array in family)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[None]:
        """Lists made while tracing an inner graph mean nothing outside it."""
        outer, self.lists = self.lists, dict(self.lists)
        try:
            yield
        finally:
            self.lists = outer

    def forget_shapes(self, members: list[Node]) -> None:
        for node in members:
            self._stored.pop(node, None)

    def apply(self, node: Node, inputs: list[Any]) -> list[Any]:
        array = self._handles.arrays[node.name]
        if node.op in CREATES_ARRAY:
            size = 0 if array.is_stack else inputs[0]
            self.lists.update((member, _reserve(member, size)) for member in array.family())
        elif node.op == GRADIENT_ARRAY:
            gradient = array.gradients[ops.attr(node, "source").s]
            size = raw.TensorListLength(input_handle=self.lists[array])
            self.lists[gradient] = raw.TensorListResize(
                input_handle=self.lists[gradient], size=size
            )
        elif node.op in STORES:
            self._store(array, node, inputs)
            return [inputs[1] if array.is_stack else Flow()]
        elif node.op in LOADS:
            return self._load(array, node, inputs)
        elif node.op == "TensorArraySizeV3":
            self._measured[node.name] = self.lists[array]
            return [raw.TensorListLength(input_handle=self.lists[array])]
        return [Flow(), Flow()]

    def _store(self, array: Array, node: Node, inputs: list[Any]) -> None:
        value, current = inputs[STORES[node.op]], self.lists[array]
        if node.op in ("TensorArrayWriteV3", "StackPushV2"):
            self._stored[node] = value.shape
        elif node.op == "TensorArraySplitV3":
            self._stored[node] = tf.TensorShape([None]).concatenate(value.shape[1:])
        else:
            self._stored[node] = value.shape[1:]
        if array.forward is None:
            self.lists[array] = self._written(array, current, node, inputs)
            return
        # Writes to a gradient array add up.
        if node.op == "TensorArrayScatterV3":
            indices, slots = tf.unique(inputs[1])
            inputs = [None, indices, tf.math.unsorted_segment_sum(value, slots, tf.size(indices))]
        blank = _reserve(array, raw.TensorListLength(input_handle=current))
        self.lists[array] = raw.AddN(inputs=[current, self._written(array, blank, node, inputs)])

    def _written(self, array: Array, current: Any, node: Node, inputs: list[Any]) -> Any:
        value = inputs[STORES[node.op]]
        if node.op == "StackPushV2":
            return raw.TensorListPushBack(input_handle=current, tensor=value)
        if node.op == "TensorArraySplitV3":
            shape = lists.shape_tensor(_declared_shape(array))
            return raw.TensorListSplit(tensor=value, element_shape=shape, lengths=inputs[2])
        if node.op == "TensorArrayWriteV3":
            return raw.TensorListSetItem(
                input_handle=current,
                index=inputs[1],
                item=value,
                resize_if_index_out_of_bounds=array.grows,
            )
        unpacks = node.op == "TensorArrayUnpack"
        if lists.is_blank(current) and (unpacks or _counted_to(self._graph, node.inputs[1])):
            return lists.unstack(current, value, _declared_shape(array), grows=array.grows)
        indices = tf.range(tf.shape(value)[0]) if unpacks else inputs[1]
        return lists.scatter(current, indices, value, grows=array.grows)

    def _load(self, array: Array, node: Node, inputs: list[Any]) -> list[Any]:
        shape = self._element_shape(array, node)
        source = {
            "input_handle": self.lists[array],
            "element_dtype": array.dtype,
            "element_shape": lists.shape_tensor(shape),
        }
        if array.forward is not None:
            # A gradient that nothing wrote is zeros, in the shape of the forward element.
            zeros = raw.ZerosLike(x=self.lists[array.forward])
            source["input_handle"] = raw.AddN(inputs=[self.lists[array], zeros])
        if node.op == "StackPopV2":
            self.lists[array], element = raw.TensorListPopBack(**source)
        elif node.op == "TensorArrayReadV3":
            element = lists.item(index=inputs[1], **source)
        elif node.op == "TensorArrayConcatV3":
            return list(raw.TensorListConcatV2(leading_dims=tf.zeros([0], tf.int64), **source))
        elif node.op == "TensorArrayPack" or self._are_all(array, node.inputs[1]):
            return [raw.TensorListStack(**source)]
        else:
            return [lists.gather(source["input_handle"], inputs[1], array.dtype, shape)]
        element.set_shape(shape)
        return [element]

    def _are_all(self, array: Array, indices: Ref) -> bool:
        """`stack()` gathers up to the size that the array has now, or that it was made with."""
        if (count := _counted_to(self._graph, indices)) is None:
            return False
        if self._measured.get(count.node) is self.lists[array]:
            return True
        size = ops.origin(self._graph, array.creator.inputs[0])
        known = _integer(self._graph, size)
        same = count == size or (known is not None and known == _integer(self._graph, count))
        return same and not array.grows

    def _element_shape(self, array: Array, node: Node) -> Any:
        shape = _declared_shape(array)
        if "element_shape" in node.attrs:
            shape = shape.merge_with(tf.TensorShape(node.attrs["element_shape"].shape))
        if "element_shape_except0" in node.attrs:
            rest = tf.TensorShape(node.attrs["element_shape_except0"].shape)
            shape = shape.merge_with(tf.TensorShape([None]).concatenate(rest))
        # A store that comes later in the loop has not been traced yet, and may write any shape.
        stored = [self._stored.get(user) for user in array.users if user.op in STORES]
        if not stored or any(one is None for one in stored):
            return shape
        common = stored[0]
        for other in stored[1:]:
            common = common.most_specific_compatible_shape(other)  # type: ignore[union-attr]
        return shape.merge_with(common) if shape.is_compatible_with(common) else shape


def _declared_shape(array: Array) -> Any:
    return tf.TensorShape(
        None if array.is_stack else ops.attr(array.creator, "element_shape").shape
    )


def _reserve(array: Array, size: Any) -> Any:
    return lists.reserve(size, array.dtype, _declared_shape(array))


def _counted_to(graph: Graph, indices: Ref) -> Ref | None:
    """The `n` of indices that are `range(n)`."""
    node = graph[ops.origin(graph, indices).node]
    if node.op != "Range" or [_integer(graph, ref) for ref in node.inputs[::2]] != [0, 1]:
        return None
    return ops.origin(graph, node.inputs[1])


def _integer(graph: Graph, ref: Ref) -> int | None:
    node = graph[ops.origin(graph, ref).node]
    return tf.make_ndarray(ops.attr(node, "value").tensor).item() if node.op == "Const" else None
