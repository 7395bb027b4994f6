"""Turn what TensorFlow and protobuf raise about a damaged model into a LoadError."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import tensorflow as tf
from google.protobuf.message import DecodeError

from inscope.errors import LoadError

_SYMPTOMS = (
    ValueError,
    TypeError,
    LookupError,
    AssertionError,
    OverflowError,
    NotImplementedError,
    OSError,
    DecodeError,
    tf.errors.OpError,
)


_STACK_LINE = re.compile(r"^(Detected at node|Node: |Graph execution error|[ \t]).*$", re.MULTILINE)


def one_line(error: BaseException, limit: int = 400) -> str:
    text = error.message if isinstance(error, tf.errors.OpError) else str(error)
    # A failure inside a graph comes wrapped in the Python stack that built the op.
    if "Detected at node" in text:
        text = _STACK_LINE.sub("", text)
    text = " ".join(text.split())
    return text if len(text) <= limit else text[:limit] + "..."


@contextlib.contextmanager
def blaming(subject: object, verb: str = "convert") -> Iterator[None]:
    try:
        yield
    except _SYMPTOMS as error:
        raise LoadError(f"Cannot {verb} {subject}: {one_line(error)}") from error
