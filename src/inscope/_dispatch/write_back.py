"""Source that brings the program's objects to the state that the trace has them in."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tracking
from inscope._context import MISSING, Node, current
from inscope._dispatch import aliases, recovery, runtime
from inscope._dispatch.rebuild import Rebuild
from inscope._dispatch.source import SourceCode, tuple_of
from inscope._state import containers
from inscope._state.journal import keys_of
from inscope._state.slots import Content, Item, Slot, assign, sequence_base
from inscope._tracing.containers import new_keys, stacks, tensor_arrays
from inscope._tracing.core import registers, sites
from inscope._tracing.core.registers import Annex
from inscope._tracing.host import effects
from inscope._tracing.libraries import draws
from inscope._tracing.objects import attributes
from inscope._tracing.reads import access, boxes, old_items
from inscope._values import boundary, checks, choices, copying
from inscope._values.runs import ItemRun, Prefix
from inscope._values.standins import Choice, Deferred


class WriteBack:
    """Every value is computed before any is stored, since one may be read from another's slot."""

    def __init__(self, source: SourceCode) -> None:
        self.source, self.rebuild = source, Rebuild(source)
        self._values: list[str] = []
        self._stores: list[str] = []
        self._result: Any = None

    @property
    def outputs(self) -> list[Any]:
        return self.rebuild.outputs

    def returning(self, result: Any) -> list[str]:
        state: list[Node] = []
        stacks.excuse_unused()
        result = self._result = _read_now(result)
        if _is_ready(result, state):
            return self._lines(self.rebuild(result), "return {}".format)
        kept = [tuple_of(node.name for node in state)]
        if copying.identities.get():
            kept.append(self.rebuild.originals())
        convert = functools.partial(self.source.call, boundary.as_tensors)
        return self._lines(self.rebuild(result), lambda value: f"return {convert(value, *kept)}")

    def raising(self, error: BaseException) -> list[str]:
        """Raises an exception like `error`, from what appears to be the user's own line."""
        current().made(error)
        speaker = types.FunctionType(effects.code_at(sites.site_of_error(error)), {})
        throw = self.source.name_for(runtime.throw)
        return self._lines(
            self.rebuild(error), lambda e: self.source.call(speaker, throw, f"({e},)", "{}")
        )

    def handing_over(self, error: BaseException) -> list[str]:
        """Returns what `error.args` stand for, to a caller that holds the exception itself."""
        return self._lines(self.rebuild(error.args), "return {}".format)

    def _lines(self, result: str, finish: Callable[[str], str]) -> list[str]:
        current()
        check = self._check()
        for stream in draws.streams.get().values():
            used = self.rebuild(stream.used.get())
            self._stores.append(self.source.call(stream.demand.keep, stream.lease.name, used))
        self._store_state()
        if effects.recorded.get():
            recorded = self._computed(self.rebuild.entries(effects.recorded.get()))
            self._stores.append(self.source.call(effects.replay, recorded))
        result = self._computed(result) if self._stores else result
        return [*check, *self.rebuild.definitions, *self._values, *self._stores, finish(result)]

    def _store_state(self) -> None:
        trace = current()
        aliases.check(self._result)
        for slot in _in_order(trace.journal.written()):
            if (owner := access.owner_node(slot.owner)) is not None:
                self._store(slot, owner.name)
        annexes = registers.all_annexes()
        for annex in annexes:
            if (node := trace.paths.find(annex.container)) is not None:
                self._store_annex(annex, node.name)
        for slot in self.rebuild.lasting_slots:
            self._store(slot, self.source.name_for(slot.owner))
        for annex in () if trace.is_cacheable else annexes:
            # What a new layer or module holds is not made again, and so is changed in place.
            if trace.paths.find(annex.container) is None:
                self._store_annex(annex, self.source.name_for(annex.container))

    def _store_annex(self, annex: Annex, container: str) -> None:
        notes = self._computed(self.rebuild(annex.notes()))
        self._stores.append(self.source.call(annex.apply, container, notes))
        if current().paths.find(annex.container) is not None:
            self._resync(annex.container, "None")

    def _check(self) -> list[str]:
        current()
        if type(checks.first_failed.get().get()) is int:
            return []
        number = self.rebuild(checks.first_failed.get().get())
        failed = self.source.call(recovery.plan.get().after_xla_check, f"int({number})", "out")
        return [f"if {number}: return {failed}"]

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
        elif type(slot) is boxes.ArrayValue:
            self._stores.append(f"{owner}[...] = {slot.get().name}")
        elif type(slot) is boxes.Flow:
            self._stores.append(source.call(tensor_arrays.refill, owner, self.rebuild(slot.get())))
        else:
            self._store_value(slot, owner)
        self._resync(slot.owner, appended)

    def _resync(self, storage: Any, appended: str) -> None:
        source, wrapper = self.source, access.wrappers.get().get(id(storage))
        resync = containers.WRAPPERS[type(wrapper)].resync if wrapper is not None else None
        if resync is not None:
            self._stores.append(source.call(resync, self.rebuild(wrapper), appended))

    def _store_value(self, slot: Slot, owner: str) -> None:
        trace, source, raw = current(), self.source, slot.get()
        kind, key = source.name_for(type(slot)), source.name_for(slot.key)
        if new_keys.is_of_this_call(slot.key):
            key = self._computed(self.rebuild(slot.key))
        value = self._computed(self.rebuild(raw))
        if any(slot.identity in region.deleted for region in trace.journal.regions):
            self._stores.append(source.call(assign, kind, owner, key, "MISSING"))
        if type(slot.owner) is dict and raw is not MISSING and type(raw) is not Choice:
            self._stores.append(f"{owner}[{key}] = {value}")
        else:
            self._stores.append(source.call(assign, kind, owner, key, value))
        if (holder := attributes.tracked_stores.get().get(slot.identity)) is not None:
            self._stores.append(
                source.call(tracking.track_attribute, self.rebuild(holder), key, value)
            )

    def _store_content(self, slot: Content, owner: str) -> str:
        """Returns the name of the items that are appended, if the old ones all stay."""
        entries, base = slot.get(), sequence_base(slot.owner)
        kept = _count_of_kept(entries, old_items.known.get().get(id(slot.owner)))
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


def _read_now(result: Any) -> Any:
    """The result of an assignment is read in the graph, which is quicker than after it."""
    if type(result) is tuple and any(map(graphs.is_unread_variable, result)):
        return tuple(map(_read_now, result))
    return tf.convert_to_tensor(result) if graphs.is_unread_variable(result) else result


def _is_ready(value: Any, state: list[Node]) -> bool:
    """Whether a result holds nothing that must become a tensor. Lists the state that is in it."""
    value = choices.narrow(value)
    if type(value) is ItemRun:
        return not value.item.holds_numbers()
    if boundary.converts_result(value) or type(value) in (Deferred, Prefix):
        return False
    storage = containers.storage_of(value)
    if (node := current().paths.find(value)) and containers.is_container(value):
        # State is returned as itself. An argument that is only passed through is a structure.
        if node.is_argument and id(storage) not in access.write_counts.get():
            return False
        state.append(node)
        return True
    if type(value) is Choice or isinstance(storage, (list, tuple, dict)):
        held = value.options if type(value) is Choice else storage
        verdicts = [
            _is_ready(item, state) for item in (held.values() if isinstance(held, dict) else held)
        ]
        return all(verdicts)
    return True
