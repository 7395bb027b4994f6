"""The views of a dict, whose keys may be present on some paths only."""

from __future__ import annotations

import collections
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, TraceLocal, current
from inscope._tracing.containers import key_order, mappings
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import choices
from inscope._values.standins import Choice

VIEWS = tuple(
    type(getattr(base(), name)())
    for base in (dict, collections.OrderedDict)
    for name in ("keys", "values", "items")
)
_viewed: TraceLocal[dict[int, Any]] = TraceLocal(dict)
"""The dict behind each view."""


def view_of(name: str, mapping: Any) -> Any:
    """A real view of a snapshot. The operators look past that, to the mapping as it is by then."""
    view = current().made(getattr(mappings.snapshot(mapping, name != "keys"), name)())
    _viewed.get()[id(view)] = mapping
    return view


def _kind(view: Any) -> str:
    return type(view).__name__.rpartition("_")[2]


def contents_of(view: Any) -> Any:
    mapping = _viewed.get().get(id(view))
    return view.mapping if mapping is None else mappings.snapshot(mapping, _kind(view) != "keys")


def recipe_of(view: Any) -> tuple[Callable[[Any], Any], Any]:
    """The method that gives such a view, and the dict that this one shows."""
    mapping = _viewed.get().get(id(view), gc.get_referents(view)[0])
    base = collections.OrderedDict if isinstance(mapping, collections.OrderedDict) else dict
    return getattr(base, _kind(view)), access.storage_of(mapping)


def as_of_now(view: Any) -> Any:
    """For C code, which reads the snapshot itself."""
    return getattr(contents_of(view), _kind(view))()


def _item(view: Any, key: Any, value: Any) -> Any:
    """A loop may have stored another value since it began."""
    if _kind(view) == "keys":
        return key
    mapping = _viewed.get().get(id(view))
    value = branches.present(
        value if mapping is None else mappings.find(mapping, key), mappings.raise_absent
    )
    return value if _kind(view) == "values" else (key, value)


def over_view(view: Any) -> Iterator[Any]:
    """A key that may be absent is taken to be there, and checked."""
    contents = contents_of(view)
    key_order.require_as_listed(_storage_behind(view), list(contents))
    for key, value in contents.items():
        if type(value) is Choice:
            branches.present(value, mappings.raise_absent)
        yield _item(view, key, value)


def uncertain_view(value: Any) -> list[tuple[Any, Callable[[], Any]]] | None:
    """For a dict or a view with a key that may be absent: whether each is there, and its item."""
    if type(value) not in VIEWS:
        held = mappings.raw_values(value) if mappings.is_mapping(value) else []
        if not held or not (
            any(map(_may_be_absent, held)) or key_order.is_in_doubt(access.storage_of(value))
        ):
            return None
        value = view_of("keys", value)
    contents = contents_of(value)
    is_in_doubt = key_order.is_in_doubt(_storage_behind(value))
    if not (is_in_doubt or any(map(_may_be_absent, contents.values()))):
        return None
    return [
        (mappings.is_present(choices.narrow(held)), functools.partial(_item, value, key, held))
        for key, held in contents.items()
    ]


def _storage_behind(value: Any) -> Any:
    return access.storage_of(_viewed.get().get(id(value), value))


def order_of(value: Any) -> tf.Tensor | None:
    """The order of what `uncertain_view` gives, or None if it is in order."""
    storage = _storage_behind(value)
    keys = list(contents_of(value) if type(value) in VIEWS else mappings.snapshot(value, False))
    if key_order.is_in_doubt(storage):
        return key_order.positions(storage, keys)
    key_order.require_as_listed(storage, keys)
    return None


def _may_be_absent(value: Any) -> bool:
    return type(value) is Choice and any(
        o is MISSING for o in choices.options_of(choices.narrow(value))
    )


def sorted_view(value: Any, reverse: Any) -> Any:
    """What `sorted` gives for keys or items that may be absent: a view, in the keys' order."""
    if uncertain_view(value) is None or _kind(value) == "values":
        return None
    view = value if type(value) in VIEWS else view_of("keys", value)
    contents = contents_of(view)
    ordered = {key: contents[key] for key in sorted(contents, reverse=bool(reverse))}
    return current().made(getattr(ordered, _kind(view))())
