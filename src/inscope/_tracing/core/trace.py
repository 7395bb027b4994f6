"""The record of one trace."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import itertools
import random
import re
import sys
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import tensorflow as tf

from inscope._compat import execution, graphs
from inscope._context import History, Node, current, refuse
from inscope._state import containers
from inscope._state.journal import Journal
from inscope._state.origins import KERAS_PACKAGES, Origin, module_origin, packages_of
from inscope._state.paths import Paths
from inscope._state.slots import Cell, Content
from inscope._values import parts, scalars
from inscope._values.standins import Dynamic
from inscope.errors import CompileError, Site

CHECK_MARK = "inscope check "
_Value = TypeVar("_Value")


@dataclasses.dataclass
class Memory:
    """What the traces of one function learn for each other."""

    history: History = dataclasses.field(default_factory=History)
    callbacks: list[Any] = dataclasses.field(default_factory=list)
    """Weak references to user functions that a library was seen to call."""
    exact: bool = False
    """Whether every number and shape is a constant, because standing in for them failed."""
    fixes_shapes: bool = False
    """Whether small integer tensors are constants too, because a shape was made of one."""
    driven: set[types.CodeType] = dataclasses.field(default_factory=set)
    """The generators that a tensor steers."""
    merges_inputs: bool = False
    """Whether two paths to one tensor give one input, which a tape inside can tell."""
    changed: set[str] = dataclasses.field(default_factory=set)
    """The attributes that library code changed in the last trace."""
    bookkeeping: set[str] = dataclasses.field(default_factory=set)
    """The attributes that library code changes on every call, and that are not guarded."""


@dataclasses.dataclass(eq=False)
class Handler:
    """An enclosing `try` or `with`, which would see an exception."""

    caught: Callable[[], Any] | None
    always_runs: bool


class Restart(BaseException):
    """The trace has learnt something that it needed from the start."""


class Unreachable(BaseException):
    """Every path to this point ends the call with an exception."""


class Trace:
    def __init__(self, name: str, memory: Memory, origin: Site | None, is_guest: bool) -> None:
        self.name, self.memory, self.origin = name, memory, origin
        self.is_guest = is_guest
        """Whether the graph is someone else's, so that no entry will feed it or write back."""
        self.relaxes_arguments = False
        self.has_no_tape = execution.no_tape()
        self.random_state = random.getstate()
        self.operators: Any = None
        self.library: Any = None
        self.plan_exit: Callable[[BaseException], tuple[int, list[Any]]] | None = None

        # What the entry is generated from.
        self.graph: Any = None
        self.paths = Paths()
        self.journal = Journal()
        self.inputs: dict[Node, Any] = {}
        self.effects: list[Any] = []
        self.checks: list[CompileError] = []
        self.failed_check = Cell(types.CellType(0), name="a check")

        # The verdict.
        self.refusal: CompileError | None = None
        self.must_restart = False
        self.is_cacheable = True
        self.is_approximate = False
        """Whether a library has met a stand-in or a relaxed shape, which may explain an error."""
        self.may_feed_shapes = False
        self.unsteady: set[str] = set()
        """The attributes that library code has changed."""

        # Where the program is now.
        self.suspended = 0
        self.handlers: list[Handler] = []
        self.entered_by_name: list[Any] = []
        """The libraries' context managers that no `with` statement of their own will leave."""
        self.tapes: list[Any] = []
        self.backward: Any = None
        """The gradient that is being built."""
        self.loops: list[Any] = []
        self.open_branches: list[Any] = []
        self.sink: Any = None
        """What the generator that is about to be driven calls at each `yield`."""
        self.consumer_scopes: tuple[Any, ...] = ()
        self.comparisons: list[Any] | None = None
        """Those in the `while` condition that is running, from which XLA's bound is guessed."""
        self.withholds_hosts = False
        """Whether an op is being tried without the values of the numbers that vary."""
        self._building_copies = False

        # What the program has done, and where.
        self.read_sites: dict[Hashable, tuple[Node, Site | None]] = {}
        self.write_sites: dict[Hashable, tuple[str, Site | None]] = {}
        self.write_counts: collections.Counter[int] = collections.Counter()
        self.written_owners: list[Any] = []
        self.tracked_stores: dict[Hashable, Any] = {}
        """The slots whose new value their `tf.Module` must be told of."""
        self.effect_sites: list[Site | None] = []
        self.speakers: dict[Hashable, Any] = {}
        self.nested_calls: list[tuple[Any, tuple[Any, ...], Any]] = []
        self.variables_made = 0
        self.watched_inputs: set[int] = set()
        self.callbacks: list[Any] = []
        self.backward_reads: list[Any] = []
        self.backward_writes: list[Site | None] = []

        # Notes on objects, by their ids.
        self.stand_ins: dict[int, tuple[Any, Node]] = {}
        """What the program holds in place of an old value, with that value's node."""
        self.lent: dict[int, tuple[Any, Any]] = {}
        """Each copy that a library was given, with the object that it stands for."""
        self.copies: set[int] = set()
        """Objects that must not change, since they are copies of the items of a run."""
        self.shared_recipes: list[Any] = []
        """The recipe of each object that a loop has copied because it has two holders."""
        self.identities: dict[int, Any] = {}
        """For each copy that may be of an old item, the tensor that holds that item's `id`."""
        self.old_runs: list[tuple[Node, Any]] = []
        """The old lists that have entered the graph as runs, with the form of their items."""
        self.wrappers: dict[int, Any] = {}
        """The tracking wrapper around each plain container that has one."""
        self.boxes: dict[int, Any] = {}
        """The stand-in for each old NumPy array and TensorArray."""
        self.viewed: dict[int, Any] = {}
        """The dict behind each view."""
        self.old_items: dict[int, Any] = {}
        self.pending_stores: dict[int, tuple[Any, list[tuple[Any, Any]]]] = {}
        self.key_stamps: dict[int, Any] = {}
        self.set_flags: dict[int, tuple[Any, dict[Any, Register]]] = {}
        self.listed_forms: dict[int, Any] = {}
        """For each generator expression, the same as a list comprehension."""
        self.maybe_empty: dict[int, Any] = {}
        """The stacks of runs that may have no items."""
        self.merged: dict[Hashable, tuple[Any, ...]] = {}
        """The one tensor that stands for each choice among tensors."""
        self._relaxed: dict[int, Any] = {}
        self.keep_alive: list[Any] = []

    def release(self) -> None:
        """Lets go of the program's objects now, which cycles would keep until a collection."""
        for part in (self.paths, self.journal, self.library, self):
            vars(part).clear()

    def site(self) -> Site | None:
        """The innermost line of the user's own code that is running."""
        frame = self.user_frame()
        return site_of(frame.f_code, frame.f_lineno, frame.f_lasti) if frame else self.origin

    def user_frame(self) -> types.FrameType | None:
        for frame in program_frames():
            is_users = module_origin(frame.f_globals.get("__name__")) is Origin.USER
            if is_users and self.library.is_rewritten(frame.f_code):
                return frame
        return None

    def node_of(self, value: Any) -> Node | None:
        """How the entry reaches the old object that the program holds as `value`."""
        return (
            self.stand_ins[id(value)][1] if id(value) in self.stand_ins else self.paths.find(value)
        )

    def note_read(self, container: Any, node: Node) -> None:
        identity = Content(container).identity
        if identity not in self.read_sites:
            self.read_sites[identity] = (node, self.site())

    def selecting(self) -> contextlib.AbstractContextManager[None]:
        """For ops that only pick out a tensor. Eagerly there are none to hide from a tape."""
        return execution.resuming(self.tapes)

    def context(self) -> str:
        """Names the innermost Keras layer that is running, for a refusal."""
        for frame in program_frames():
            owner = frame.f_locals.get("self") if frame.f_code.co_name == "__call__" else None
            if packages_of(type(owner)) & KERAS_PACKAGES and hasattr(owner, "add_loss"):
                return f" This is in the layer {owner.name!r}, a {type(owner).__name__}."  # type: ignore[union-attr]
        return ""

    def lend(self, copy: Any, original: Any) -> None:
        self.lent[id(copy)] = (copy, original)

    def original_of(self, value: Any) -> Any:
        """The program's own object, where `value` is a copy that a library was lent."""
        return self.lent[id(value)][1] if id(value) in self.lent else value

    @contextlib.contextmanager
    def pause(self) -> Iterator[None]:
        """Lets code run as it would without inscope."""
        self.suspended += 1
        try:
            yield
        finally:
            self.suspended -= 1

    @contextlib.contextmanager
    def outside(self) -> Iterator[None]:
        """Runs code eagerly, once and for good."""
        with self.pause(), tf.init_scope():
            yield

    @contextlib.contextmanager
    def handling(self, handler: Handler) -> Iterator[None]:
        self.handlers.append(handler)
        try:
            yield
        finally:
            self.handlers.remove(handler)

    def made(self, value: _Value) -> _Value:
        """Notes that `value` was made here and now."""
        graph = graphs.default_graph()
        self.journal.mark_born(value, graph)
        storage = containers.storage_of(value)
        self.journal.mark_born(storage, graph)
        if self._building_copies:
            self.copies.update((id(value), id(storage)))
        return value

    @contextlib.contextmanager
    def building_copies(self) -> Iterator[None]:
        previous, self._building_copies = self._building_copies, True
        try:
            yield
        finally:
            self._building_copies = previous

    def is_transient(self, value: Any) -> bool:
        """Whether an object that cannot be taken apart depends on the region that made it."""
        if isinstance(value, (Iterator, tf.GradientTape)):
            return True
        return parts.holds_graph_values(getattr(value, "__dict__", None))

    def feed(self, node: Node, shape: Any) -> Any:
        """The graph's input for a node that gives an eager tensor."""
        if node not in self.inputs:
            name = re.sub("[^A-Za-z0-9]+", "_", node.label).strip("_") or "input"
            example = node.example
            self.inputs[node] = graphs.placeholder(self.graph, example.dtype, shape, name, example)
        return self.inputs[node]

    def mark_relaxed(self, tensor: Any, surely: bool = True) -> None:
        """Notes a tensor that makes sizes unknown which plain tracing would know."""
        if surely or self._relaxed:
            self._relaxed[id(tensor)] = tensor

    def is_relaxed(self, tensor: Any) -> bool:
        pending, seen = [tensor] if self._relaxed else [], set()
        while pending:
            tensor = pending.pop()
            if id(tensor) in self._relaxed:
                return True
            if id(tensor) not in seen:
                seen.add(id(tensor))
                pending += graphs.sources_of(tensor)
        return False

    def would_catch(self, error: type[BaseException]) -> bool:
        return any(h.caught and issubclass(error, h.caught()) for h in self.handlers)

    def check(self, holds: Any, reason: str, error: type[BaseException] | None = None) -> list[Any]:
        """Makes the call fail unless `holds`. Eager code would raise `error` there, if given.

        Returns the ops that must come before any op that would fail in a way of its own.
        """
        if error is not None and self.would_catch(error):
            refuse("caught-at-run-time", f"{reason} Only the graph can tell when that happens.")
        self.checks.append(CompileError("run-time-check", self.name, reason, self.site()))
        number = len(self.checks)
        if not graphs.in_xla() or self.is_guest:
            return [tf.raw_ops.Assert(condition=holds, data=[f"{CHECK_MARK}{number}: {reason}"])]
        # XLA drops assertions, so the number of the first check to fail leaves as an output.
        failed = scalars.exact_tensor(self.failed_check.get(), int)
        failed = tf.where(
            tf.equal(failed, 0) & ~tf.convert_to_tensor(holds), tf.cast(number, tf.int64), failed
        )
        self.journal.write(self.failed_check, Dynamic(failed, int))
        return []


def program_frames() -> Iterator[types.FrameType]:
    """The frames of the traced program, innermost first."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "run_program":
        yield frame
        frame = frame.f_back


def site_of(code: types.CodeType, line: int, instruction: int = -1) -> Site:
    columns = None
    if instruction >= 0 and hasattr(code, "co_positions"):
        first, last, start, end = next(
            itertools.islice(code.co_positions(), instruction // 2, None)
        )
        if first == line and start is not None:
            columns = (start, end if last == first else None)
    return Site(code.co_filename, line, code.co_name, columns)


class Register(Cell):
    """A hidden local of a loop, which is carried like any other."""

    def __init__(self, value: Any) -> None:
        super().__init__(current().made(types.CellType(value)), name="the state of the loop")

    def put(self, value: Any) -> None:
        current().journal.write(self, value)

    @staticmethod
    def beside(owner: Any, value: Any) -> Register:
        """A register that is as old as `owner`, and so is carried wherever that is."""
        register, trace = Register(value), current()
        birth = trace.journal.birth(owner) or trace.journal.regions[0].serial
        trace.journal.births[id(register.owner)] = (register.owner, birth, trace.graph)
        return register
