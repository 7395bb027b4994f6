"""Tracing inside a graph that is not ours: export, `get_concrete_function`, `Dataset.map`.

TensorFlow builds the graph as ever, and hands the user's function to AutoGraph, where we take
over. No entry will write state back, so state that is read and written is refused, and the whole
function is then traced again as plain TensorFlow would.
"""

from __future__ import annotations

import contextlib
import contextvars
import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import functions, graphs
from inscope._compat.patches import Patch
from inscope._context import MISSING, Abort, current, refuse, thread
from inscope._dispatch import caller
from inscope._effects import ordering
from inscope._state.slots import Content, Entries, Slot
from inscope._tracing import session
from inscope._tracing.calls import nested, outlining
from inscope._tracing.containers import sequences
from inscope._tracing.core import ops, switch
from inscope._tracing.core.retries import Restart
from inscope._tracing.core.trace import Memory, Trace
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import access
from inscope._values import parts
from inscope._values.runs import Prefix
from inscope.errors import CompileError, FallbackWarning


@dataclasses.dataclass
class _Hosting:
    """The `tf.function` that TensorFlow is tracing on this thread."""

    function: Any
    memory: Memory = dataclasses.field(default_factory=lambda: Memory(exact=True))
    refusal: CompileError | None = None


class Declined(BaseException):
    """Carries a refusal out through TensorFlow, to a caller that can do without the graph."""

    def __init__(self, error: CompileError) -> None:
        self.error = error


_may_decline = contextvars.ContextVar("may_decline", default=False)


@contextlib.contextmanager
def declining() -> Iterator[None]:
    """Within this, a refused function raises `Declined`."""
    token = _may_decline.set(True)
    try:
        yield
    finally:
        _may_decline.reset(token)


def hosted(function: Any, trace_as_stock: Callable[[], Any]) -> Any:
    """Lets TensorFlow trace `function`, with the user's code in it traced by us."""
    if thread.trace is not None:
        return trace_as_stock()
    host = _Hosting(function)
    host.memory.keeps_calls = not functions.is_of_dataset(function)
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, thread, "host", thread.host)
        stack.enter_context(PATCH)
        thread.host = host
        while host.refusal is None:
            with contextlib.suppress(Restart, Abort):
                return trace_as_stock()
            functions.forget_first_trace(function)
        if _may_decline.get():
            raise Declined(host.refusal)
        if caller.is_strict(function) and not functions.is_of_dataset(function):
            raise copy.copy(host.refusal)
        message = f"{host.refusal}\nIt is traced as plain TensorFlow would trace it."
        caller.warn(FallbackWarning(message), host.refusal.site)
        return trace_as_stock()


def converted_call(stock: Callable[..., Any]) -> Callable[..., Any]:
    def hook(
        function: Any, args: Sequence[Any], kwargs: dict[str, Any], *rest: Any, **options: Any
    ) -> Any:
        if switch.is_tracing():
            return _call(function, args, kwargs)
        host = thread.host
        if (
            host is None
            or host.refusal is not None
            or thread.trace is not None
            or not _is_guest(function)
        ):
            return stock(function, args, kwargs, *rest, **options)
        return _trace(host, function, args, kwargs)

    return hook


PATCH = Patch(*functions.CONVERTED_CALL, converted_call)
session.PATCHES.append(PATCH)


def _is_guest(function: Any) -> bool:
    if not tf.inside_function() or "scratch_graph" in getattr(graphs.default_graph(), "name", ""):
        return False
    function, args = functions.call_of(function, ())
    return not functions.is_compiled(function) and nested.is_managed(function, *args)


def _call(function: Any, args: Sequence[Any], kwargs: dict[str, Any], host: Any = None) -> Any:
    function, args = functions.call_of(function, args)
    args = [crossing.absorb(arg) for arg in args]
    kwargs = {name: crossing.absorb(value) for name, value in (kwargs or {}).items()}
    if host is not None:
        return crossing.export(nested.enter(host, function, *args, **kwargs))
    return crossing.export_result(ops.call(function, *args, **kwargs))


def _trace(host: _Hosting, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name, site = caller.describe(functions.call_of(function, ())[0])
    trace = Trace(name, host.memory, site, is_guest=True)
    try:
        with session.recording(trace, graphs.default_graph()):
            result = session.run_program(lambda: _call(function, args, kwargs, host.function))
            lasting = _settle_writes()
            leaves = tf.nest.flatten(result, expand_composites=True)
            ordering.order_foreign(trace.graph, filter(parts.is_symbolic, leaves))
    except (Abort, Exception):
        if outlining.is_used.of(trace):
            # A call hides from its caller the values of the constants that it returns.
            host.memory.keeps_calls = False
            raise Restart from None
        host.refusal = trace.refusal
        raise
    host.memory.keeps_calls = not functions.is_of_dataset(host.function)
    caller.note_inner_calls(trace)
    for slot, value in lasting:
        slot.set(value)
    return result


def _settle_writes() -> list[tuple[Slot, Any]]:
    """Refuses state that is read and written. Returns the writes of a lazy build, which last."""
    trace = current()
    written = [slot for slot in trace.journal.written() if access.owner_node(slot.owner)]
    is_build = any(map(_holds_variables, written))
    lasting = [slot for slot in written if is_build and _belongs_to_build(slot)]
    for slot in written:
        is_read = slot.identity in access.read_sites.get()
        if is_read and slot not in lasting and not _is_restored(slot):
            label, site = access.write_sites.get().get(slot.identity, ("state", None))
            if not trace.library.is_scratch(slot):
                refuse("foreign-graph", f"`{label}` is read and written.", site)
    return [(slot, _as_stored(slot)) for slot in lasting]


def _as_stored(slot: Slot) -> Any:
    return Entries(sequences.opened(slot.owner)) if type(slot) is Content else slot.get()


def _holds_variables(slot: Slot) -> bool:
    value = _as_stored(slot) if parts.holds_trackables(slot.get()) else None
    return value is not None and not parts.holds_graph_values(value)


def _belongs_to_build(slot: Slot) -> bool:
    """A flag that the build has tested does, and a counter that each call advances does not."""
    if _holds_variables(slot):
        return True
    before = current().journal.original(slot)
    is_unset = before is None or before is False or before is MISSING
    is_state = slot.identity in access.read_sites.get() and not is_unset
    stored = slot.get()
    added = [e for e in stored if type(e) is not Prefix] if type(stored) is Entries else stored
    return not (is_state or parts.holds_graph_values(added))


def _is_restored(slot: Any) -> bool:
    return bool(slot.get() is current().journal.original(slot))
