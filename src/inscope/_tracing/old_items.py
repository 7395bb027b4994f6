"""The items that a list, deque or set held before the call, read only as far as they are used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._compat.execution import EagerTensor, to_eager
from inscope._context import Node, current
from inscope._state.slots import Content, sequence_base
from inscope._tracing import lifting, sequences
from inscope._values import forms, scalars
from inscope._values.runs import Growth, Prefix, Run

_LENGTHS_BEFORE_LIFTING = 4


class OldItems:
    def __init__(self, node: Node, items: Sequence[Any]) -> None:
        self.node, self.items = node, items
        self.base = sequence_base(node.example)
        self.entries: tuple[Any, ...] | None = None
        """All of the items as the program sees them, once something has read them all."""
        self.marker = Prefix(self)

    @staticmethod
    def of(container: Any) -> OldItems | None:
        trace = current()
        node = trace.paths.find(container)
        if node is not None and id(container) not in trace.old_items:
            trace.old_items[id(container)] = OldItems(node, Content(container).get())
        return trace.old_items.get(id(container))  # type: ignore[no-any-return]

    def _length_node(self) -> Node:
        label = f"len({self.node.label})"
        return current().paths.node(  # type: ignore[no-any-return]
            "{0}({1})", self.base.__len__, self.node, example=len(self.items), label=label
        )

    def length(self) -> Any:
        return len(self.items) if current().is_guest else lifting.lift(self._length_node())

    def guard_empty(self) -> None:
        label = f"whether {self.node.label} is empty"
        current().paths.guard(
            "not {0}({1})", self.base.__len__, self.node, label=label, on_quantity=True
        )

    def has_at_least(self, count: int) -> bool:
        has, node = len(self.items) >= count, self._length_node()
        current().paths.guard("({0} >= {1}) is {2}", node, count, has, label=node.label)
        self._note_read()
        return has

    def item(self, index: int, key: Node | None = None) -> Any:
        """The item at `index`, which is in range. `key` is a node that stands for the index."""
        self._note_read()
        label = f"{self.node.label}[{key.label if key else index}]"
        operands = self.base.__getitem__, self.node, key or index
        node = current().paths.node(
            "{0}({1}, {2})", *operands, example=self.items[index], label=label
        )
        return lifting.lift_child(node, self.node, index)

    def last(self, count: int) -> tuple[Any, ...]:
        """The last `count` items, or all of them if there are fewer."""
        if not self.has_at_least(count):
            return self._each()
        return tuple(self.item(index) for index in range(-count, 0))

    def open(self, kept: Any = None) -> tuple[Any, ...]:
        if kept is not None:
            if not self.open():
                return ()
            run = sequences.as_run(self.open())
            count = tf.where(kept, run.count, 0)
            return (Run.empty(run.item, False, None).extended(count, run.get, Growth()),)
        if self.entries is None:
            self.entries = self._read_all()
        return self.entries

    def _note_read(self) -> None:
        current().note_read(self.node.example, self.node)

    def _read_all(self) -> tuple[Any, ...]:
        trace = current()
        self._note_read()
        if self.base is set:
            label = f"the members of {self.node.label}"
            trace.paths.guard("{0} == {1}", self.node, frozenset(self.items), label=label)
            return tuple(self.items)
        lengths = ("length", self.node.key), len(self.items), _LENGTHS_BEFORE_LIFTING
        varies = trace.memory.history.varies(*lengths) and not trace.memory.exact
        if varies and not trace.is_guest and not graphs.in_xla() and (form := self._item_form()):
            return (self._as_run(form),)
        return self._each()

    def _each(self) -> tuple[Any, ...]:
        if lifting.pin_table(self.node, list(self.items)):
            return tuple(self.items)
        node = self._length_node()
        current().paths.guard(
            "{0} == {1}", node, len(self.items), label=node.label, on_quantity=True
        )
        return tuple(self.item(index) for index in range(len(self.items)))

    def _item_form(self) -> forms.Form | None:
        """The one form of every item, if they are alike enough to be fed as one tensor."""
        kinds = {type(item) for item in self.items}
        if kinds == {EagerTensor}:
            specs = {tf.TensorSpec(item.shape, item.dtype) for item in self.items}
            first = next(iter(specs))
            if len(specs) == 1:
                return forms.Tensor(first)
            if first.shape.rank and len({(s.dtype, tuple(s.shape[1:])) for s in specs}) == 1:
                return forms.Tensor(tf.TensorSpec([None, *first.shape[1:]], first.dtype), True)
        elif len(kinds) == 1 and (kind := scalars.kind_of(self.items[0])):
            return forms.Number(kind)
        return None

    def _as_run(self, form: forms.Form) -> Run:
        trace, label = current(), self.node.label
        trace.is_approximate = True
        example = _packed(self.items, form)
        node = trace.paths.node(
            "{0}({1}, {2})", _packed, self.node, form, example=example, label=label
        )
        values, lengths = (
            trace.paths.node("{0}[{1}]", node, i, example=example[i], label=label) for i in (0, 1)
        )
        shape = form.specs()[0].shape
        with graphs.at_top_of(trace.graph):
            if shape.is_fully_defined():
                whole = trace.feed(values, [None, *shape])
                count, handle = tf.shape(whole)[0], tensors.list_from_tensor(whole, shape)
            else:
                sizes = trace.feed(lengths, [None])
                count = tf.size(sizes)
                handle = tensors.split_into_list(trace.feed(values, shape), shape, sizes)
        trace.mark_relaxed(count)
        return Run(form, count, [handle])


def _packed(container: Any, form: forms.Form) -> tuple[Any, Any]:
    """The items as one tensor, and their lengths if uneven. Raises if one does not fit `form`."""
    items, spec = list(container), form.specs()[0]
    kind = form.kind if isinstance(form, forms.Number) else EagerTensor
    if set(map(type, items)) != {kind}:
        raise TypeError(kind)
    with tf.init_scope():
        if kind is not EagerTensor:
            return to_eager(items, spec.dtype), None
        if not spec.is_compatible_with(items[0]):
            raise TypeError(spec)
        if spec.shape.is_fully_defined():
            return tf.raw_ops.Pack(values=items), None
        return tf.concat(items, 0), to_eager([len(item) for item in items], tf.int64)
