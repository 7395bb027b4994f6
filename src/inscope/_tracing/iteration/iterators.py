"""Advancing an iterator, whose position is in no journal."""

from __future__ import annotations

import inspect
import itertools
import types
from collections.abc import Callable, Iterator
from typing import Any

from inscope._context import MISSING, current, refuse
from inscope._effects import exceptions
from inscope._state import handlers, origins
from inscope._state.handlers import Handler
from inscope._tracing.core import handling, ops, prelude, refusals, switch
from inscope._tracing.host import effects
from inscope._tracing.iteration import batches, generators, iterables, sources
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import access
from inscope._values import copying


def is_native(value: Any) -> bool:
    return type(origins.lookup(type(value), "__next__")) is types.WrapperDescriptorType


def until(end: type[Exception], produce: Callable[[int], Any]) -> Iterator[Any]:
    for index in itertools.count():
        try:
            with handlers.handling(Handler(lambda: end, False)):
                item = produce(index)
        except end:
            return
        yield item


def check_advance(iterator: Any) -> None:
    """An iterator's position is in no journal, so only the region that made it may move it."""
    trace = current()
    frame = getattr(iterator, "gi_frame", None)
    if frame and origins.module_origin(frame.f_globals.get("__name__")) is origins.Origin.LIBRARY:
        return
    if id(iterator) in copying.frozen.get():
        refuse("outside-iterator", "This iterator is used after a loop that a tensor may have cut.")
    if frame and not trace.journal.birth(iterator) and _is_fresh_generator(iterator):
        trace.made(iterator)
    if not trace.journal.birth(iterator):
        refuse("outside-iterator", "This iterator is older than the call.")
    if not trace.journal.is_local(iterator):
        refuse("outside-iterator", "This iterator is advanced in a tensor loop or branch.")


def _is_fresh_generator(iterator: Any) -> bool:
    """A generator with rewritten code and no path to it comes from a call in this trace."""
    trace = current()
    is_pinned = trace.paths.find(iterator) is not None
    is_new = inspect.getgeneratorstate(iterator) == inspect.GEN_CREATED
    return is_new and not is_pinned and switch.is_rewritten(iterator.gi_code)


def spoil(iterator: Any) -> None:
    current().keep_alive.append(iterator)
    copying.frozen.get().add(id(iterator))


def advance(iterator: Any, default: Any = MISSING) -> Any:
    """The built-in `next`."""
    if iterables.is_one_of(iterables.STREAMS, iterator):
        if (element := batches.by_entry(iterator)) is not MISSING:
            return element
        if default is not MISSING:
            return sources.Stream(iterator).step(
                0, sources.Body(lambda item: item, lambda: default)
            )
        if handlers.would_catch(StopIteration):
            refuse("caught-at-run-time", "Only the graph can tell when this iterator ends.")
        return _next_element(iterator)
    if generators.must_drive(iterator):
        return ops.call(prelude.first, iterator, () if default is MISSING else (default,))
    if type(iterator) is sources.Cursor or is_native(iterator):
        check_advance(iterator)
        return refusals.as_python(next, iterator, *(() if default is MISSING else (default,)))
    method = ops.special(iterator, "__next__")
    if method is None:
        raise TypeError(f"{type(iterator).__name__!r} object is not an iterator")
    if default is MISSING:
        return ops.call(method)
    return next(until(StopIteration, lambda _: ops.call(method)), default)


def _next_element(iterator: Any) -> Any:
    """A failing op would lose the call's Python effects so far, and a `raise` keeps them."""
    trace = current()
    handling.takes_next.set(True)
    has_effects = any(access.owner_node(slot.owner) for slot in trace.journal.written())
    if trace.is_guest or not (has_effects or effects.recorded.get()) or handlers.has_clean_up():
        return crossing.call(next, iterator)

    def stop() -> None:
        ops.call(prelude.throw, exceptions.end_of_data())

    return sources.Stream(iterator).step(0, sources.Body(lambda item: item, stop))


def resume(method: Callable[..., Any], iterator: Any, *args: Any) -> Any:
    check_advance(iterator)
    return refusals.as_python(method, iterator, *args)
