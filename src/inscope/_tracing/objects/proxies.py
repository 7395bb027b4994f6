"""Objects in C that pass each use on to another: weak proxies, and `wrapt`'s function wrappers."""

from __future__ import annotations

import weakref
from typing import Any

import wrapt

from inscope._context import current
from inscope._tracing.core import refusals
from inscope._tracing.reads import lifting

WRAPPERS = (wrapt.FunctionWrapper, wrapt.BoundFunctionWrapper)


def is_weak(value: object) -> bool:
    return type(value) in weakref.ProxyTypes


def target_of(proxy: Any) -> Any:
    paths = current().paths
    node = paths.find(proxy)
    if node is None:
        return refusals.as_python(_target, proxy)
    return lifting.lift(paths.call(_target, node, label=node.label))


def _target(proxy: Any) -> Any:
    # A weak proxy shows its object only as the receiver of a method.
    return proxy.__dir__.__self__ if is_weak(proxy) else proxy.__wrapped__


def activate(wrapper: Any) -> None:
    """A wrapper hands its arguments, unread, to the decorator's function, which runs rewritten."""
    trace = current()
    trace.paths.pin_identity(wrapper)
    for function in (wrapper._self_wrapper, wrapper._self_enabled):
        trace.library.swaps.activate(function, even_its_class=False)
