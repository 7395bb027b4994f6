"""Flat pictures of results and state, and the first difference between two of them."""

from __future__ import annotations

import collections
import io
import operator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

TOLERANCE = 1e-3
_SCALARS = (bool, int, float, str)


class Leaf(NamedTuple):
    type: str
    value: Any


Snapshot = dict[str, Leaf]


class Camera:
    """Numbers mutable objects as it meets them, so identity is compared across calls too."""

    def __init__(self) -> None:
        # Holding the object keeps its id from being used again.
        self._numbers: dict[int, tuple[int, Any]] = {}

    def state(self, value: Any) -> Snapshot:
        return dict(self._walk(value, "state", set(), is_root=True))

    def result(self, value: Any, path: str = "result") -> Snapshot:
        """Call this before `state`, which would take a new container for one of the old state."""
        if not self._is_rebuilt(value):
            return dict(self._walk(value, path, set()))
        kind = next(kind for kind in (list, tuple, dict) if isinstance(value, kind))
        keys = list(value) if kind is dict else list(range(len(value)))
        snapshot = {path: Leaf(kind.__name__, keys)}
        for key in keys:
            snapshot.update(self.result(value[key], f"{path}[{key!r}]"))
        return snapshot

    def as_returned(self, value: Any) -> Any:
        """What the boundary makes of a result: Python numbers and strings become tensors."""
        if not self._is_rebuilt(value):
            return tf.constant(value) if type(value) in _SCALARS else value
        items = list(value.values() if isinstance(value, dict) else value)
        converted = list(map(self.as_returned, items))
        # With nothing to convert, it keeps eager's identity: the call may have stored it too.
        if all(map(operator.is_, items, converted)):
            return value
        if isinstance(value, dict):
            return dict(zip(value, converted, strict=True))
        return tuple(converted) if isinstance(value, tuple) else converted

    def _is_rebuilt(self, value: Any) -> bool:
        """A container that was state before the call is returned as itself."""
        return isinstance(value, list | tuple | dict) and id(value) not in self._numbers

    def _walk(self, value: Any, path: str, seen: set[int], is_root: bool = False):
        if value is None or type(value) in _SCALARS:
            yield path, Leaf(type(value).__name__, value)
        elif isinstance(value, io.StringIO):
            yield path, Leaf("printed", value.getvalue())
        elif tf.is_tensor(value):
            yield path, _tensor_leaf(value)
        else:
            children = _children(value)
            # `state()` makes the outer list anew each time.
            if not is_root and not isinstance(value, tuple):
                number, _ = self._numbers.setdefault(id(value), (len(self._numbers), value))
                yield f"id({path})", Leaf("identity", number)
            yield path, Leaf(type(value).__name__, list(children))
            if id(value) not in seen:
                for step, child in children.items():
                    yield from self._walk(child, path + step, seen | {id(value)})


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, set):
        return {f"{{{item!r}}}": None for item in sorted(value)}
    if isinstance(value, list | tuple | collections.deque):
        return {f"[{index}]": item for index, item in enumerate(value)}
    attributes = getattr(value, "__dict__", {})
    return {f".{name}": item for name, item in attributes.items() if not name.startswith("_")}


def _tensor_leaf(value: Any) -> Leaf:
    if not hasattr(value, "numpy"):
        return Leaf("graph tensor", None)
    kind = "variable" if isinstance(value, tf.Variable) else "tensor"
    return Leaf(f"{kind} {value.dtype.name}{list(value.shape)}", np.array(value.numpy()))


def without_variables(snapshot: Snapshot) -> Snapshot:
    return {path: leaf for path, leaf in snapshot.items() if not leaf.type.startswith("variable")}


def largest_number(snapshot: Snapshot) -> float:
    numbers = [np.abs(leaf.value).max(initial=0) for leaf in snapshot.values() if _is_number(leaf)]
    return np.max(numbers, initial=0)


def difference(want: Snapshot, got: Snapshot) -> str:
    """The first difference, or the empty string."""
    for path in {**want, **got}:
        if path not in want or path not in got or not _agree(want[path], got[path]):
            return f"{path}: expected {want.get(path)}, got {got.get(path)}"
    return ""


def _is_number(leaf: Leaf) -> bool:
    return "float" in leaf.type or leaf.type == "int" or " int" in leaf.type


def _agree(want: Leaf, got: Leaf) -> bool:
    if want.type != got.type:
        return False
    if "float" in want.type:
        return np.allclose(got.value, want.value, TOLERANCE, TOLERANCE)
    return np.array_equal(got.value, want.value)
