"""The settings of `tf.summary` are state: guarded where they are read, and written back.

A summary's tag is eager's too. A graph would add the names of its loops and branches to it, number
a scope that is entered twice, and leave out the scope of the caller.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from inscope._compat import graphs, summaries
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, current
from inscope._rewrite.operators import Scope
from inscope._state.slots import Item
from inscope._tracing.core import switch
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import access

_scopes: TraceLocal[list[tuple[object, str]]] = TraceLocal(list)
"""Each open `tf.name_scope`, with the name that it is given eagerly."""


class _JournalledState:
    def __init__(self, stock: object) -> None:
        vars(self)["stock"] = stock

    def __getattr__(self, name: str) -> Any:
        if not _is_in_region():
            return getattr(self.stock, name)
        return crossing.export_result(access.read(Item(access.attributes_of(self.stock), name)))

    def __setattr__(self, name: str, value: Any) -> None:
        if not _is_in_region():
            setattr(self.stock, name, value)
        else:
            slot = Item(access.attributes_of(self.stock), name)
            access.write(slot, current().original_of(value))


def _is_in_region() -> bool:
    return switch.is_tracing() and graphs.default_graph() is current().journal.region.graph


def _entering(stock: Callable[[Any], str]) -> Callable[[Any], str]:
    def enter(scope: Any) -> str:
        if not switch.is_tracing():
            return stock(scope)
        # Keras 2 spells out the graph's scope before its own name, where eagerly it does not.
        outer = f"{graphs.default_graph().get_name_scope()}/"
        is_spelt_out = outer != "/" and scope.name.startswith(outer) and scope.name != outer
        name = scope.name.removeprefix(outer).rstrip("/") if is_spelt_out else scope.name
        entered = stock(scope)
        _scopes.get().append((scope, name))
        return entered

    return enter


def _leaving(stock: Callable[..., bool]) -> Callable[..., bool]:
    def leave(scope: Scope | None, *error: Any) -> bool:
        if switch.is_tracing() and _scopes.get() and _scopes.get()[-1][0] is scope:
            _scopes.get().pop()
        return stock(scope, *error)

    return leave


def _naming_as_eagerly(stock: Callable[[], str]) -> Callable[[], str]:
    def current_scope() -> str:
        if not (switch.is_tracing() and summaries.is_of_summaries(sys._getframe(1).f_globals)):
            return stock()
        path = summaries.eager_scope()
        current().paths.guard("{0}() == {1}", summaries.eager_scope, path, label="the name scope")
        for _, name in _scopes.get():
            path = name if not name or name.endswith("/") else f"{path}{name}/"
        return path.rstrip("/")

    return current_scope


PATCHES = [
    Patch(*summaries.STATE, _JournalledState),
    Patch(*summaries.ENTER_SCOPE, _entering),
    Patch(*summaries.LEAVE_SCOPE, _leaving),
    Patch(*summaries.CURRENT_SCOPE, _naming_as_eagerly),
]
