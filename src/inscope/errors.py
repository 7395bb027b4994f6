"""Refusals and warnings: the kind, the user's line, the reason and the remedy."""

from __future__ import annotations

import dataclasses
import linecache
import os
import traceback
import types
from collections.abc import Sequence
from typing import Any, NamedTuple


class Kind(NamedTuple):
    summary: str
    remedy: str


KINDS = {
    "host-read": Kind(
        "a tensor's value is used in Python",
        "Use TensorFlow ops for this step, or return the tensor and do it outside.",
    ),
    "unknown-call": Kind(
        "a call may have an effect, or another result, on each run",
        "Make the call outside and pass its result in, or declare it with `inscope.trust`.",
    ),
    "unknown-value": Kind(
        "an object keeps its content where it cannot be followed",
        "Convert it outside, to a tensor, a plain NumPy array, a list or a dict.",
    ),
    "no-source": Kind(
        "a function's source cannot be read",
        "Define the function in a file or a notebook cell, or declare it with `inscope.trust`.",
    ),
    "outside-iterator": Kind(
        "a Python iterator is advanced",
        "Take the item outside and pass it in, or use a `tf.data` iterator.",
    ),
    "cannot-carry": Kind(
        "a value cannot pass through a tensor loop or branch",
        "Keep it in tensors, numbers, strings, lists, dicts or plain objects.",
    ),
    "aliasing": Kind(
        "an object made in a tensor loop has two references",
        "Finish the object before you store it, and store it in one place.",
    ),
    "run-time-list": Kind(
        "a list of run-time length is used where its length must be known",
        "Use `tf.stack` on the list, or loop over it.",
    ),
    "caught-at-run-time": Kind(
        "an exception that depends on a tensor would have to be handled",
        "Test the condition with `if`, or handle the exception outside.",
    ),
    "recursion": Kind(
        "a function calls itself until a tensor stops it",
        "Write the recursion as a `while` loop.",
    ),
    "unrolling": Kind(
        "a Python loop is too long to unroll",
        "Loop over `tf.range`, or make the loop's condition a tensor.",
    ),
    "xla": Kind(
        "XLA cannot run this",
        "Loop over `tf.range` of a constant or a shape, give `tf.while_loop` its "
        "`maximum_iterations`, or turn `jit_compile` off.",
    ),
    "callback-state": Kind(
        "a callback and the function share Python state",
        "Let only one of them use it, or keep it in a `tf.Variable`.",
    ),
    "foreign-graph": Kind(
        "Python state changes in a graph that runs without Python",
        "Keep the state in a `tf.Variable`.",
    ),
    "variable": Kind(
        "a variable cannot be made here",
        "Make the variable once, outside the loop and with a known shape.",
    ),
    "escaping-object": Kind(
        "an object that outlives the call cannot be made again on each call",
        "Store or return tensors, lists, dicts or plain objects.",
    ),
    "eager-only": Kind(
        "a library call works only on values that are known at once",
        "Make the call outside the compiled function, or pass it fixed values.",
    ),
    "internal": Kind(
        "inscope itself has failed",
        "Please report this, with the program. Until then, run this part outside.",
    ),
    "run-time-check": Kind(
        "the graph met a case that it cannot follow",
        "Guard against that case, or run the function eagerly.",
    ),
}


@dataclasses.dataclass(frozen=True)
class Site:
    """A place in the user's source. The columns are byte offsets, as CPython gives them."""

    filename: str
    line: int
    function: str
    columns: tuple[int, int | None] | None = None
    inner: Site | None = None
    """The line of a library's that this line has led to."""

    def __str__(self) -> str:
        return f"{os.path.basename(self.filename)}:{self.line}, in {self.function}"

    def excerpt(self) -> list[str]:
        """The heading, the source and a caret under the expression; then those of `inner`."""
        return self._own_excerpt() + (self.inner.excerpt() if self.inner else [])

    def _own_excerpt(self) -> list[str]:
        source = linecache.getline(self.filename, self.line).rstrip()
        text = source.lstrip()
        if not text:
            return [f"  {self}"]
        start, end = self.columns or (len(source) - len(text), None)
        before = source.encode()[:start].decode(errors="ignore").lstrip()
        marked = source.encode()[start:end].decode(errors="ignore")
        return [f"  {self}", f"    {text}", f"    {' ' * len(before)}{'^' * max(len(marked), 1)}"]


class Frame(NamedTuple):
    """Where one call stood. Unlike a real frame, it keeps none of the program's values alive."""

    code: types.CodeType
    line: int
    instruction: int
    module: str | None

    @staticmethod
    def of_stack(innermost: types.FrameType) -> list[Frame]:
        """Outermost first, as in a traceback."""
        calls = reversed(list(traceback.walk_stack(innermost)))
        return [Frame(f.f_code, n, f.f_lasti, f.f_globals.get("__name__")) for f, n in calls]

    @staticmethod
    def of_traceback(entry: types.TracebackType | None) -> list[Frame]:
        frames = []
        while entry is not None:
            code, module = entry.tb_frame.f_code, entry.tb_frame.f_globals.get("__name__")
            frames.append(Frame(code, entry.tb_lineno, entry.tb_lasti, module))
            entry = entry.tb_next
        return frames


class CompileError(Exception):
    """A function cannot be compiled so that it behaves as it does eagerly.

    `kind` names the entry in the manual's list of refusals.
    """

    frames: Sequence[Frame] = ()
    """The calls that were under way, which tell where a function must be cut."""

    def __init__(
        self, kind: str, function: str, reason: str, site: Site | None, remedy: str | None = None
    ) -> None:
        self.kind, self.function, self.reason, self.site = kind, function, reason, site
        self.remedy = remedy or KINDS[kind].remedy
        lines = [f"inscope cannot compile {function}: {KINDS[kind].summary}.", ""]
        lines += site.excerpt() if site else []
        super().__init__("\n".join([*lines, reason, f"{self.remedy} [{kind}]"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.kind, self.function, self.reason, self.site, self.remedy)


class LoadError(Exception):
    """A TensorFlow 1 model cannot be read, or cannot be converted faithfully."""


class FallbackWarning(UserWarning):
    """A function was refused, and runs eagerly or as plain TensorFlow would trace it."""


class RetraceWarning(UserWarning):
    """A function is traced again and again."""
