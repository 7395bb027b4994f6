"""Which ops may fail where a `try` or a `with` of the program's would see it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current, thread
from inscope._effects import ordering
from inscope._effects.traits import Trait
from inscope._state import handlers
from inscope._tracing.core import refusals, sites
from inscope._values import checks, parts
from inscope.errors import Site

takes_next: TraceLocal[bool] = TraceLocal(bool)
"""Whether the program calls `next` on a dataset's iterator."""
recovery_site: TraceLocal[Site | None] = TraceLocal(lambda: None)
"""The last place whose handler must run if an op fails."""


@contextlib.contextmanager
def trying(caught: Callable[[], Any] | None, has_finally: bool, recovers: bool) -> Iterator[None]:
    """Surrounds the block of a `try`. `recovers` is whether a handler may end without raising."""
    classes = list(parts.leaves_of(caught())) if caught else []
    ended = starting(classes, has_finally, recovers)
    try:
        with handlers.handling(handlers.Handler(caught, has_finally)):
            yield
    except Exception as error:
        refusals.refuse_if_internal(error)
        raise
    ended()


def starting(classes: Sequence[type], cleans_up: bool, recovers: bool = True) -> Callable[[], None]:
    """For a block that catches `classes`. Gives the function to call at its end."""
    trait, graph = _trait_for(classes, recovers), graphs.default_graph()
    first, site = graphs.op_count(graph), current().site() if trait is Trait.IS_RECOVERED else None
    trait |= Trait.IS_CLEANED_UP if cleans_up else Trait.NONE

    def ended() -> None:
        if trait and thread.trace is not None:
            ordering.note(graphs.ops_since(graph, first), trait)
            recovery_site.set(site or recovery_site.get())

    return ended


def _trait_for(classes: Sequence[type], recovers: bool) -> Trait:
    """A handler that always raises is worth saving variables for only if it is meant for an op."""
    if any(issubclass(cls, tf.errors.OpError) for cls in classes):
        return Trait.IS_RECOVERED if recovers else Trait.IS_HANDLED
    is_broad = any(issubclass(Exception, cls) for cls in classes)
    return Trait.IS_HANDLED if is_broad and recovers else Trait.NONE


def raise_eagerly(error: Exception) -> None:
    """Fails the graph, so that an eager call takes `error` through each `finally` and `with`."""
    failure = checks.require(tf.constant(False), f"This raises {type(error).__name__}.")
    ordering.note(failure, Trait.IS_RECOVERED)
    recovery_site.set(sites.site_of_error(error))
