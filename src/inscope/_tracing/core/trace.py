"""The record of one trace."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import types
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import tensorflow as tf

from inscope._compat import execution, graphs
from inscope._context import History, Locals, Node
from inscope._state import containers
from inscope._state.journal import Journal
from inscope._state.origins import KERAS_PACKAGES, packages_of
from inscope._state.paths import Paths
from inscope._tracing.core import sites, veil
from inscope._values import copying, parts
from inscope.errors import CompileError, Site

if TYPE_CHECKING:
    from inscope._tracing.core.ops import Interpreter
    from inscope._tracing.libraries.adoption import LibraryObjects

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
    relaxes_arguments: bool = False
    fixes_arguments: bool = False
    """Whether arguments keep their shapes and variables, because loosening them failed."""
    pins_variables: bool = False
    """Whether the program can tell one variable that it is passed from another."""
    keeps_calls: bool = False
    """Whether a call of a compiled function stays a call in the graph, as for export."""
    needs_graph: bool = False
    """Whether the function uses what has another meaning eagerly, such as `tf.gradients`."""
    driven: set[types.CodeType] = dataclasses.field(default_factory=set)
    """The generators that a tensor steers."""
    unreached: set[Hashable] = dataclasses.field(default_factory=set)
    """The loops and branches that would set something up, and that a call has not run."""
    merges_inputs: bool = False
    """Whether two paths to one tensor give one input, which a tape inside can tell."""
    changed: set[str] = dataclasses.field(default_factory=set)
    """The attributes that library code changed in the last trace."""
    feeds_arrays: bool = False
    """Whether an array is an input from the first trace on, before it is seen to change."""
    adapt_callee: Callable[[Any], Any] | None = None
    """For a piece of an eager program: gives what is called in place of a function."""


class Unreachable(BaseException):
    """Every path to this point ends the call with an exception."""


class Trace:
    def __init__(self, name: str, memory: Memory, origin: Site | None, is_guest: bool) -> None:
        self.name, self.memory, self.origin = name, memory, origin
        self.is_guest = is_guest
        """Whether the graph is someone else's, so that no entry will feed it or write back."""
        self.interpreter: Interpreter
        self.library: LibraryObjects
        self.locals = Locals()
        self.keep_alive: list[Any] = []
        """Objects that are known by their ids."""
        self._sites: dict[tuple[int, int], Site] = {}

        # What the entry is generated from.
        self.graph: tf.Graph
        self.paths = Paths()
        self.journal = Journal()
        self.veil = veil.Veil(self.journal) if veil.is_needed() else None
        self.inputs: dict[Node, tf.Tensor] = {}

        # The verdict.
        self.refusal: CompileError | None = None
        self.must_restart = False
        self.is_cacheable = True
        self.is_approximate = False
        """Whether a library has met a stand-in or a relaxed shape, which may explain an error."""

        # Where the program is now.
        self.suspended = 0
        self.tapes: list[tf.GradientTape] = []

        # Objects that stand for others, by their ids.
        self.stand_ins: dict[int, tuple[Any, Node]] = {}
        """What the program holds in place of an old value, with that value's node."""
        self.lent: dict[int, tuple[Any, Any]] = {}
        """Each copy that a library was given, with the object that it stands for."""

    def release(self) -> None:
        """Lets go of the program's objects now, which cycles would keep until a collection."""
        for part in (self.paths, self.journal, self.library, self):
            vars(part).clear()

    def settles_for_one_call(self) -> bool:
        """Asked for what only set-up may do. A trace that has built is then not used again."""
        self.is_cacheable &= not self.library.has_built
        return not self.is_cacheable

    def site(self) -> Site | None:
        """The innermost line of the user's own code that is running."""
        frame = sites.user_frame()
        if frame is None:
            return self.origin
        place = id(frame.f_code), frame.f_lasti
        if place not in self._sites:
            self.keep_alive.append(frame.f_code)
            self._sites[place] = sites.site_of(frame.f_code, frame.f_lineno, frame.f_lasti)
        return self._sites[place]

    def line(self) -> Site | None:
        """`site` without its columns, which take long to find."""
        frame = sites.user_frame()
        return sites.site_of(frame.f_code, frame.f_lineno) if frame else self.origin

    def site_to_blame(self, site: Site | None = None) -> Site | None:
        """`site`, or where the trace is, as a line that the user wrote and the library's below."""
        return sites.in_own_code(site, self.origin)

    def node_of(self, value: Any) -> Node | None:
        """How the entry reaches the old object that the program holds as `value`."""
        return (
            self.stand_ins[id(value)][1] if id(value) in self.stand_ins else self.paths.find(value)
        )

    def selecting(self) -> contextlib.AbstractContextManager[None]:
        """For ops that only pick out a tensor. Eagerly there are none to hide from a tape."""
        return execution.resuming(self.tapes)

    def context(self) -> str:
        """Names the innermost Keras layer that is running, for a refusal."""
        for frame in sites.program_frames():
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
        if self.veil is not None:
            self.veil.lift()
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

    def made(self, value: _Value) -> _Value:
        """Notes that `value` was made here and now."""
        graph, storage = graphs.default_graph(), value
        self.journal.mark_born(value, graph)
        if type(value) in containers.WRAPPERS:
            self.journal.mark_born(storage := containers.storage_of(value), graph)
        if copying.is_building.get():
            copying.frozen.get().update((id(value), id(storage)))
        return value

    def made_cells(self, cells: Sequence[types.CellType]) -> None:
        """`made` for the locals of a function, all at once."""
        self.journal.mark_all_born(cells, graphs.default_graph())
        if copying.is_building.get():
            copying.frozen.get().update(map(id, cells))

    def is_own_list(self, value: list[Any]) -> bool:
        """Whether a list stands for no other, and none of its items is older than the trace."""
        return id(value) not in self.lent and self.paths.find(value) is None

    def is_transient(self, value: Any) -> bool:
        """Whether an object that cannot be taken apart depends on the region that made it."""
        if isinstance(value, (Iterator, tf.GradientTape)):
            return True
        return parts.holds_graph_values(getattr(value, "__dict__", None))

    def feed(self, node: Node, shape: Any) -> tf.Tensor:
        """The graph's input for a node that gives an eager tensor."""
        if node not in self.inputs:
            name = re.sub("[^A-Za-z0-9]+", "_", node.label).strip("_") or "input"
            example = node.example
            self.inputs[node] = graphs.placeholder(self.graph, example.dtype, shape, name, example)
        return self.inputs[node]
