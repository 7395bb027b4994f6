"""The kinds of shapes: a real one, one whose sizes vary, and what a library was lent for that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._context import current
from inscope._tracing.core import ops
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import shape_methods
from inscope._tracing.value_kinds import container_kinds, real_kinds
from inscope._values.shapes import LentShape, Shape


class Static(real_kinds.Constant):
    def attribute(self, value: tf.TensorShape, name: str) -> Any:
        return shape_methods.attribute_of_static(value, name)


class Varying(container_kinds.Tuple):
    def python_type(self, value: Shape) -> type:
        return tf.TensorShape  # type: ignore[no-any-return]

    def attribute(self, value: Shape, name: str) -> Any:
        return shape_methods.attribute(value, name)

    def truth(self, value: Shape) -> Any:
        return True

    def item_at(self, value: Shape, key: Any) -> Any:
        return shape_methods.item(value, key)

    def export(self, value: Shape, export: Export) -> Any:
        return export.shape(value)


class Lent(Static):
    """A library has passed it on to the program, which then sees the sizes again."""

    def python_type(self, value: LentShape) -> type:
        return tf.TensorShape  # type: ignore[no-any-return]

    def attribute(self, value: LentShape, name: str) -> Any:
        return ops.get_attribute(_original(value), name)

    def length(self, value: LentShape) -> Any:
        return ops.call(len, _original(value))

    def get_item(self, value: LentShape, key: Any) -> Any:
        original = _original(value)
        return ops.kind_of(original).get_item(original, key)

    def iterate(self, value: LentShape) -> Iterator[Any]:
        return ops.iterate(_original(value))

    def freeze(self, value: LentShape, memo: dict[int, Any]) -> Any:
        return _original(value)


def _original(value: LentShape) -> Shape | tf.TensorShape:
    """One that a library has kept from an earlier trace is only a static shape."""
    original = current().original_of(value)
    return tf.TensorShape(value) if original is value else original
