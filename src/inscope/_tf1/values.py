"""What a tensor of the old graph stands for while the new one is traced.

Most are tensors. The rest are `Static`: they name some state, are the same on every trip and
on both sides of a branch, and so need not be carried through a While or an If.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tensorflow as tf


class Static:
    def tensor(self) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Flow(Static):
    """A TensorArray's handle or flow. The emitter keeps the array's list, and the order."""

    def tensor(self) -> Any:
        return tf.constant(0.0)


@dataclass(eq=False)
class Resource(Static):
    """The handle of a lookup table."""

    handle: Any

    def tensor(self) -> Any:
        return self.handle


@dataclass(eq=False)
class ResourceVariable(Resource):
    # Its value, read once, if nothing in the program changes it.
    constant: Any = None


@dataclass(eq=False)
class RefVariable(Static):
    """A ref variable that the program changes.

    In TensorFlow 1 its `read` shares its memory, so an op sees the value of the moment when that
    op runs. Programs rely on it whenever they read under `control_dependencies` on an update.
    """

    variable: Any
    # The result of an update is the variable, but no gradient reaches the variable through it.
    differentiable: bool = True

    def tensor(self) -> Any:
        value = self.variable.read_value()
        return value if self.differentiable else tf.stop_gradient(value)


def as_tensor(value: Any) -> Any:
    return value.tensor() if isinstance(value, Static) else value


def same_static(first: Any, second: Any) -> bool:
    return isinstance(first, Static) and isinstance(second, Static) and first == second


def is_real(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def loosened(result: Any) -> Any:
    """A result of a While or an If, whose gradient has a static shape as vague as its own.

    TensorFlow traces the gradient of those ops for the static shapes of the gradients that
    arrive, which may hold only for the last trip or for one branch: a MatMul after a loop that
    grows its state, for one, tells the final width.
    """
    if not is_real(result) or result.shape.is_fully_defined():
        return result
    # The graph optimiser carries what later ops imply about a size back into a loop, but not
    # across this op. The gradient of the slice then takes its shape from a Shape op.
    whole = tf.raw_ops.PlaceholderWithDefault(input=result, shape=result.shape)[...]
    whole.set_shape(result.shape)
    return whole


def carries_gradient(dtype: Any) -> bool:
    return bool(dtype.is_floating or dtype.is_complex or dtype in (tf.variant, tf.resource))


class Retrace(Exception):
    """Tracing a loop or a branch showed that a guess about it was too narrow."""
