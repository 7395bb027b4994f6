"""The gradient of one tensor on its way back, with the condition on which eager code has it.

A cotangent is a tuple of parts, and the empty one is `None`. It has two parts only where the graph
decides whether it is dense or sparse.

    Dense   a tensor; for a list, a list in which all items have a gradient or none has
    Rows    the values and indices of `tf.IndexedSlices`
    Items   for a list, a list of gradients, and beside it a list that marks which of them are there
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs, tensors
from inscope._gradients.flags import ALWAYS, NEVER, Flag, either

MARK = tf.float32
"""A mark is above zero where its item has a gradient. Lists of numbers can be added up."""


class Unsupported(Exception):
    """No graph can give eager's gradient here."""


@dataclasses.dataclass(frozen=True)
class Kind:
    """How a part is laid out as tensors, so that it can cross a region's boundary."""

    cls: type[Part]
    dtypes: tuple[tf.DType, ...]
    """Of each tensor, or for `Items`, of the items of each list."""
    is_exact: bool = True
    """For `Items`: whether `present` says that some item has a gradient, and not just may have."""

    def build(self, leaves: Sequence[tf.Tensor], present: Flag, is_clean: bool) -> Part:
        return self.cls(self, tuple(leaves), present, is_clean or present == ALWAYS)

    def specs(self, like: tf.Tensor) -> list[tf.TensorSpec]:
        if self.cls is Items:
            return [tf.TensorSpec([], tf.variant)] * len(self.dtypes)
        shape = static_shape(like)
        shapes = [shape] if self.cls is Dense else [tf.TensorShape([None]) + shape[1:], [None]]
        return list(map(tf.TensorSpec, shapes, self.dtypes))

    def absent(self, like: tf.Tensor) -> Part:
        return self.build(self.cls.zeros(self.dtypes, like), NEVER, True)


@dataclasses.dataclass(frozen=True, eq=False)
class Part:
    kind: Kind
    leaves: tuple[tf.Tensor, ...]
    present: Flag
    is_clean: bool
    """Whether it adds nothing where it is not present. Otherwise it may be anything, NaN too."""

    @staticmethod
    def zeros(dtypes: Sequence[tf.DType], like: tf.Tensor) -> list[tf.Tensor]:
        raise NotImplementedError

    def masked(self) -> Sequence[tf.Tensor]:
        if self.present == NEVER:
            return list(map(tf.zeros_like, self.leaves))
        zeros = [tf.zeros_like(leaf) for leaf in self.leaves]
        return graphs.stock_cond(self.present.tensor(), lambda: list(self.leaves), lambda: zeros)  # type: ignore[no-any-return]

    def cleaned(self) -> Part:
        return self if self.is_clean else self.kind.build(self.masked(), self.present, True)

    def only_if(self, condition: Flag) -> Part:
        if self.present.implies(condition):
            return self
        return self.kind.build(self.leaves, self.present & condition, False)

    def gradient(self, like: tf.Tensor) -> Any:
        """What TensorFlow's rules take."""
        return self.leaves[0]


class Dense(Part):
    @staticmethod
    def of(value: tf.Tensor, present: Flag = ALWAYS, is_clean: bool = False) -> Part:
        return Kind(Dense, (value.dtype,)).build([value], present, is_clean)

    @staticmethod
    def zeros(dtypes: Sequence[tf.DType], like: tf.Tensor) -> list[tf.Tensor]:
        if like.dtype == tf.variant:
            return [tf.zeros_like(like)]
        return [tf.zeros(shape_of(like), dtypes[0])]

    def masked(self) -> Sequence[tf.Tensor]:
        (value,) = self.leaves
        if value.dtype == tf.variant:
            return super().masked()
        picked = tf.where(self.present.tensor(), value, tf.zeros([], value.dtype))
        return [gradients.mark_as_pick(picked)]


class Rows(Part):
    @staticmethod
    def zeros(dtypes: Sequence[tf.DType], like: tf.Tensor) -> list[tf.Tensor]:
        shape = shape_of(like)
        empty = [0, *shape[1:]] if isinstance(shape, list) else tf.concat([[0], shape[1:]], 0)
        return [tf.zeros(empty, dtypes[0]), tf.zeros([0], dtypes[1])]

    def masked(self) -> Sequence[tf.Tensor]:
        values, indices = self.leaves
        condition = self.present.tensor()
        count = tf.where(condition, tf.size(indices), 0)
        values = gradients.mark_as_pick(tf.where(condition, values, tf.zeros([], values.dtype)))
        return values[:count], indices[:count]

    def gradient(self, like: tf.Tensor) -> tf.IndexedSlices:
        return tf.IndexedSlices(*self.leaves, tf.convert_to_tensor(shape_of(like), tf.int32))


class Items(Part):
    """The lists are the leaves of an item's own gradient, and last the marks."""

    @staticmethod
    def zeros(dtypes: Sequence[tf.DType], like: tf.Tensor) -> list[tf.Tensor]:
        count = tensors.list_length(like)
        shape = tf.raw_ops.TensorListElementShape(input_handle=like, shape_type=tf.int32)
        values = tensors.reserve_list(shape, count, dtypes[0])
        return [values, *(tensors.reserve_list([], count, dtype) for dtype in dtypes[1:])]


Cotangent = tuple[Part, ...]
Layout = tuple[Kind, ...]


def static_shape(like: tf.Tensor) -> tf.TensorShape:
    """The shape of a tensor's gradient. That of a variable's handle has the variable's."""
    if like.dtype != tf.resource:
        return like.shape
    spec = gradients.spec_within(like)
    return spec.shape if spec else tf.TensorShape(None)


def dtype_of(like: tf.Tensor) -> tf.DType:
    spec = gradients.spec_within(like) if like.dtype == tf.resource else None
    return spec.dtype if spec else like.dtype


def shape_of(like: tf.Tensor) -> list[int] | tf.Tensor:
    shape = static_shape(like)
    if shape.is_fully_defined():
        return shape.as_list()
    return tf.raw_ops.VariableShape(input=like) if like.dtype == tf.resource else tf.shape(like)


def of_gradient(gradient: Any, present: Flag) -> Cotangent:
    """Of what one of TensorFlow's rules gives."""
    if gradient is None:
        return ()
    if not isinstance(gradient, tf.IndexedSlices):
        return (Dense.of(tf.convert_to_tensor(gradient), present),)
    rows = gradients.flatten_rows(gradient)
    leaves = rows.values, rows.indices
    return (Kind(Rows, tuple(leaf.dtype for leaf in leaves)).build(leaves, present, False),)


def presence(parts: Sequence[Part]) -> Flag:
    return either(part.present for part in parts)


def joined(kinds: Sequence[Kind]) -> Layout:
    """The fewest kinds that parts of all these kinds can be given as."""
    dense, rows, items = ([k for k in kinds if k.cls is cls] for cls in (Dense, Rows, Items))
    if items:
        if len({kind.dtypes for kind in items}) > 1:
            raise Unsupported("The items of a list of lists have gradients of different kinds.")
        return (Kind(Items, items[0].dtypes, all(kind.is_exact for kind in items)),)
    if len(set(rows)) > 1:
        rows = [Kind(Rows, (rows[0].dtypes[0], tf.int64))]
    return (*dense[:1], *rows[:1])


def total(parts: Sequence[Part], like: tf.Tensor) -> Cotangent:
    """The sum. As eagerly, it is sparse only where no dense term is there."""
    parts = [part for part in parts if part.present != NEVER]
    if len(parts) < 2:
        return tuple(parts)
    dense = presence([part for part in parts if type(part) is Dense])
    parts = [
        as_dense(p, like) if type(p) is Rows and p.present.implies(dense) else p for p in parts
    ]
    return fitted(parts, joined([part.kind for part in parts]), like)


def fitted(parts: Sequence[Part], layout: Layout, like: tf.Tensor) -> Cotangent:
    """The sum as one part of each kind. Rows become dense if the layout has no place for them."""
    if not any(kind.cls is Rows for kind in layout):
        parts = [as_dense(part, like) for part in parts]
    found = []
    for kind in layout:
        terms = [_as_kind(p, kind, like) for p in parts if type(p) is kind.cls or kind.cls is Items]
        found.append(_added(terms) if terms else kind.absent(like))
    return tuple(found)


def _added(terms: Sequence[Part]) -> Part:
    """A term that is there whenever the sum is needs no mask."""
    if len(terms) == 1:
        return terms[0]
    kind, present = terms[0].kind, presence(terms)
    terms = [term if term.present == present else term.cleaned() for term in terms]
    columns = map(list, zip(*(term.leaves for term in terms), strict=True))
    leaves = [tf.concat(c, 0) if kind.cls is Rows else tf.raw_ops.AddN(inputs=c) for c in columns]
    return kind.build(leaves, present, all(term.is_clean for term in terms))


def as_dense(part: Part, like: tf.Tensor) -> Part:
    if type(part) is not Rows:
        return part
    dense = tf.math.unsorted_segment_sum(*part.leaves, shape_of(like)[0])
    return Dense.of(dense, part.present, part.is_clean)


def as_one(cotangent: Cotangent, like: tf.Tensor) -> Part:
    if len(cotangent) == 1:
        return cotangent[0]
    return _added([as_dense(part, like) for part in cotangent])


def _as_kind(part: Part, kind: Kind, like: tf.Tensor) -> Part:
    if part.kind == kind:
        return part
    if kind.cls is Rows:
        leaves = [part.leaves[0], tf.cast(part.leaves[1], kind.dtypes[1])]
    elif type(part) is Items:
        leaves = list(part.leaves)
    elif len(kind.dtypes) == 2:
        part = part.cleaned()
        marks = tf.fill([tensors.list_length(like)], tf.cast(part.present.tensor(), MARK))
        leaves = [part.leaves[0], tensors.list_from_tensor(marks, [])]
    else:
        raise Unsupported("The items of a list of lists have gradients of different kinds.")
    return kind.build(leaves, part.present, part.is_clean)
