"""Exceptions that are caught both by code for eager mode and by code for `tf.function`."""

from __future__ import annotations

import traceback
import types
from typing import Any

import tensorflow as tf

from inscope._compat import effects

_classes: dict[tuple[type, type], type] = {}


def both(first: type[Exception], second: type[BaseException]) -> Any:
    """A class that is made and shown as `first` is, and is `second` too."""
    if issubclass(first, second):
        return first

    if (first, second) in _classes:
        return _classes[first, second]

    def reduce(error: Exception) -> tuple[Any, ...]:
        return _make, (first, second, *first.__reduce__(error)[1])

    namespace = {"__module__": first.__module__, "__reduce__": reduce}
    _classes[first, second] = type(first.__name__, (first, second), namespace)
    return _classes[first, second]


def _make(first: type[Exception], second: type[BaseException], *args: Any) -> Any:
    return both(first, second)(*args)


def end_of_data(message: str = "End of sequence") -> Exception:
    """`next` raises `StopIteration` eagerly, and its op raises `OutOfRangeError`."""
    return both(tf.errors.OutOfRangeError, StopIteration)(None, None, message)  # type: ignore[no-any-return]


def as_eager_too(error: Exception) -> Exception:
    made: Exception = both(tf.errors.InvalidArgumentError, type(error))(None, None, str(error))
    return made.with_traceback(error.__traceback__)


def is_of_a_kernel(error: BaseException | None) -> bool:
    """An op's shapes and dtypes are checked as it is built, and eagerly only by its kernel."""
    if type(error) not in (ValueError, TypeError):
        return False
    # TensorFlow and Keras raise such an error anew, without its frames.
    while error is not None:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        if isinstance(error, tf.errors.InvalidArgumentError) or any(map(_builds_an_op, frames)):
            return True
        error = error.__context__
    return False


def _builds_an_op(frame: types.FrameType) -> bool:
    """TensorFlow drops its builder's frame from a traceback, and keeps that of our wrapper."""
    held = (value for value in frame.f_locals.values() if type(value) is types.FunctionType)
    return effects.OP_BUILDER in {frame.f_globals.get("__name__"), *(f.__module__ for f in held)}
