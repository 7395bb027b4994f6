"""The markers that stand, inside a real list, for many items at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import current, refuse
from inscope._values import copying


class Marker:
    def refuse_use(self, *_: Any, **__: Any) -> NoReturn:
        refuse("run-time-list", "A library reads the items of this list one by one.")

    def __bool__(self) -> bool:
        self.refuse_use()

    __iter__ = __len__ = __getitem__ = __array__ = refuse_use

    def __getattr__(self, name: str) -> Any:
        if name in ("dtype", "shape"):
            self.refuse_use()
        raise AttributeError(name)


class Prefix(Marker):
    """The items that a list held before the call. They stay on the host until they are read."""

    def __init__(self, source: Any, kept: Any = None) -> None:
        self.source = source
        self.kept = kept
        """A bool tensor, if a branch may have dropped these items."""


@dataclasses.dataclass(frozen=True)
class Growth:
    """What is known of a run's length.

    With an `origin`, it counts from the start of the current trip of that loop. `most` is what XLA
    needs to size a list, and may be a tensor.
    """

    exact: int | None = None
    most: Any = None
    origin: Any = None

    def plus(self, other: Growth) -> Growth:
        if other.origin is not None:
            return Growth(origin=self.origin)
        exact = None if self.exact is None or other.exact is None else self.exact + other.exact
        most = self.most + other.most if _is_usable(self.most) and _is_usable(other.most) else None
        return Growth(exact, most, self.origin)

    def either(self, other: Growth) -> Growth:
        known = type(self.most) is int and type(other.most) is int
        most = max(self.most, other.most) if known else None
        if self.origin is not other.origin:
            return Growth(None, most, self.origin or other.origin) if known else Growth()
        return Growth(self.exact if self.exact == other.exact else None, most, self.origin)


def _is_usable(most: Any) -> bool:
    if not tf.is_symbolic_tensor(most):
        return most is not None
    return graphs.in_xla() and graphs.is_visible(most, graphs.default_graph())


def growth_of(entries: Sequence[Any], backward: bool) -> Growth:
    ordered = list(reversed(entries) if backward else entries)
    parts = [entry.growth if type(entry) is ItemRun else Growth(1, 1) for entry in ordered]
    total = parts[0] if parts else Growth(0, 0)
    for part in parts[1:]:
        total = total.plus(part)
    return total


@dataclasses.dataclass(eq=False, repr=False)
class ItemRun(Marker):
    """Items whose number only the graph knows: a TensorList for each tensor of an item."""

    item: Any
    """The form of one item."""
    count: Any
    lists: Sequence[Any]
    backward: bool = False
    """Whether the lists hold the last item first, which makes `insert(0, x)` a push."""
    growth: Growth = dataclasses.field(default_factory=Growth)
    newest: Any = None
    """The tensors of the item pushed last, if they are carried beside the lists."""
    wants: set[str] = dataclasses.field(default_factory=set)
    """Shared with the form that built this run: what readers wish were carried beside it."""

    def __bool__(self) -> bool:
        return True

    @staticmethod
    def empty(item: Any, backward: bool, capacity: Any) -> ItemRun:
        if not graphs.in_xla():
            lists = [tensors.empty_list(spec.shape, spec.dtype) for spec in item.specs()]
        elif capacity is None:
            refuse("xla", "XLA needs a limit on the length of a list that grows in this loop.")
        else:
            size = max(capacity, 1) if type(capacity) is int else tf.maximum(capacity, 1)
            lists = [tensors.reserve_list(spec.shape, size, spec.dtype) for spec in item.specs()]
        return ItemRun(item, tf.constant(0), lists, backward, Growth(0, 0))

    @property
    def static_count(self) -> int | None:
        return self.growth.exact if self.growth.origin is None else None

    def pushed(self, value: Any) -> ItemRun:
        leaves = self.item.flatten(value)
        pairs = zip(self.lists, leaves, strict=True)
        if graphs.in_xla():
            lists = [tensors.set_item(handle, self.count, leaf) for handle, leaf in pairs]
        else:
            # Straight on a loop variable, the gradient of a push has the wrong dtype.
            lists = [tensors.push_back(tf.identity(handle), leaf) for handle, leaf in pairs]
        for old, new in zip(self.lists, lists, strict=True):
            tensors.copy_handle_data(old, new)
        growth = self.growth.plus(Growth(1, 1))
        return ItemRun(self.item, self.count + 1, lists, self.backward, growth, leaves, self.wants)

    def with_item(self, index: Any, value: Any) -> ItemRun:
        position = self.count - 1 - index if self.backward else index
        pairs = zip(self.lists, self.item.flatten(value), strict=True)
        lists = [tensors.set_item(tf.identity(handle), position, leaf) for handle, leaf in pairs]
        return ItemRun(self.item, self.count, lists, self.backward, self.growth)

    def popped(self) -> ItemRun:
        """Without the item that was pushed last."""
        lists = list(self.lists)
        if not graphs.in_xla():
            for index, spec in enumerate(self.item.specs()):
                lists[index], _ = tensors.pop_back(lists[index], spec.dtype, spec.shape)
        growth = Growth(None, self.growth.most, self.growth.origin)
        return ItemRun(self.item, self.count - 1, lists, self.backward, growth)

    def get(self, index: Any) -> Any:
        """The item at `index`, which is not negative. It is a copy, so it must not be changed."""
        position = self.count - 1 - index if self.backward else index
        pairs = zip(self.lists, self.item.specs(), strict=True)
        with current().selecting():
            leaves = [tensors.get_item(handle, position, s.dtype, s.shape) for handle, s in pairs]
        return self.copy_of(leaves)

    def copy_of(self, leaves: Sequence[Any]) -> Any:
        with copying.is_building.holding(True):
            return self.item.build(iter(leaves))

    def extended(self, count: Any, item_at: Callable[[Any], Any], growth: Growth) -> ItemRun:
        """With `count` more items pushed by a loop."""

        def step(index: Any, size: Any, lists: Any) -> Any:
            run = ItemRun(self.item, size, lists, self.backward).pushed(item_at(index))
            return index + 1, run.count, list(run.lists)

        with current().selecting():
            _, size, lists = graphs.stock_while_loop(
                lambda index, *_: index < count,
                step,
                (tf.constant(0), self.count, list(self.lists)),
                maximum_iterations=growth.most if graphs.in_xla() else None,
            )
        return ItemRun(self.item, size, lists, self.backward, self.growth.plus(growth))

    def stacked(self, leaf: int = 0) -> Any:
        """One tensor of every item, stacked in the order of the list."""
        spec, known = self.item.specs()[leaf], self.static_count
        if graphs.in_xla():
            whole = tensors.stack_list(self.lists[leaf], spec.dtype, element_shape=spec.shape)
            stack = whole[: self.count if known is None else known]
        else:
            stack = tensors.stack_list(
                self.lists[leaf], spec.dtype, element_shape=self._shape(leaf)
            )
        if spec.shape.rank is not None:
            stack.set_shape([known, *spec.shape])
        return tf.reverse(stack, [0]) if self.backward else stack

    def _shape(self, leaf: int) -> Any:
        """An element shape that is fully defined when there is no element to take it from."""
        shape = self.item.specs()[leaf].shape
        if shape.is_fully_defined() or shape.rank is None:
            return shape
        unknown = tf.where(self.count > 0, -1, 0)
        return tf.stack([unknown if size is None else size for size in shape])

    def total(self) -> Any:
        """The sum of items that are single tensors of one shape."""
        if graphs.in_xla():
            spec = self.item.specs()[0]
            whole = tensors.stack_list(self.lists[0], spec.dtype, element_shape=spec.shape)
            live = tf.range(tf.shape(whole)[0]) < self.count
            live = tf.reshape(live, [-1] + [1] * spec.shape.rank)
            return tf.reduce_sum(tf.where(live, whole, tf.zeros_like(whole)), 0)
        return tf.reduce_sum(self.stacked(), 0)

    def reversed(self) -> ItemRun:
        return ItemRun(
            self.item, self.count, self.lists, not self.backward, Growth(self.static_count)
        )


def fold(entries: Sequence[Any], item: Any, backward: bool, capacity: Any) -> ItemRun:
    """One run that holds all of `entries`, which are items and runs."""
    pending = list(reversed(entries) if backward else entries)
    if pending and _can_continue(pending[0], item, backward):
        run: ItemRun = pending.pop(0)
    else:
        run = ItemRun.empty(item, backward, capacity)
    for entry in pending:
        if type(entry) is ItemRun:
            source = entry.reversed() if backward else entry
            run = run.extended(entry.count, source.get, entry.growth)
        else:
            with current().selecting():
                run = run.pushed(entry)
    return run


def _can_continue(entry: Any, item: Any, backward: bool) -> bool:
    if type(entry) is not ItemRun or entry.item != item or entry.backward != backward:
        return False
    # Under XLA, only a list that an enclosing loop has sized has room for more.
    return entry.growth.origin is not None or not graphs.in_xla()


def is_marker(entry: Any) -> bool:
    return type(entry) is ItemRun or type(entry) is Prefix


_MARKERS = frozenset({id(ItemRun), id(Prefix)})


def has_markers(entries: Any) -> bool:
    return not _MARKERS.isdisjoint(map(id, map(type, entries)))
