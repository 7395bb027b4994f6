"""Turn what TensorFlow and protobuf raise about a damaged model into a LoadError."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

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

_LFS_POINTER = b"version https://git-lfs"
# A parser may quote a whole line of a file, and a line may hold every weight.
_LONGEST_QUOTE = 1000
_STACK_LINE = re.compile(r"^(Detected at node|Node: |Graph execution error|[ \t]).*$", re.MULTILINE)


def one_line(error: BaseException) -> str:
    text = error.message if isinstance(error, tf.errors.OpError) else str(error)
    # A failure inside a graph comes wrapped in the Python stack that built the op.
    if "Detected at node" in text:
        text = _STACK_LINE.sub("", text)
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def refuse_lfs_pointer(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise LoadError(f"{file} is a Git LFS pointer, not the data. Run `git lfs pull`.")


@contextlib.contextmanager
def blaming(subject: object, verb: str = "convert") -> Iterator[None]:
    try:
        yield
    except _SYMPTOMS as error:
        raise LoadError(f"Cannot {verb} {subject}: {one_line(error)}") from error
