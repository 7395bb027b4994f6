"""Counts the ops that a function's loops run, and hands them to XLA once that will repay it.

Only counts decide, so two runs of a program give the same bits.
"""

from __future__ import annotations

import collections
import copy
import dataclasses
import logging
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import tensorflow as tf

from inscope import _tuning
from inscope._compat import definitions, effects, execution, tensors
from inscope._tuning import counting
from inscope._tuning.functions import Function, is_stateful, loop_output
from inscope._xla import allowed, kernels, stages, values
from inscope._xla.builder import Declined

HOT_OPS = 400_000
"""A function is cut into stages after this many, and a stage is compiled after as many again."""
LEAST_OPS = 1_000
"""A call whose loops run fewer is not counted, since stages would cost it more than XLA saves."""
LEAST_CALLS = 6
"""A stage is called this often before it is compiled, which shows the sizes that vary."""
NOT_HOT = "not under XLA: it is not hot yet"
_SPARE_FAILURES = 3
_GUESSED_TRIPS = 10
_FEW_OPS = 200
_ELEMENTS_FOR_AN_OP = 2_000

Note = Callable[[str, str], None]
"""Is given the name of a loop's node, and what has become of the loop."""
logger = logging.getLogger("inscope")


def watch(name: str, executor: str, note: Note) -> execution.Run:
    """What runs a tuned copy of a registered function, and later its stages."""
    function = _opened(name)
    reasons = {loop: _obstacle(function, loop) for loop in function.loops}
    for loop, reason in reasons.items():
        note(loop, f"not under XLA: {reason}" if reason else NOT_HOT)
    loops = [loop for loop, reason in reasons.items() if reason is None]
    counted = _Counted(function, loops, executor)
    return _Watched(name, counted, loops, note).run if loops else counted.direct.run


def _opened(name: str) -> Function:
    """Without what nothing reads, but for the counter that is each loop's first variable."""
    function = _tuning.opened(name)
    function.drop_unused_nodes()
    count = len(function.results)
    function.results += [loop_output(loop, 0) for loop in function.loops]
    _tuning.prune(function)
    del function.results[count:]
    return function


def _obstacle(function: Function, loop: str) -> str | None:
    if counting.increment_of(function.loops[loop].body, 0) != 1:
        return "it does not count its trips"
    return allowed.obstacle(function, function.nodes[loop]) or stages.obstacle(function)


def _weight(function: Function, loop: str) -> int:
    """The work of one trip, in small ops. The values that it hands on show how large it is."""
    body, shapes = function.loops[loop].body, function.nodes[loop].attr["output_shapes"].list.shape
    ops = sum(node.op not in ("Const", "Identity") for node in body.nodes.values())
    moving = (shape for place, shape in enumerate(shapes) if not counting.is_fixed(body, place))
    elements = sum(math.prod(max(size.size, 1) for size in shape.dim) for shape in moving)
    inner = sum(_GUESSED_TRIPS * _weight(body, each) for each in body.loops)
    return ops + elements // _ELEMENTS_FOR_AN_OP + inner


class _Counted:
    """A tuned copy of a function, which also says how many ops some of its loops have run."""

    def __init__(self, function: Function, loops: Collection[str], executor: str = "") -> None:
        """Uses `function` up."""
        self._count = len(function.results)
        self._weights = [_weight(function, loop) for loop in loops]
        for index, loop in enumerate(loops):
            dtype = function.nodes[loop].attr["T"].list.type[0]
            function.results.append(loop_output(loop, 0))
            function.result_types.append(definitions.declared(f"trips_of_loop_{index}", dtype))
        self.direct = execution.Direct.defined(_tuning.tuned_definitions(function), executor)

    def run(self, inputs: list[Any]) -> tuple[Sequence[Any], int]:
        outputs = self.direct.run(inputs) or ()
        if effects.is_asynchronous():
            return outputs[: self._count], 0
        counted = zip(outputs[self._count :], self._weights, strict=True)
        ops = sum(tensors.number_in(trips) * weight for trips, weight in counted)
        return outputs[: self._count], ops if ops >= LEAST_OPS else 0


class _Watched:
    """Runs a function whole until it is hot, and then in stages for as long as those gain."""

    def __init__(self, name: str, whole: _Counted, loops: list[str], note: Note) -> None:
        self._name, self._whole, self._loops, self._note = name, whole, loops, note
        self._ops = 0
        self._staged: _Staged | None = None

    def run(self, inputs: list[Any]) -> Sequence[Any]:
        if self._staged is None and self._ops >= HOT_OPS:
            self._staged = _Staged(_opened(self._name), self._loops, self._note)
        # A failed op stops all later ones when they run asynchronously.
        if self._staged and self._staged.has_a_use() and not effects.is_asynchronous():
            return self._staged.run(inputs)
        outputs, ops = self._whole.run(inputs)
        self._ops += ops
        return outputs


class _Staged:
    def __init__(self, whole: Function, loops: list[str], note: Note) -> None:
        self._arguments, self._results = whole.argument_names, list(whole.results)
        self._stages = [_Stage(stage, note) for stage in stages.split(whole, loops)]

    def has_a_use(self) -> bool:
        return any(stage.has_a_use() for stage in self._stages)

    def run(self, inputs: list[Any]) -> Sequence[Any]:
        held = dict(zip(self._arguments, inputs, strict=True))
        for stage in self._stages:
            outputs = stage.run([held[each] for each in stage.plan.inputs])
            held.update(zip(stage.plan.outputs, outputs, strict=True))
        return [values.as_list(held[each]) for each in self._results]


@dataclasses.dataclass
class _Variant:
    """A stage's calls with inputs of one kind."""

    ops: int = 0
    calls: int = 0
    kernel: kernels.Kernel | None = None
    failures: int = 0
    is_given_up: bool = False


class _Stage:
    def __init__(self, plan: stages.Stage, note: Note) -> None:
        self.plan, self._note = plan, note
        executor = execution.SINGLE_THREADED if _is_light(plan.function) else ""
        self._plain = _Counted(copy.deepcopy(plan.function), plan.loops, executor)
        self._watches: dict[Any, values.Watch] = collections.defaultdict(values.Watch)
        self._variants: dict[Any, _Variant] = collections.defaultdict(_Variant)
        self._tried: list[_Variant] = []

    def has_a_use(self) -> bool:
        is_hopeless = self._tried and all(variant.is_given_up for variant in self._tried)
        return bool(self.plan.loops) and not is_hopeless

    def run(self, inputs: list[Any]) -> Sequence[Any]:
        variant, outputs = _Variant(), None
        if self.has_a_use():
            try:
                dense = [values.as_buffer(each) for each in inputs]
            except Declined as reason:
                self._tried.append(variant)
                self._give_up(variant, str(reason))
            else:
                variant, outputs = self._under_xla(dense)
        if outputs is None:
            outputs, ops = self._plain.run(list(map(values.as_list, inputs)))
            variant.ops += ops
        return outputs

    def _under_xla(self, inputs: list[Any]) -> tuple[_Variant, Sequence[Any] | None]:
        leaves, layout = list(values.leaves(inputs)), tuple(map(values.layout, inputs))
        parts = tuple(each and each[2:] for each in layout)
        specs = tuple(self._watches[parts, place].see(leaf) for place, leaf in enumerate(leaves))
        variant = self._variants[layout, specs]
        # Each further form must earn twice as much, which bounds what compiling costs in all.
        is_hot = variant.calls >= LEAST_CALLS and variant.ops >= HOT_OPS << len(self._tried)
        if is_hot and variant.kernel is None and not variant.is_given_up:
            self._compile(variant, inputs, specs)
        variant.calls += 1
        kernel = variant.kernel
        return variant, None if kernel is None else self._run_kernel(variant, kernel, leaves)

    def _compile(self, variant: _Variant, inputs: list[Any], specs: Sequence[values.Spec]) -> None:
        self._tried.append(variant)
        try:
            variant.kernel = kernels.compiled(self.plan.function, inputs, specs)
        except Declined as reason:
            self._give_up(variant, str(reason))
        except Exception as error:
            logger.debug("Could not build %s for XLA", self.plan.function.name, exc_info=True)
            self._give_up(variant, f"it could not be built again ({_first_line(error)})")
        else:
            variant.calls = 0
            self._tell("under XLA")

    def _run_kernel(
        self, variant: _Variant, kernel: kernels.Kernel, leaves: list[Any]
    ) -> Sequence[Any] | None:
        try:
            outputs, reason = kernel.run(leaves), "its checks fail too often"
        except tf.errors.OpError as error:
            outputs, reason = None, f"it could not be run there ({_first_line(error)})"
        variant.failures += outputs is None
        if outputs is None and variant.failures > _SPARE_FAILURES + variant.calls // 4:
            self._give_up(variant, reason)
        return outputs

    def _give_up(self, variant: _Variant, reason: str) -> None:
        variant.kernel, variant.is_given_up = None, True
        self._tell(f"not under XLA: {reason}")

    def _tell(self, fate: str) -> None:
        for loop in self.plan.loops:
            self._note(loop, fate)


def _is_light(function: Function) -> bool:
    """Whether a stage has only a few updates and plain ops, which are quickest run in turn."""
    nodes = [node for node in function.nodes.values() if node.op != "Const"]
    is_plain = all(is_stateful(node) or not allowed.obstacle(function, node) for node in nodes)
    return is_plain and len(nodes) <= _FEW_OPS and not any(map(definitions.functions_of, nodes))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
