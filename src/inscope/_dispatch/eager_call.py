"""A call that runs in Python, behind the boundary of `tf.function`.

Its arguments and its result are converted, and yet the program's own lists and dicts stay
themselves, as they do in a compiled call.
"""

from __future__ import annotations

import collections
import gc
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._state import containers, origins
from inscope._values import boundary


def call(target: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    lent: dict[int, tuple[Any, list[Any]]] = {}
    originals: dict[int, tuple[Any, Any]] = {}
    args, kwargs = _passed((args, dict(kwargs)), lent, originals)
    promotions = _promotions()
    try:
        box = [target(*args, **kwargs)]
        unchanged = {key for key, (held, before) in lent.items() if _holds(held, before)}
        own = _held_elsewhere(box) - unchanged
        if own and gc.collect(1 if _promotions() == promotions else 2):
            # The call's own closures may have been all that held them.
            own = _held_elsewhere(box) - unchanged
        return boundary.as_tensors(box[0], (), own)
    finally:
        for held, _ in lent.values() if originals else ():
            for key, item in _items(held):
                if id(item) in originals:
                    held[key] = originals[id(item)][1]


def _promotions() -> int:
    """How many collections have moved objects to where only a full, slow one finds them."""
    return sum(generation["collections"] for generation in gc.get_stats()[1:])


def _passed(value: Any, lent: dict[int, Any], originals: dict[int, Any]) -> Any:
    """The tensors for NumPy's values stand in the program's containers until the call ends."""
    if boundary.converts_argument(value):
        made = tf.convert_to_tensor(value)
    elif id(value) in lent or origins.origin_of(value) is origins.Origin.LIBRARY:
        return value
    elif isinstance(value, tuple):
        items = [_passed(item, lent, originals) for item in value]
        made = value if _holds(value, items) else tuple.__new__(type(value), items)
    else:
        if isinstance(value, (list, dict)):
            _lend(value, lent, originals)
        return value
    if made is not value:
        originals[id(made)] = made, value
    return made


def _lend(container: Any, lent: dict[int, Any], originals: dict[int, Any]) -> None:
    passed: list[Any] = []
    lent[id(container)] = container, passed
    for key, item in _items(container):
        passed.append(_passed(item, lent, originals))
        if passed[-1] is not item:
            container[key] = passed[-1]


def _items(container: Any) -> list[tuple[Any, Any]]:
    return list(container.items() if isinstance(container, dict) else enumerate(container))


def _holds(container: Any, items: list[Any]) -> bool:
    held = container.values() if isinstance(container, dict) else container
    return len(held) == len(items) and all(map(operator.is_, held, items))


def _held_elsewhere(box: list[Any]) -> set[int]:
    """The ids of the lists and dicts in `box` that something outside it refers to as well."""
    box.append([])  # It shows how many references the counting itself takes.
    found: dict[int, Any] = {}
    inside = collections.Counter(_containers_in(box, found))
    spare = {key: sys.getrefcount(found[key]) - count for key, count in inside.items()}
    wrappers = {key for key in found if type(found[key]) in containers.WRAPPERS}
    return {key for key, count in spare.items() if count > spare[id(box[-1])]} | wrappers


def _containers_in(value: Any, found: dict[int, Any]) -> Iterator[int]:
    for _, item in _items(value):
        is_new = id(item) not in found
        if isinstance(item, (list, dict)):
            found[id(item)] = item
            yield id(item)
        if is_new and isinstance(item, (list, tuple, dict)):
            yield from _containers_in(item, found) if type(item) not in containers.WRAPPERS else ()
