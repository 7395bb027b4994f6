"""What a library's object holds deep in a list or dict, where the user may change it in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from inscope._context import PLAIN, current
from inscope._state import containers, settings
from inscope._tracing.reads import access
from inscope._values.standins import pin, same_value


def guard(held: Any, name: str, seen: frozenset[int] = frozenset()) -> None:
    """Guards the arrays in the attribute `name`, and the inner containers that hold constants.

    The attribute's own items are guarded with the object's other settings.
    """
    if not (containers.is_container(held) or type(held) is tuple) or id(held) in seen:
        return
    storage, paths, label = containers.storage_of(held), current().paths, f"an item of {name}"
    if id(storage) in access.write_counts.get():
        return
    content = settings.content_of(storage)
    if seen and type(held) is not tuple and any(type(item) in PLAIN for item in content):
        paths.guard("{0}({1}, {2})", _still_holds, held, content, label=label)
    for item in content:
        if type(item) is np.ndarray:
            pin(paths.fixed(item, label))
        elif type(item) not in PLAIN:
            guard(item, name, seen | {id(held)})


def _still_holds(container: Any, content: list[Any]) -> bool:
    now = settings.content_of(container)
    return len(now) == len(content) and all(map(_is_same, now, content))


def _is_same(left: Any, right: Any) -> bool:
    return left is right or (type(left) in PLAIN and same_value(left, right))
