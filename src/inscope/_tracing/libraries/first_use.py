"""A trace that builds an optimizer, a loss or metrics can serve later calls too.

Keras builds those when it first uses them, and then goes on as it does in any later step. So the
graph is a later step's, unless something had looked before at what the build changed.
"""

from __future__ import annotations

import dis
import types
from collections.abc import Collection, Iterable
from typing import Any

import tensorflow as tf

from inscope._context import MISSING, current
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._state.slots import Content, Item
from inscope._tracing.libraries import changes
from inscope._tracing.reads import access


def is_started_by(frame: types.FrameType, first_users: Collection[types.CodeType]) -> bool:
    """Whether one of `first_users` calls the library's own build, on every path of the call."""
    trace, caller = current(), frame.f_back
    is_librarys = origins.module_origin(frame.f_globals.get("__name__")) is Origin.LIBRARY
    is_certain = trace.journal.region.graph is trace.graph and not tf.distribute.has_strategy()
    return is_librarys and is_certain and caller is not None and caller.f_code in first_users


class Build:
    """Made as a build starts, and asked when it has ended."""

    def __init__(self, frame: types.FrameType, owner: Any) -> None:
        self._frame, self._namespace = frame, vars(owner)
        self._before = dict(self._namespace)
        self._snapshot = changes.Snapshot(self._namespace, self._before)

    def went_unseen(self, named: Collection[str], adopted: Iterable[Any]) -> bool:
        """`named` has the attributes that the object's other methods may have read so far."""
        if not self._has_returned() or any(isinstance(o, tf.train.Checkpoint) for o in adopted):
            return False  # A checkpoint finds variables without running a method of Keras's.
        changed = self._snapshot.changed_names()
        return not any(name in named or self._has_program_used(name) for name in changed)

    def _has_returned(self) -> bool:
        return dis.opname[self._frame.f_code.co_code[self._frame.f_lasti]].startswith("RETURN")

    def _has_program_used(self, name: str) -> bool:
        held, slots = self._before.get(name, MISSING), [Item(self._namespace, name).identity]
        if containers.is_container(held):
            slots.append(Content(containers.storage_of(held)).identity)
        return any(s in access.read_sites.get() or s in access.write_sites.get() for s in slots)
