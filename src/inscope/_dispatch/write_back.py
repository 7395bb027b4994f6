"""Source that brings the program's objects to the state that the trace has them in."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tracking
from inscope._context import MISSING, current
from inscope._dispatch import runtime
from inscope._dispatch.rebuild import Rebuild
from inscope._dispatch.source import Source
from inscope._state import containers
from inscope._state.journal import keys_of
from inscope._state.slots import Content, Item, Slot, assign, sequence_base
from inscope._tracing import arrays, effects, exits, lifting, tensor_arrays
from inscope._values import choices, forms, parts, scalars
from inscope._values.runs import Prefix, Run
from inscope._values.standins import Choice, Deferred, Host


class WriteBack:
    """Every value is computed before any is stored, since one may be read from another's slot."""

    def __init__(self, source: Source) -> None:
        self.source, self.rebuild = source, Rebuild(source)
        self._values: list[str] = []
        self._stores: list[str] = []

    @property
    def outputs(self) -> list[Any]:
        return self.rebuild.outputs

    def returning(self, result: Any) -> list[str]:
        expression = self.rebuild(result)
        if not _is_ready(result):
            expression = self.source.call(runtime.as_tensors, expression)
        return self._lines(expression, "return {}".format)

    def raising(self, error: BaseException) -> list[str]:
        """Raises an exception like `error`, from what appears to be the user's own line."""
        current().made(error)
        speaker = types.FunctionType(effects.code_at(exits.site_of_error(error)), {})
        throw = self.source.name_for(runtime.throw)
        return self._lines(
            self.rebuild(error), lambda e: self.source.call(speaker, throw, f"({e},)", "{}")
        )

    def handing_over(self, error: BaseException) -> list[str]:
        """Returns what `error.args` stand for, to a caller that holds the exception itself."""
        return self._lines(self.rebuild(error.args), "return {}".format)

    def _lines(self, result: str, finish: Callable[[str], str]) -> list[str]:
        trace = current()
        check = self._check()
        for slot in _in_order(trace.journal.written()):
            if (owner := lifting.owner_node(slot.owner)) is not None:
                self._store(slot, owner.name)
        for container, key, value in trace.pending_stores.values():
            owner = trace.paths.find(container).name
            self._stores.append(f"{owner}[{key.node.name}] = {self._computed(self.rebuild(value))}")
        if trace.effects:
            recorded = self._computed(self.rebuild.entries(trace.effects))
            self._stores.append(self.source.call(effects.replay, recorded))
        for slot in self.rebuild.lasting_slots:
            self._store(slot, self.source.name_for(slot.owner))
        result = self._computed(result) if self._stores else result
        return [*check, *self.rebuild.definitions, *self._values, *self._stores, finish(result)]

    def _check(self) -> list[str]:
        trace = current()
        if type(trace.failed_check.get()) is int:
            return []
        number = self.rebuild(trace.failed_check.get())
        fail = self.source.call(runtime.fail_check, self.source.name_for(trace.checks), number)
        return [f"if {number}: {fail}"]

    def _computed(self, expression: str) -> str:
        if expression.isidentifier() or (
            expression.startswith("out[") and expression[4:-1].isdigit()
        ):
            return expression
        name = self.source.fresh("value")
        self._values.append(f"{name} = {expression}")
        return name

    def _store(self, slot: Slot, owner: str) -> None:
        source, appended = self.source, "None"
        if type(slot) is Content:
            appended = self._store_content(slot, owner)
        elif type(slot) is arrays.Value:
            self._stores.append(f"{owner}[...] = {slot.get().name}")
        elif type(slot) is tensor_arrays.Flow:
            self._stores.append(source.call(tensor_arrays.refill, owner, self.rebuild(slot.get())))
        else:
            self._store_value(slot, owner)
        wrapper = current().wrappers.get(id(slot.owner))
        resync = containers.WRAPPERS[type(wrapper)].resync if wrapper is not None else None
        if resync is not None:
            self._stores.append(source.call(resync, self.rebuild(wrapper), appended))

    def _store_value(self, slot: Slot, owner: str) -> None:
        trace, source, raw = current(), self.source, slot.get()
        kind, key = source.name_for(type(slot)), source.name_for(slot.key)
        value = self._computed(self.rebuild(raw))
        if any(slot.identity in region.deleted for region in trace.journal.regions):
            self._stores.append(source.call(assign, kind, owner, key, "MISSING"))
        if type(slot.owner) is dict and raw is not MISSING and type(raw) is not Choice:
            self._stores.append(f"{owner}[{key}] = {value}")
        else:
            self._stores.append(source.call(assign, kind, owner, key, value))
        if (holder := trace.tracked_stores.get(slot.identity)) is not None:
            self._stores.append(
                source.call(tracking.track_attribute, self.rebuild(holder), key, value)
            )

    def _store_content(self, slot: Content, owner: str) -> str:
        """Returns the name of the items that are appended, if the old ones all stay."""
        entries, base = slot.get(), sequence_base(slot.owner)
        kept = _count_of_kept(entries, current().old_items.get(id(slot.owner)))
        items = self._computed(self.rebuild.entries(entries[kept:]))
        if kept:
            self._stores.append(
                self.source.call(base.update if base is set else base.extend, owner, items)
            )
        elif type(slot.owner) is list:
            self._stores.append(f"{owner}[:] = {items}")
        else:
            self._stores.append(
                self.source.call(assign, self.source.name_for(Content), owner, "None", items)
            )
        return items if kept else "None"


def _count_of_kept(entries: Any, old: Any) -> int:
    """How many of the first entries stand for all the old items, unchanged."""
    if old is None or not entries:
        return 0
    if type(entries[0]) is Prefix and entries[0].source is old and entries[0].kept is None:
        return 1
    read = old.entries or ()
    return len(read) if len(entries) >= len(read) and all(map(operator.is_, entries, read)) else 0


def _in_order(slots: list[Slot]) -> list[Slot]:
    """Where keys were deleted, a dict's stores follow its final order rather than their own."""
    moved = {key for region in current().journal.regions for key in region.orders}
    owners = {id(slot.owner): slot.owner for slot in slots if id(slot.owner) in moved}
    places = {(i, key): n for i, owner in owners.items() for n, key in enumerate(keys_of(owner))}
    return sorted(
        slots, key=lambda s: places.get((id(s.owner), s.key), -1) if type(s) is Item else -1
    )


def _is_ready(value: Any) -> bool:
    """Whether a result holds nothing that must become a tensor."""
    value = choices.narrow(value)
    if type(value) is Choice:
        return all(map(_is_ready, value.options.values()))
    if type(value) is Run:
        return type(value.item) in (forms.Tensor, forms.Composite)
    if scalars.kind_of(value) or type(value) in (int, Host, Deferred, Prefix, np.ndarray):
        return False
    if (node := current().paths.find(value)) and containers.is_container(value):
        # State is returned as itself. An argument that is only passed through is a structure.
        return not node.is_argument or id(value) in current().write_counts
    if isinstance(value, (list, tuple, dict)):
        return all(map(_is_ready, dict.values(value) if isinstance(value, dict) else value))
    return isinstance(value, tf.Tensor) or not parts.is_dense(value)
