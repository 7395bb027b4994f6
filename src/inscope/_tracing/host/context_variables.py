"""Context variables. The call may set one, if it resets it again in the same region."""

from __future__ import annotations

import contextvars
import dataclasses
from collections.abc import Callable
from typing import Any

from inscope._context import TraceLocal, current, refuse
from inscope._state.journal import Region
from inscope._tracing.host import readings


@dataclasses.dataclass(eq=False)
class _Token:
    var: contextvars.ContextVar[Any]
    value: Any
    region: Region


_unreset: TraceLocal[list[_Token]] = TraceLocal(list)


def _get(variable: contextvars.ContextVar[Any], /, *default: Any) -> Any:
    token = _latest(variable)
    if token is not None:
        return token.value
    try:
        return readings.read(contextvars.ContextVar.get, variable)
    except LookupError:
        if not default:
            raise
    return default[0]


def _latest(variable: contextvars.ContextVar[Any]) -> _Token | None:
    return next((token for token in reversed(_unreset.get()) if token.var is variable), None)


def _set(variable: contextvars.ContextVar[Any], value: Any, /) -> _Token:
    _unreset.get().append(_Token(variable, value, current().journal.region))
    return _unreset.get()[-1]


def _reset(variable: contextvars.ContextVar[Any], token: Any, /) -> None:
    latest = _latest(variable)
    if latest is None or token is not latest or latest.region is not current().journal.region:
        refuse("unknown-call", f"`{variable.name}` is reset out of turn, or in another branch.")
    _unreset.get().remove(latest)


def check_reset() -> None:
    for token in _unreset.get():
        refuse("unknown-call", f"The context variable `{token.var.name}` is set and not reset.")


METHODS: dict[str, Callable[..., Any]] = {"get": _get, "set": _set, "reset": _reset}
