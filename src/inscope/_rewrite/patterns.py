"""What lowered `match` statements call. These are plain functions, fit to be rewritten too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)
_MISSING = object()


def is_sequence(subject: Any) -> bool:
    return isinstance(subject, Sequence) and not isinstance(subject, (str, bytes, bytearray))


def is_mapping(subject: Any) -> bool:
    return isinstance(subject, Mapping)


def items_between(subject: Any, before: int, after: int) -> list[Any]:
    """What `*rest` captures in a sequence pattern."""
    return list(subject)[before : len(subject) - after]


def other_items(subject: Any, keys: tuple[Any, ...]) -> dict[Any, Any]:
    """What `**rest` captures in a mapping pattern."""
    rest = dict(subject)
    for key in keys:
        del rest[key]
    return rest


def class_attributes(
    subject: Any, cls: Any, positional: int, keywords: tuple[str, ...]
) -> tuple[Any, ...] | None:
    """The values that the parts of a class pattern are matched with, or None if it fails."""
    if not isinstance(cls, type):
        raise TypeError("called match pattern must be a class")
    if not isinstance(subject, cls):
        return None
    values: tuple[Any, ...] = ()
    seen: tuple[str | None, ...] = ()
    for name in _positional_names(cls, positional) + keywords:
        if name in seen:
            raise TypeError(f"{cls.__name__}() got multiple sub-patterns for attribute {name!r}")
        value = subject if name is None else getattr(subject, name, _MISSING)
        if value is _MISSING:
            return None
        values, seen = (*values, value), (*seen, name)
    return values


def _positional_names(cls: type, count: int) -> tuple[str | None, ...]:
    """None stands for the subject itself, as in `case int(n)`."""
    if not count:
        return ()
    default = (None,) if issubclass(cls, _MATCH_THEMSELVES) else ()
    names = getattr(cls, "__match_args__", default)
    if type(names) is not tuple:
        kind = type(names).__name__
        raise TypeError(f"{cls.__name__}.__match_args__ must be a tuple (got {kind})")
    if count > len(names):
        allowed = f"{len(names)} positional sub-pattern{'' if len(names) == 1 else 's'}"
        raise TypeError(f"{cls.__name__}() accepts {allowed} ({count} given)")
    for name in names[:count]:
        if names is not default and not isinstance(name, str):
            raise TypeError(f"__match_args__ elements must be strings (got {type(name).__name__})")
    return names[:count]
