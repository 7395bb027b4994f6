"""The kinds of tensors, variables, composites and real NumPy arrays."""

from __future__ import annotations

import functools
import operator
from typing import Any

import tensorflow as tf

from inscope._compat.execution import EagerTensor
from inscope._context import MISSING
from inscope._tracing.containers import arrays, stacks, tensor_arrays
from inscope._tracing.host import variable_text
from inscope._tracing.libraries import crossing
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import subscripts, value_attributes
from inscope._tracing.value_kinds import real_kinds
from inscope._values import parts, tensor_values


class TensorLike(real_kinds.Object):
    """Overloads Python's operators to build ops: a ragged tensor, say, or a dataset."""

    def attribute(self, value: Any, name: str) -> Any:
        stacks.note_use(value)
        return value_attributes.of_tensor(value, name)

    def item_at(self, value: Any, key: Any) -> Any:
        return crossing.call(operator.getitem, value, subscripts.tensor_key(key))


class Dense(TensorLike):
    """A tensor, or what converts to one, as a variable does."""

    def python_type(self, value: Any) -> type:
        return EagerTensor if parts.is_symbolic(value) else type(value)

    def truth(self, value: Any) -> Any:
        return tensor_values.truth_of(tf.convert_to_tensor(value))

    def length(self, value: Any) -> Any:
        if value.shape.rank == 0:
            raise TypeError("Scalar tensor has no `len()`")
        return tensor_values.size_of(value, 0)

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        if not issubclass(type(value), tf.Variable):
            return NotImplemented
        return crossing.call(getattr(operator, name), value, operand)

    def export(self, value: Any, export: Export) -> Any:
        stacks.note_use(value)
        return value if parts.is_tensor(value) else super().export(value, export)

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        if issubclass(type(value), tf.Tensor):
            return super().freeze(value, memo)
        return variable_text.frozen(value)


class TensorArray(real_kinds.Object):
    def attribute(self, value: tf.TensorArray, name: str) -> Any:
        if name not in tensor_arrays.WRITING_METHODS:
            return MISSING
        return functools.partial(tensor_arrays.call_writing_method, name, value)


class Array(real_kinds.Constant):
    """An array that the call made. An old one is held as a `HostValue`."""

    def item_at(self, value: Any, key: Any) -> Any:
        return subscripts.of_array(value, key)

    def set_item(self, value: Any, key: Any, item: Any) -> None:
        subscripts.for_each_key(key, lambda key: arrays.store(value, key, item))

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        return arrays.in_place(value, name, operand)
