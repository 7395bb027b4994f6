"""The `try` and `with` statements that enclose the code that is being traced."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from inscope._context import TraceLocal

enclosing: TraceLocal[list[Handler]] = TraceLocal(list)


@dataclasses.dataclass(eq=False)
class Handler:
    """An enclosing `try` or `with`, which would see an exception."""

    caught: Callable[[], Any] | None
    always_runs: bool


@contextlib.contextmanager
def handling(handler: Handler) -> Iterator[None]:
    enclosing.get().append(handler)
    try:
        yield
    finally:
        enclosing.get().remove(handler)


def has_clean_up() -> bool:
    return any(handler.always_runs for handler in enclosing.get())


def would_catch(error: type[BaseException]) -> bool:
    return any(h.caught and issubclass(error, h.caught()) for h in enclosing.get())
