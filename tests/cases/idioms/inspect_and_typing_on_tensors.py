"""A checker reads annotations and signatures, and is handed tensors."""

import inspect
import typing

import tensorflow as tf

T = typing.TypeVar("T")
Rate = typing.NewType("Rate", float)


class Box(typing.Generic[T]):
    def __init__(self, item: T):
        self.item = item


class Pair(typing.NamedTuple):
    left: tf.Tensor
    right: float = 2.0


@typing.runtime_checkable
class HasShape(typing.Protocol):
    shape: tuple


def scale(x: tf.Tensor, by: float | None = 2.0, *, shift=0.0) -> tf.Tensor:
    return x * by + shift


@tf.function
def forward(x):
    def inner(y: typing.Sequence[tf.Tensor]) -> dict[str, typing.Any]:
        return {"x": y[0]}

    hints = typing.get_type_hints(scale)
    named = {n: p.default for n, p in inspect.signature(scale).parameters.items() if n in hints}
    named.update(inner([Box[tf.Tensor](x).item]))
    named = inspect.getcallargs(scale, **named)
    is_plain = not (inspect.isclass(x) or inspect.isfunction(x) or inspect.isgenerator(x))
    count = len(typing.get_args(hints["by"])) + len(inspect.getfullargspec(scale).args)
    return scale(**named) * count * Rate(Pair(x).right) + float(
        is_plain and isinstance(x, HasShape)
    )


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
