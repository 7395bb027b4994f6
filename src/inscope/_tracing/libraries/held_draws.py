"""Eager draws that are put back, because the call that made them is to be made again.

A seeded op's stream lives in its kernel, and cannot be rewound. So what it drew is held, and given
to the next eager op that has the same seeds and arguments.
"""

from __future__ import annotations

import contextlib
import inspect
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from inscope._compat.patches import Patch
from inscope._values import seeds

hooks: list[Patch] = []
"""The patches that send eager ops to `draw`. They stay in force while anything is held."""


class Draw(NamedTuple):
    stock: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any = None


_held: list[tuple[object, Draw]] = []
"""Each with the origin of its time, since `tf.random.set_seed` starts all streams again."""
_in_force = contextlib.ExitStack()
_lock = threading.Lock()


def draw(stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Draw:
    asked = Draw(stock, args, kwargs)
    return (_held and _take(asked)) or Draw(stock, args, kwargs, stock(*args, **kwargs))


def put_back(made: Draw) -> None:
    """Call it for the latest draw first."""
    if not (made.kwargs.get("seed") or made.kwargs.get("seed2")):
        return
    with _lock:
        for hook in () if _held else hooks:
            _in_force.enter_context(hook)
        _held.insert(0, (seeds.origin(), made))


def drop() -> None:
    """Forgets what is held, so that TensorFlow's ops are its own again."""
    with _lock:
        _held.clear()
        _in_force.close()


def _take(asked: Draw) -> Draw | None:
    with _lock:
        _held[:] = [each for each in _held if each[0] is seeds.origin()]
        found = next((i for i, (_, made) in enumerate(_held) if _are_alike(made, asked)), None)
        taken = None if found is None else _held.pop(found)[1]
        if not _held:
            _in_force.close()
    return taken


def _are_alike(made: Draw, asked: Draw) -> bool:
    if made.stock is not asked.stock or made.kwargs.get("seed2") != asked.kwargs.get("seed2"):
        return False
    first, second = _arguments(made), _arguments(asked)
    return all(
        value == second[name] if type(value) is tf.DType else np.array_equal(value, second[name])
        for name, value in first.items()
        if name != "name"
    )


def _arguments(each: Draw) -> dict[str, Any]:
    given = inspect.signature(each.stock).bind(*each.args, **each.kwargs)
    given.apply_defaults()
    return given.arguments
