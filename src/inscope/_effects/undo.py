"""What a trace changes for real, outside its journal: builds, weights, names and seeds.

All of that stays if the trace's graph runs. If the trace is given up, or its graph fails before its
first effect, the call is made again and must find things as they were.
"""

from __future__ import annotations

import contextlib
import functools
import random
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import effects, execution, graphs, seeds_and_names
from inscope._compat.patches import Patch
from inscope._context import MISSING, Abort, TraceLocal, current, speaks_for_program, thread
from inscope._effects import traits
from inscope._state import containers, origins
from inscope._state.journal import keys_of
from inscope._state.slots import ClassAttribute, Content, Item, Slot

_DEPTH = 3
"""How far into nested containers an object's own state is taken to reach."""


class Undo:
    def __init__(self) -> None:
        self._journal = current().journal
        self._steps: list[Callable[[], object]] = []
        self._seen: dict[int, object] = {}
        self._draws: list[Callable[[], object]] = [
            functools.partial(random.setstate, random.getstate()),
            functools.partial(np.random.set_state, np.random.get_state()),
            *seeds_and_names.seed_rewinds(),
        ]
        self._reads: list[tuple[tf.Tensor, int]] = []
        self.set_ups = 0
        """How many variables have been made, and layers built."""
        self.is_building = self.must_be_eager = False
        with execution.eagerly():
            for counts in seeds_and_names.name_counts():
                self._save_container(counts, 1)

    def run(self) -> None:
        """Call it once the journal has been rolled back."""
        # Another thread may have drawn too, and should not get its numbers twice.
        rewinds = self._draws if self.set_ups or threading.active_count() == 1 else []
        steps, self._steps, self._draws = self._steps, [], []
        with execution.eagerly():
            for step in [*steps[::-1], *rewinds]:
                step()

    def add(self, step: Callable[[], object]) -> None:
        self._steps.append(step)

    def save(self, owner: object) -> None:
        """Precedes a change to an object's attributes, or to the containers among them."""
        cls = type(owner)
        if containers.is_container(owner):
            self._save_container(owner, _DEPTH)
        elif isinstance(owner, type) and origins.origin_of(owner) is origins.Origin.USER:
            for name, value in vars(owner).items() if self._is_first(owner) else ():
                if not (callable(value) or name.startswith("__")):
                    self.save_slot(ClassAttribute(owner, name))
        elif cls.__dictoffset__ and not issubclass(cls, _NOT_SAVED) and self._is_first(owner):
            self._save_container(object.__getattribute__(owner, "__dict__"), _DEPTH + 1)

    def save_frame(self, frame: types.FrameType) -> None:
        """Precedes code that runs for real, and so with no operator to see its writes."""
        code = frame.f_code
        if code.co_varnames[:1] == ("self",) and (owner := frame.f_locals.get("self")) is not None:
            (self._is_first if code.co_name == "__init__" else self.save)(owner)
        self.save_globals(frame, code.co_names)
        for name in code.co_freevars if _is_users(frame) else ():
            self._save_users(frame.f_locals.get(name))

    def save_globals(self, frame: types.FrameType, names: Iterable[str]) -> None:
        for name in names if _is_users(frame) else ():
            if name in frame.f_globals:
                self.save_slot(Item(frame.f_globals, name))
                self._save_users(frame.f_globals[name])

    def _save_users(self, value: object) -> None:
        if containers.is_container(value) or origins.origin_of(value) is origins.Origin.USER:
            self.save(value)

    def save_slot(self, slot: Slot) -> None:
        if not self._journal.birth(slot.owner):
            self._steps.append(functools.partial(slot.set, self._journal.original(slot)))

    def _is_first(self, owner: object) -> bool:
        if id(owner) in self._seen or self._journal.birth(owner):
            return False
        self._seen[id(owner)] = owner
        return True

    def _save_container(self, container: Any, depth: int) -> None:
        storage, journal = containers.storage_of(container), self._journal
        if not depth or not self._is_first(storage):
            return
        if wrapper := containers.WRAPPERS.get(type(container)):
            self._steps += [lambda: wrapper.resync and wrapper.resync(container, None)]
        if isinstance(storage, dict):
            slots = (Item(storage, key) for key in journal.original_keys(storage))
            held = {slot.key: journal.original(slot) for slot in slots}
            self._steps.append(functools.partial(_refill, storage, held))
            values = tuple(held.values())
        else:
            values = journal.original(Content(storage))
            self._steps.append(functools.partial(Content(storage).set, values))
        for value in filter(containers.is_container, values):
            self._save_container(value, depth - 1)

    def save_variable(self, handle: tf.Tensor) -> None:
        dtype = effects.dtype_of_variable(handle)
        if not (dtype and self._is_first(handle)):
            return
        if tf.raw_ops.VarIsInitializedOp(resource=handle):
            self._steps.append(effects.saved_variable(handle, dtype))
        else:
            self._note_new_variable()

    def _note_new_variable(self) -> None:
        """A method of TensorFlow's that makes a variable is about to store it."""
        self.set_ups += 1
        for frame, _ in traceback.walk_stack(sys._getframe()):
            is_tensorflows = frame.f_globals.get("__name__", "").startswith("tensorflow.")
            if is_tensorflows and issubclass(type(frame.f_locals.get("self")), _KEEP_VARIABLES):
                self.save_frame(frame)

    def note_final_write(self, handle: tf.Tensor) -> None:
        """What cannot be undone must not be done by a trace, so the call sets up eagerly."""
        if id(handle) not in self._seen and self.sees_real_writes() and not current().is_guest:
            self.must_be_eager = current().must_restart = True
            raise Abort

    def note_new(self, handle: tf.Tensor) -> None:
        self._is_first(handle)

    def note_read(self, handle: tf.Tensor) -> None:
        self._reads.append((handle, graphs.op_count(current().graph)))

    def has_read_too_early(self) -> bool:
        """Whether set-up has read a variable whose update, earlier in the call, has yet to run."""
        graph = current().graph
        inner = {id(outer): captured for outer, captured in graph.captures} if self.set_ups else {}
        return any(
            traits.is_written(inner[id(handle)], count)
            for handle, count in self._reads
            if id(handle) in inner
        )

    def sees_real_writes(self) -> bool:
        """Whether the code that runs now is a build, or under the program's `tf.init_scope`."""
        return self.is_building or (not current().suspended and execution.is_eager())

    @contextlib.contextmanager
    def building(self, is_building: bool) -> Iterator[None]:
        """For a build; or for an import, even within one, which cannot be taken back."""
        was_building, self.is_building = self.is_building, is_building
        try:
            yield
        finally:
            self.is_building = was_building


_KEEP_VARIABLES = (tf.Module, tf.train.ExponentialMovingAverage, tf.compat.v1.train.Optimizer)
_NOT_SAVED = (type, types.ModuleType, types.FunctionType, threading.local, tf.Tensor, tf.Graph)

log: TraceLocal[Undo] = TraceLocal(Undo)


def _is_users(frame: types.FrameType) -> bool:
    return origins.module_origin(frame.f_globals.get("__name__")) is origins.Origin.USER


def _refill(mapping: dict[Any, Any], held: dict[Any, Any]) -> None:
    for key in {*keys_of(mapping), *held}:
        slot, value = Item(mapping, key), held.get(key, MISSING)
        if slot.get() is not value:
            slot.set(value)


def _before_eager(note: Callable[[Undo, tf.Tensor], None]) -> Callable[[Any], Any]:
    def make(stock: Callable[..., Any]) -> Callable[..., Any]:
        @speaks_for_program
        def op(*args: Any, **kwargs: Any) -> Any:
            handle = next(iter((*args, *kwargs.values())))
            if _is_real() and type(handle) is execution.EagerTensor:
                note(log.get(), handle)
            return stock(*args, **kwargs)

        return op

    return make


def _noting_new(stock: Callable[..., Any]) -> Callable[..., Any]:
    @speaks_for_program
    def op(*args: Any, **kwargs: Any) -> Any:
        handle = stock(*args, **kwargs)
        if _is_real():
            log.get().note_new(handle)
        return handle

    return op


def _is_real() -> bool:
    return thread.trace is not None and execution.is_eager()


PATCHES = [
    *(Patch(*place, _noting_new) for place in effects.NEW_RESOURCES),
    *(Patch(*place, _before_eager(Undo.note_final_write)) for place in effects.FINAL_WRITES),
    *(Patch(*place, _before_eager(Undo.save_variable)) for place in effects.VARIABLE_WRITES),
    *(Patch(*place, _before_eager(Undo.note_read)) for place in effects.VARIABLE_READS),
]
