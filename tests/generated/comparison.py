"""Runs a program as plain Python and compiled, and judges whether the two agree."""

from __future__ import annotations

import contextlib
import itertools
import linecache
import re
import sys
import traceback
import types
import warnings
from typing import Any, NamedTuple

import tensorflow as tf

import inscope
from generated import snapshots
from generated.snapshots import Camera, Leaf, Snapshot

MOST_LINES = 1500
LARGEST_NUMBER = 1000
# Any other exception from the plain run means that the program itself is faulty.
_PLANNED = (ValueError, AssertionError, IndexError, KeyError, ZeroDivisionError)
_MISORDERS_STORES = [(3, 11, patch) for patch in range(4)]
_serial = itertools.count()


class Verdict(NamedTuple):
    status: str
    """"compiled", "refused", "failed", or "discarded" if the plain run was of no use."""
    kind: str = ""
    detail: str = ""


class _Stop(BaseException):
    """Ends a run early. A program's own handlers must not catch it."""

    def __init__(self, *verdict: str) -> None:
        self.verdict = Verdict(*verdict)


def judge(source: str) -> Verdict:
    if sys.version_info[:3] in _MISORDERS_STORES and re.search(r"\b(\w+), \1 = ", source):
        return Verdict("discarded", "this Python gives `a, a = x, y` the wrong value")
    try:
        expected = _run_plain(source)
        _run_compiled(source, expected, _strict)
    except _Stop as stop:
        return _fall_back(source, expected, stop) if stop.verdict[0] == "refused" else stop.verdict
    return Verdict("compiled")


def _fall_back(source: str, expected: list[Snapshot], refusal: _Stop) -> Verdict:
    """By default a refused program runs all the same, and does nothing twice."""
    try:
        _run_compiled(source, expected, _lenient)
    except _Stop as stop:
        return stop.verdict if stop.verdict.status == "failed" else refusal.verdict
    return refusal.verdict


def _run_plain(source: str) -> list[Snapshot]:
    camera, expected = Camera(), []

    def call(function: Any, *arguments: Any) -> Any:
        camera.state(program.state())
        result, error = _attempt(function, arguments)
        if error is not None and not _is_planned(error, program):
            raise error
        result = camera.as_returned(result)
        expected.append(_observe(camera, program, result, error))
        if not snapshots.largest_number(expected[-1]) < LARGEST_NUMBER:
            raise _Stop("discarded", "large numbers")
        return result

    try:
        with _loaded(source, _plain) as program, _line_limit(program.__file__):
            program.drive(call)
    except Exception as error:
        raise _Stop("discarded", type(error).__name__, traceback.format_exc()) from None
    return expected


def _run_compiled(source: str, expected: list[Snapshot], decorator: Any) -> None:
    camera, remaining = Camera(), list(enumerate(expected, 1))

    def call(function: Any, *arguments: Any) -> Any:
        number, want = remaining.pop(0)
        before = camera.state(program.state())
        result, error = _attempt(function, arguments)
        if isinstance(error, inscope.CompileError):
            raise _refusal(error, before, camera.state(program.state()))
        got = _observe(camera, program, result, error)
        if difference := snapshots.difference(want, got):
            if _has_failed_after_a_write(source, want, before, got):
                raise _Stop("compiled", "an op failed after a variable write")
            raise _failure(f"call {number}: {difference}", error)
        return result

    with _loaded(source, decorator) as program, warnings.catch_warnings():
        warnings.simplefilter("ignore", inscope.RetraceWarning)
        warnings.simplefilter("ignore", inscope.FallbackWarning)
        try:
            program.drive(call)
        except Exception as error:
            raise _failure("between calls", error) from None


def _has_failed_after_a_write(source: str, want: Snapshot, before: Snapshot, got: Snapshot) -> bool:
    """The one allowed difference: the variables are eager's, and Python's state is as it was."""
    if ".assign" not in source or want["raised"].type != "InvalidArgumentError":
        return False
    python = snapshots.without_variables
    state = {path: leaf for path, leaf in got.items() if "state" in path}
    variables = {path: got[path] for path in got.keys() - python(got).keys()}
    is_kept = all(path in want for path in variables) and got["raised"] == want["raised"]
    return is_kept and not (
        snapshots.difference(python(before), python(state))
        or snapshots.difference({path: want[path] for path in variables}, variables)
    )


def _attempt(function: Any, arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error


def _is_planned(error: Exception, program: Any) -> bool:
    if isinstance(error, tf.errors.InvalidArgumentError):
        return True
    last = traceback.extract_tb(error.__traceback__)[-1]
    return isinstance(error, _PLANNED) and last.filename == program.__file__


def _observe(camera: Camera, program: Any, result: Any, error: Exception | None) -> Snapshot:
    # Only the program's own messages are promised: Python's change from version to version.
    is_own = isinstance(error, ValueError | AssertionError)
    message = repr(error.args) if is_own and not isinstance(error, tf.errors.OpError) else None
    raised = {"raised": Leaf(type(error).__name__, message)}
    return {**raised, **camera.result(result), **camera.state(program.state())}


def _refusal(error: inscope.CompileError, before: Snapshot, after: Snapshot) -> _Stop:
    if change := snapshots.difference(*map(snapshots.without_variables, (before, after))):
        return _Stop("failed", "refusal changed state", f"{change}\n{error}")
    return _Stop("refused", error.kind, str(error))


def _failure(difference: str, error: Exception | None) -> _Stop:
    """The kind tells causes apart well enough to group failures and to shrink them."""
    if error is None or (": raised:" not in difference and difference.startswith("call")):
        return _Stop("failed", "wrong answer", difference)
    frames = traceback.extract_tb(error.__traceback__)
    places = [frame.name for frame in frames if "/inscope/" in frame.filename]
    kind = f"{type(error).__name__} in {places[-1] if places else 'the program'}"
    return _Stop("failed", kind, "".join([f"{difference}\n", *traceback.format_exception(error)]))


def _plain(function: Any = None, **options: Any) -> Any:
    return function or _plain


def _strict(function: Any = None, **options: Any) -> Any:
    return inscope.function(function, strict=True, **options)


def _lenient(function: Any = None, **options: Any) -> Any:
    return inscope.function(function, strict=False, **options)


@contextlib.contextmanager
def _loaded(source: str, decorator: Any):
    """The program as a new module, with `decorator` in place of `tf.function`."""
    program = types.ModuleType(f"program{next(_serial)}")
    program.__file__ = filename = f"<{program.__name__}>"
    program.decorator = decorator
    source = source.replace("@tf.function", "@decorator")
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    sys.modules[program.__name__] = program
    try:
        exec(compile(source, filename, "exec", dont_inherit=True), vars(program))
        yield program
    finally:
        del sys.modules[program.__name__]
        if "set_seed" in source:
            tf.random.set_seed(None)
        linecache.cache.pop(filename, None)


@contextlib.contextmanager
def _line_limit(filename: str):
    """A program may append to the list that it loops over, and so never end."""
    lines = itertools.count()

    def count(frame: types.FrameType, event: str, argument: Any) -> Any:
        if next(lines) > MOST_LINES:
            raise _Stop("discarded", "too long")
        return count

    def enter(frame: types.FrameType, event: str, argument: Any) -> Any:
        # A generator that is being closed would swallow the exception, and the limit with it.
        code = frame.f_code
        return count if code.co_filename == filename and code.co_name != "<genexpr>" else None

    previous = sys.gettrace()
    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(previous)
