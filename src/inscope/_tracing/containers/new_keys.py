"""Keys that stand for an object of this call, such as `tensor.ref()`.

Each call has such an object of its own. So its key is in no dict when the call begins, and the
write-back makes the key anew.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._context import PLAIN, current, refuse
from inscope._state import origins
from inscope._tracing.reads import access
from inscope._values import parts

REFERENCE = type(tf.Tensor.ref(object()))


def is_of_this_call(key: Any) -> bool:
    return type(key) not in PLAIN and any(map(_is_of_this_call, _parts(key)))


def _parts(key: Any) -> list[Any]:
    if type(key) is tuple:
        return [part for item in key for part in _parts(item)]
    return [key.deref() if type(key) is REFERENCE else key]


def _is_of_this_call(part: Any) -> bool:
    by_identity = origins.lookup(type(part), "__hash__") is object.__hash__
    return parts.is_symbolic(part) or (by_identity and bool(current().journal.birth(part)))


def guard_absent(mapping: dict[Any, Any], key: Any) -> None:
    """A tensor that is an input is older than the call, and so may be a key already."""
    trace, owner = current(), access.owner_node(mapping)
    if owner is None or any(_is_of_this_call(p) and not trace.node_of(p) for p in _parts(key)):
        return
    found = trace.paths.call(dict.__contains__, owner, _in_entry(key), label=owner.label)
    trace.paths.guard("{0} is {1}", found, found.example, label=f"the keys of {owner.label}")
    if found.example:
        refuse("cannot-carry", f"`{owner.label}` has a tensor of an earlier call as a key.")


def _in_entry(key: Any) -> Any:
    trace = current()
    if type(key) is tuple:
        return trace.paths.call(_tuple, *map(_in_entry, key), label="a key")
    node = trace.node_of(key.deref()) if type(key) is REFERENCE else None
    return key if node is None else trace.paths.call(REFERENCE, node, label=node.label)


def _tuple(*items: Any) -> tuple[Any, ...]:
    return items
