"""One call, from its arguments to an entry."""

from __future__ import annotations

import dataclasses
import functools
import traceback
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, graphs
from inscope._context import Abort, Node, refuse
from inscope._dispatch import entry, executors, final_guards, records, recovery, single_run
from inscope._dispatch.source import SourceCode
from inscope._dispatch.write_back import WriteBack
from inscope._effects import undo
from inscope._state.origins import Origin, module_origin
from inscope._tracing import session
from inscope._tracing.calls import nested
from inscope._tracing.core import exits, refusals, retries
from inscope._tracing.core.retries import Restart
from inscope._tracing.core.trace import Memory, Trace, Unreachable
from inscope._tracing.libraries import callbacks
from inscope._tracing.reads import lifting
from inscope._tracing.regions import variables
from inscope.errors import CompileError, Site


@dataclasses.dataclass
class Request:
    function: Any
    name: str
    site: Site | None
    target: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_method: bool
    loops: records.Loops


@dataclasses.dataclass(frozen=True)
class Compilation:
    trace: Trace
    entry: entry.Entry | None = None
    """None if the trace is good for this call only."""
    once: Any = None
    """Gives a function that makes the traced call without guards."""
    error: BaseException | None = None
    """The exception that the program raised, to be raised once its earlier effects are done."""
    function: Any = None

    def take_back(self) -> None:
        """Undoes what the trace has set up, since its graph will not be run."""
        undo.log.of(self.trace).run()

    @property
    def refusal(self) -> CompileError | None:
        return self.trace.refusal

    @property
    def has_failed(self) -> bool:
        return self.error is not None or self.refusal is not None

    @property
    def is_in_doubt(self) -> bool:
        is_users = self.error is None or _innermost_origin(self.error) is Origin.USER
        return not is_users or self.refusal is not None


def compile_call(request: Request, memory: Memory) -> Compilation:
    attempts: list[Compilation] = []

    def attempt() -> Compilation:
        while attempts:
            attempts.pop().take_back()
        attempts.append(_settled_attempt(request, memory))
        return attempts[0]

    return retries.with_less_standing_in(attempt, memory)


def _innermost_origin(error: BaseException) -> Origin:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return module_origin(frame.f_globals.get("__name__"))


def _settled_attempt(request: Request, memory: Memory) -> Compilation:
    while True:
        trace = Trace(request.name, memory, request.site, is_guest=False)
        try:
            return _Attempt(request, trace).run()
        except Restart:
            if not undo.log.of(trace).must_be_eager:
                continue
            trace.refusal = None
            return _left_to_python(trace)
        except Abort:
            assert trace.refusal is not None
        except Exception as error:
            # The program's own exceptions end in `_Attempt`, so this is ours or the graph's.
            reason = refusals.describe_fault(error)
            trace.refusal = CompileError("internal", trace.name, reason, request.site)
        return Compilation(trace, entry.refusing_entry(trace, trace.refusal))


def _left_to_python(trace: Trace) -> Compilation:
    """For a call whose set-up only an eager run does right."""
    undo.log.of(trace).run()
    return Compilation(trace, once=lambda: lambda *_: recovery.Undone())


class _Attempt:
    def __init__(self, request: Request, trace: Trace) -> None:
        self.request, self.trace = request, trace
        self.options = functions.options_of(request.function)
        self.source = SourceCode()
        self.exits: list[list[str]] = []
        self._draws_at_exits: list[list[Callable[[], None]]] = []
        self.ending: list[str] = []
        self.error: BaseException | None = None
        trace.memory.relaxes_arguments = self.options.reduce_retracing

    def run(self) -> Compilation:
        trace, source, options = self.trace, self.source, self.options
        graph = graphs.new_graph(options.name)
        with session.recording(trace, graph), exits.planner.holding(self._plan_exit):
            final_guards.guard_strategy()
            graphs.trace_into(graph, self._body, options.jit_compile)
            recovery.plan.get().put_in_order(graph, options.jit_compile)
            is_too_early = undo.log.get().has_read_too_early()
        if is_too_early:
            return _left_to_python(trace)
        function = graphs.make_function(graph, list(trace.inputs.values()), options.attributes)
        is_off = nested.turns_xla_off(self.request.function) or nested.forbids_xla.of(trace)
        options = options._replace(forbids_xla=is_off)
        is_reusable = trace.is_cacheable and self.error is None
        runner = (executors if is_reusable else single_run).runner_for(
            function, options, self.request.loops.note
        )
        body = entry.running(source, trace, runner, self.ending, self.exits)
        cached = entry.checked_entry(source, trace, body) if is_reusable else None
        once = functools.partial(entry.single_use, source, trace, body)
        return Compilation(trace, cached, once, self.error, function)

    def _body(self) -> list[Any]:
        trace, result = self.trace, None
        with graphs.creating_variables(trace.graph, variables.create):
            try:
                result = session.run_program(self._call)
            except Unreachable:
                pass
            except Exception as error:
                self.error = _cleaned(error)
        recovery.plan.get().check_reach()
        callbacks.check_shared_state()
        trace.library.journal_tensors()
        plan = WriteBack(self.source)
        self.ending = (
            plan.returning(result) if self.error is None else plan.handing_over(self.error)
        )
        self._give_back_later_seeds()
        final_guards.add()
        for barrier in trace.journal.region.barriers:
            graphs.make_barrier(barrier)
        return plan.outputs

    def _plan_exit(self, error: BaseException) -> tuple[int, list[Any]]:
        plan = WriteBack(self.source)
        self.exits.append(plan.raising(error))
        recovery.plan.get().note_exit()
        self._draws_at_exits.append(recovery.rewinds_of_draws())
        final_guards.note_written()
        return len(self.exits) - 1, plan.outputs

    def _give_back_later_seeds(self) -> None:
        """The entry draws before the graph runs, also for ops that an exit leaves unreached."""
        for lines, known in zip(self.exits, self._draws_at_exits, strict=True):
            later = [each for each in recovery.rewinds_of_draws() if each not in known]
            lines[:0] = map(self.source.call, reversed(later))

    def _call(self) -> Any:
        request, paths = self.request, self.trace.paths
        paths.guard("len(args) == {0}", len(request.args), label="the number of arguments")
        keywords = (
            ("list(kwargs) == {0}", list(request.kwargs)) if request.kwargs else ("not kwargs",)
        )
        paths.guard(*keywords, label="the keyword arguments")
        target = lifting.lift(paths.node("target", example=request.target, label=request.name))
        args = [self._argument(index, value) for index, value in enumerate(request.args)]
        kwargs = {
            name: _lift(paths.node("kwargs[{0}]", name, example=value, label=name))
            for name, value in request.kwargs.items()
        }
        return nested.enter(request.function, target, *args, **kwargs)

    def _argument(self, index: int, value: Any) -> Any:
        request = self.request
        names = functions.positional_names(request.target)
        label = names[index] if index < len(names) else f"args[{index}]"
        node = self.trace.paths.node("args[{0}]", index, example=value, label=label)
        if request.is_method and not index:
            return lifting.lift(node)
        specs = (request.function.input_signature or ())[index - request.is_method :]
        node.spec = specs[0] if specs else None
        return _lift(node)


def _lift(node: Node) -> Any:
    node.is_argument = True
    if not tf.is_symbolic_tensor(node.example):
        return lifting.lift(node)
    refuse("eager-only", f"`{node.label}` is a tensor of another graph.")


def _cleaned(error: BaseException) -> BaseException:
    """Drops our own frames from the traceback, unless the error is our own."""
    entries, entry_ = [], error.__traceback__
    while entry_ is not None:
        entries.append(entry_)
        entry_ = entry_.tb_next
    cleaned = None
    for index, kept in enumerate(reversed(entries)):
        if not index or module_origin(kept.tb_frame.f_globals.get("__name__")) is not Origin.OURS:
            cleaned = types.TracebackType(cleaned, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    return error.with_traceback(cleaned)
