"""What one trace knows of library objects: those whose settings it read, and whose hooks it ran."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import threading
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, host_state, keras2, tensors, tracking
from inscope._context import MISSING, current, refuse
from inscope._effects import undo
from inscope._state import containers, origins, settings
from inscope._state.origins import Origin
from inscope._state.slots import Item, Slot
from inscope._tracing.libraries import changes, code_swaps, first_use, inner_values
from inscope._tracing.reads import access, lifting, old_items
from inscope._tracing.regions import loops
from inscope._values import parts
from inscope._values.standins import HostValue, pin

Scope = Callable[[], contextlib.AbstractContextManager[Any]]


@dataclasses.dataclass
class Extension:
    """What a library needs beyond the general mechanism."""

    opened: frozenset[Any] = frozenset()
    """Its functions that keep tensors on objects, and so are traced like the user's."""
    patches: tuple[Any, ...] = ()
    first_users: tuple[Any, ...] = ()
    """Its methods that give the same whether their object is built or not, and may build it."""
    bookkeeping: frozenset[str] = frozenset()
    """Attributes that change without changing any result."""
    fixed: tuple[type, ...] = ()
    """Its classes whose instances do not change once they are made."""
    scratch: frozenset[str] = frozenset()
    """Attributes that the library sets afresh on each call."""
    traced: frozenset[str] = frozenset()
    """Attributes whose items it reads and writes only in functions that are traced."""
    ambient: Callable[[], Any] | None = None
    """Gives the thread's settings that results depend on."""
    scope: Callable[[], Scope] | None = None
    """Gives what of those a function must be traced under again, when it is saved."""
    wrap: Callable[[Any, Any], Any] | None = None
    """`wrap(owner, container)` is what the library stores in place of a container, or None."""


EXTENSIONS: list[Callable[[], list[Extension]]] = []
"""Each gives the extensions for the libraries that have been imported."""


@dataclasses.dataclass
class _Adopted:
    owner: Any
    before: dict[str, Any]
    contents: dict[str, list[Any]]
    snapshot: changes.Snapshot | None
    """None for an object that the call has made."""
    mentioned: set[int] = dataclasses.field(default_factory=set)
    """The code that ran as its methods."""


class LibraryObjects:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._thread = threading.current_thread()
        self._adopted: dict[int, _Adopted] = {}
        self._by_namespace: dict[int, _Adopted] = {}
        self._holders: dict[int, tuple[Any, str]] = {}
        self._codes: dict[int, types.CodeType] = {}
        self._wrapped: dict[tuple[int, str | None, int], Any] = {}
        self.kept_wrappers: set[int] = set()
        """The wrappers that stand for a new one on each trip of a loop."""
        self._installed: list[Extension] = []
        self._ambient = [(e.ambient, e.ambient()) for e in self.extensions() if e.ambient]
        self.registers: dict[Any, Any] = {}
        """State that an extension carries for the length of the call."""
        self.unsteady: set[str] = set()
        """The attributes that library code has changed."""
        self.has_built = False
        """Whether one of them has been built, and the trace may be cacheable all the same."""
        self.swaps = code_swaps.Swaps()
        stack.callback(self.swaps.restore)

    @staticmethod
    def extensions() -> list[Extension]:
        return [extension for find in EXTENSIONS for extension in find()]

    def is_opened(self, function: Callable[..., Any]) -> bool:
        if origins.module_of(function).partition(".")[0] not in origins.KERAS_PACKAGES:
            return False
        self.install()
        return any(function in extension.opened for extension in self._installed)

    def install(self) -> None:
        """Applies the patches for the libraries that have been imported."""
        for extension in self.extensions():
            if not any(extension is other for other in self._installed):
                self._installed.append(extension)
                for patch in extension.patches:
                    self._stack.enter_context(patch)
                for function in extension.opened:
                    self.swaps.prepare(function)

    @property
    def has_run(self) -> bool:
        return bool(self._codes)

    def is_scratch(self, slot: Slot) -> bool:
        name = access.label_of(slot).rpartition(".")[2]
        return any(name in extension.scratch for extension in self._installed)

    def is_traced(self, slot: Slot) -> bool:
        name = access.label_of(slot).rpartition(".")[2]
        return any(name in extension.traced for extension in self._installed)

    def is_replica_local(self, owner: Any) -> bool:
        return (
            issubclass(type(owner), threading.local)
            and threading.current_thread() is not self._thread
        )

    def wrap_for(self, owner: Any, name: str | None, value: Any) -> Any:
        """A container as `owner` would store it, as the attribute `name` or else as an item."""
        for extension in self.extensions():
            if extension.wrap and (wrapped := extension.wrap(owner, value)) is not None:
                return wrapped
        if type(value) in containers.WRAPPERS or not tracking.tracks_attributes(owner):
            return value
        # Every store makes a wrapper, but a loop settles only if its trips store the same one.
        place = id(owner), name, id(value)
        if loops.enclosing.get() and place in self._wrapped:
            self.kept_wrappers.add(id(self._wrapped[place]))
        else:
            self._wrapped[place] = tracking.wrap(value)
        wrapped = self._wrapped[place]
        if wrapped is not value:
            current().journal.mark_born(wrapped, graphs.default_graph())
            access.storage_of(wrapped)
        return wrapped

    def receive(self, value: Any) -> None:
        """`value` is handed to a library."""
        if origins.origin_of(value) is Origin.USER or type(value) is types.FunctionType:
            self.swaps.activate(value)
        if _is_plain_module(value):
            self._adopt_module(value)

    def meet(self, code: types.CodeType, owner: Any) -> None:
        """A library function starts, perhaps as a method of `owner`."""
        if id(code) not in self._codes:
            self._codes[id(code)] = code
            self.install()
        adopted = self._adopted.get(id(owner)) or (owner is not None and self._adopt(owner))
        if adopted:
            adopted.mentioned.add(id(code))

    def build_started_by(self, frame: types.FrameType, owner: Any) -> Callable[[], None] | None:
        """If `frame` makes a Keras object's weights, once and not per call: what ends that."""
        trace, owner = current(), frame.f_locals.get("obj", owner) if owner is None else owner
        if not origins.packages_of(type(owner)) & origins.KERAS_PACKAGES:
            return None
        if keras2.has_nothing_to_build(owner, frame.f_code.co_name):
            return None
        if trace.journal.birth(owner):
            return lambda: None
        was_cacheable, trace.is_cacheable = trace.is_cacheable, False
        undo.log.get().save(owner)
        undo.log.get().set_ups += 1
        adopted = self._adopted.get(id(owner))
        if not (was_cacheable and adopted and first_use.is_started_by(frame, self._first_users())):
            return lambda: None
        assert adopted.snapshot is not None
        if adopted.snapshot.changed_names():
            return lambda: None
        return functools.partial(self._end_first_use, adopted, frame, first_use.Build(frame, owner))

    def _first_users(self) -> set[types.CodeType]:
        return {inspect.unwrap(m).__code__ for each in self._installed for m in each.first_users}

    def _end_first_use(
        self, adopted: _Adopted, frame: types.FrameType, build: first_use.Build
    ) -> None:
        """Takes the object as it is now for the one that the call began with."""
        earlier = {self._codes[key] for key in adopted.mentioned} - self._first_users()
        named = frozenset[str]().union(*map(_names_in, earlier))
        if build.went_unseen(named, (each.owner for each in self._adopted.values())):
            del self._adopted[id(adopted.owner)]
            self.meet(frame.f_code, adopted.owner)
            self._adopted[id(adopted.owner)].mentioned |= adopted.mentioned
            current().is_cacheable = self.has_built = True

    def _adopt(self, owner: Any) -> _Adopted | None:
        trace, cls = current(), type(owner)
        if not (cls.__dictoffset__ and cls.__weakrefoffset__) or containers.is_container(owner):
            return None
        if issubclass(cls, (type, threading.local)) or tensors.is_composite(owner):
            return None
        if host_state.is_cache(cls):
            return None
        namespace = object.__getattribute__(owner, "__dict__")
        self.swaps.activate(cls)
        undo.log.get().save(owner)
        before = dict(namespace)
        for slot in trace.journal.written() if id(namespace) in access.write_counts.get() else ():
            if slot.owner is namespace:
                before[slot.key] = trace.journal.original(slot)
        snapshot = None if trace.journal.birth(owner) else changes.Snapshot(namespace, before)
        adopted = self._adopted[id(owner)] = _Adopted(owner, before, {}, snapshot)
        for name, value in list(before.items()):
            if type(value) is not bool and value is not None:
                self._note_attribute(adopted, name, value)
        self._by_namespace[id(namespace)] = adopted
        return adopted

    def _note_attribute(self, adopted: _Adopted, name: str, value: Any) -> None:
        trace = current()
        if trace.journal.birth(adopted.owner):
            self.swaps.activate(value, even_its_class=False)
        elif type(value) is float:
            self._stand_in_if_changing(adopted, name, value)
        elif containers.is_container(value):
            self._holders[id(value)] = (adopted.owner, name)
            adopted.contents[name] = settings.content_of(value)
        elif callable(value):
            self.swaps.activate(value)

    def _stand_in_if_changing(self, adopted: _Adopted, name: str, value: float) -> None:
        """A rate that a callback keeps changing is fed to the graph, like the user's own."""
        trace, namespace = current(), vars(adopted.owner)
        key = ("setting", id(adopted.owner), name)
        if trace.memory.exact or not trace.memory.history.varies(key, value, 3):
            return
        if namespace.get(name) is not value:
            return
        node = access.node_for(Item(access.attributes_of(adopted.owner), name))
        lifting.guard_type(node)
        namespace[name], trace.is_approximate = HostValue(node), True
        del adopted.before[name]
        self._stack.callback(_put_back, namespace, name, value)

    def _adopt_module(self, module: Any) -> None:
        """`tf.Module` finds its variables by looking through all that it holds."""
        if id(module) in self._adopted or self._adopt(module) is None:
            return
        current().paths.pin_identity(module)
        for leaf in parts.leaves_of([v for v in vars(module).values() if not _is_data(v)]):
            if _is_plain_module(leaf):
                self._adopt_module(leaf)

    def slot_holding(self, container: Any) -> Callable[[], Slot] | None:
        holder = self._holders.get(id(container))
        if holder is None or vars(holder[0]).get(holder[1]) is not container:
            return None
        return lambda: Item(access.attributes_of(holder[0]), holder[1])

    def has_changed(self, slot: Slot, raw: Any) -> bool:
        """Whether a library has written the slot since the trace began."""
        adopted = self._by_namespace.get(id(slot.owner))
        return adopted is not None and adopted.before.get(slot.key, MISSING) is not raw

    def has_grown(self, old: Any) -> bool:
        grown = old.base.__len__(old.node.example) != len(old.items)
        current().is_cacheable &= not grown
        return bool(grown)

    def journal_tensors(self) -> None:
        """Takes over the graph tensors that libraries have left on their objects."""
        trace = current()
        for adopted in self._old():
            for name, value in list(vars(adopted.owner).items()):
                if value is adopted.before.get(name, MISSING) or not parts.is_symbolic(value):
                    continue
                slot = Item(access.attributes_of(adopted.owner), name)
                if not trace.journal.is_written(slot):
                    slot.set(adopted.before.get(name, MISSING))
                    if value.graph is trace.graph and name not in self._bookkeeping():
                        trace.journal.write(slot, value)

    def _bookkeeping(self) -> frozenset[str]:
        return frozenset().union(*(e.bookkeeping for e in self._installed))

    def _old(self) -> list[_Adopted]:
        return [a for a in self._adopted.values() if not current().journal.birth(a.owner)]

    def guard_settings(self) -> None:
        """Guards, in one step, each attribute that library code may have read."""
        trace = current()
        if self._codes:
            for read, value in self._ambient:
                trace.paths.guard(
                    "{0}() == {1}", read, value, label="a Keras setting, or the enclosing call"
                )
        ignored = self._bookkeeping()
        names = {key: _names_in(code) - ignored for key, code in self._codes.items()}
        everywhere = frozenset().union(*names.values())
        fixed = {cls for extension in self._installed for cls in extension.fixed}
        for adopted in self._old():
            for name in everywhere & adopted.before.keys():
                inner_values.guard(adopted.before[name], name)
        guarded = (adopted for adopted in self._old() if type(adopted.owner) not in fixed)
        rows = [self._row(adopted, names, everywhere) for adopted in guarded]
        rows = [row for row in rows if row.is_needed or _is_plain_module(row.owner())]
        if rows:
            guard = settings.Settings(rows)
            trace.paths.guard("{0}()", guard.hold, label=guard)

    def _row(self, adopted: _Adopted, names: Any, everywhere: frozenset[str]) -> settings.Row:
        if _is_plain_module(adopted.owner):
            watched = {
                n for n, value in adopted.before.items() if not _is_data(value)
            } - tracking.DEPENDENCY_RECORDS
            steady = self._steady(adopted, watched, set())
            return settings.Row.of(adopted.owner, steady, lambda _, value: _is_data(value))
        own = set().union(*(names[key] for key in adopted.mentioned))
        steady = self._steady(adopted, everywhere & adopted.before.keys(), own)
        return settings.Row.of(adopted.owner, steady, lambda name, _: name not in everywhere)

    def _steady(self, adopted: _Adopted, names: Any, own: set[str]) -> dict[str, bool]:
        """The attributes to guard, and whether by content. The operators have guarded the rest."""
        namespace, steady = vars(adopted.owner), {}
        for name in sorted(names, key=str):
            value, identity = adopted.before[name], Item(namespace, name).identity
            if identity in access.write_sites.get() or (
                identity in access.read_sites.get() and name not in own
            ):
                continue
            content = adopted.contents.get(name)
            if id(containers.storage_of(value)) in access.write_counts.get():
                if content == [] and name in own and (old := old_items.known.get().get(id(value))):
                    old.guard_empty()  # The library saw it empty, before the trace wrote to it.
                continue
            assert adopted.snapshot is not None
            if namespace.get(name) is value and not adopted.snapshot.has_changed_within(name):
                steady[name] = content is not None
                if type(value) is np.ndarray:
                    pin(access.node_for(Item(access.attributes_of(adopted.owner), name)))
            elif value is not MISSING:
                self._note_unsteady(adopted.owner, name, adopted.snapshot.is_state(name))
        return steady

    def _note_unsteady(self, owner: Any, name: str, is_state: bool) -> None:
        """A library may fill a cache, which ends this trace's use. It may not keep state."""
        if host_state.is_bookkeeping(type(owner), name):
            return
        trace, label = current(), f"{type(owner).__name__}.{name}"
        if (is_state or label in trace.memory.changed) and not trace.settles_for_one_call():
            refuse("eager-only", f"A library changes `{label}` on each call, outside the graph.")
        self.unsteady.add(label)


def _is_plain_module(value: Any) -> bool:
    is_holder = issubclass(type(value), (tf.Module, tf.train.Checkpoint))
    return is_holder and not origins.packages_of(type(value)) & origins.STATEFUL_PACKAGES


def _is_data(value: Any) -> bool:
    """Whether `value` is no variable or module, and is unlikely to become a holder of one."""
    if containers.is_container(value):
        storage = containers.storage_of(value)
        return bool(len(storage)) and lifting.is_data(storage)
    return value is not None and lifting.is_data(value)


def _put_back(namespace: dict[str, Any], name: str, value: float) -> None:
    if type(namespace.get(name)) is HostValue:
        namespace[name] = value


def _names_in(code: types.CodeType) -> frozenset[str]:
    """Attribute names, and the strings that `getattr` may be given."""
    return frozenset(
        (*code.co_names, *(c for c in code.co_consts if type(c) is str and c.isidentifier()))
    )
