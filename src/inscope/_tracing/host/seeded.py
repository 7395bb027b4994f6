"""Random generators that the call makes from a seed, and whose draws are therefore constants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from inscope._context import current
from inscope._tracing.containers import copies, pinning
from inscope._tracing.core import refusals
from inscope._tracing.host import pure
from inscope._tracing.libraries import crossing


def make(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The seed is a number, a sequence of them, or what this function made from one."""
    trace = current()
    args, kwargs = pinning.pinned(args), pinning.pinned(kwargs)
    seed = next(iter((*args, *kwargs.values())), None)
    if seed is None or not (type(seed) in (int, str, list, tuple) or _is_seeded(seed)):
        refusals.refuse_call(function)
    return trace.made(crossing.run(function, *args, **kwargs))


def _is_seeded(seed: Any) -> bool:
    return hasattr(seed, "__index__") or current().journal.is_local(seed)


def draw(method: Callable[..., Any], /, generator: Any, *args: Any, **kwargs: Any) -> Any:
    is_unseeding = method.__name__ == "seed" and all(arg is None for arg in args[:1])
    if is_unseeding or not current().journal.is_local(generator):
        refusals.refuse_call(method)
    if method.__name__ == "shuffle" and args and type(args[0]) is list:
        return crossing.call(method, generator, *args, **kwargs)
    args, kwargs = copies.host_arguments((args, kwargs))
    return pure.run_now(method, (generator, *args), kwargs)
