"""A function that runs under a tape outside: the plan for each set of watched inputs."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from inscope._compat import execution, gradients, graphs, regions
from inscope._gradients import derivatives, paths, recording, uses
from inscope._gradients.derivatives import Backward, Question
from inscope._gradients.flags import ALWAYS


class Maker(Protocol):
    def runner(self, function: Any) -> execution.Runner: ...

    def refuse(self, reason: str) -> Exception:
        """The error for a gradient that cannot be eager's."""

    @property
    def attributes(self) -> dict[str, Any]: ...


class Taped:
    """Runs one function so that the tapes that watch its inputs can differentiate it."""

    def __init__(self, runner: execution.Runner, maker: Maker) -> None:
        self.runner, self.maker = runner, maker
        self.graph = runner.function.graph
        self.outputs = list(self.graph.outputs)
        inputs = enumerate(self.graph.inputs)
        self._candidates = [i for i, tensor in inputs if gradients.may_have_gradient(tensor)]
        self._plans: dict[tuple[Any, ...], Plan] = {}

    def run(self, feeds: list[tf.Tensor]) -> Sequence[tf.Tensor]:
        runner, is_on_a_tape = self.runner, gradients.is_on_a_tape
        certain, uncertain = self._variables
        gradients.note_accessed(variables := [variable() for variable in certain])
        inputs = feeds + runner.captures()
        order = gradients.order_of_tapes(inputs)
        if not (order or uncertain):
            return runner.run_unrecorded(feeds)
        if gradients.has_tangents(inputs):
            return runner.run_as_stock(feeds)
        watched = [index for index in self._candidates if is_on_a_tape([inputs[index]])]
        if uncertain and not execution.no_tape():
            # Until a variable is used, nothing shows which tapes will watch it.
            may_be = (use.place for use in uncertain if use.variable().trainable)
            watched = sorted({*watched, *may_be})
            order = order if any(v.trainable for v in variables) else gradients.HIGHER_ORDER
        plan = self._plan(order, watched)
        outputs = plan.runner.run_unrecorded(feeds)
        if uncertain:
            flags = zip(uncertain, outputs[len(self.outputs) :], strict=False)
            gradients.note_accessed([use.variable() for use, flag in flags if flag.numpy()])
        if plan.forward.results:
            recording.Call(plan, [*inputs, *outputs]).record()
        return outputs[: len(self.outputs)]

    def _plan(self, order: int, watched: list[int]) -> Plan:
        if (key := (order, *watched)) not in self._plans:
            with regions.lock:
                outputs = [*self.outputs, *(use.flag for use in self._variables[1])]
                self._plans[key] = Plan(self, outputs, watched, order > gradients.FIRST_ORDER)
        return self._plans[key]

    @functools.cached_property
    def _variables(self) -> tuple[list[Callable[[], Any]], list[_Use]]:
        """Those that every call uses, and the others."""
        graph, uncertain = self.graph, []
        certain: list[Callable[[], Any]] = []
        captured = {id(outer): inner for outer, inner in graph.captures}
        for variable in graph.variables:
            inner = captured.get(id(variable.handle))
            with regions.lock, tf.init_scope(), regions.inside(graph):
                if inner is None or (flag := uses.when_used(inner)) == ALWAYS:
                    certain.append(weakref.ref(variable))
                else:
                    place = paths.index_of(inner, graph.inputs) or 0
                    uncertain.append(_Use(weakref.ref(variable), place, tf.identity(flag.tensor())))
        return certain, uncertain


class _Built(NamedTuple):
    backward: Backward
    places: list[int]
    """Of what it reads."""
    taped: Taped | None
    """None if it has nothing to do."""


class _Use(NamedTuple):
    variable: Callable[[], Any]
    place: int
    flag: tf.Tensor


class Plan:
    """What the calls have in common in which the same inputs are watched."""

    def __init__(
        self, taped: Taped, outputs: list[tf.Tensor], watched: Sequence[int], is_repeated: bool
    ) -> None:
        self.maker, self.runner = taped.maker, taped.runner
        self._owner, attributes = taped.runner.function, taped.maker.attributes
        self.forward = forward = derivatives.Forward(
            taped.graph, outputs, watched, is_repeated, regions.is_for_xla(attributes)
        )
        outputs = [*outputs, *forward.tensors[forward.first_output + len(outputs) :]]
        if len(outputs) > len(taped.outputs):
            with regions.with_outputs(self._owner, outputs, attributes) as function:
                self.runner = self.maker.runner(function)
        self._unseen: dict[tuple[frozenset[int], frozenset[int]], bool] = {}
        self.inner = forward.inner_results()
        self.lists = [place for place in forward.results if _is_list(forward.tensors[place])]
        self.outer = [place for place in forward.results if place not in self.inner]
        self._backwards: dict[Question, _Built | None] = {}

    def is_used_unseen(self, asked: frozenset[int], reached: frozenset[int]) -> bool:
        if (key := (asked, reached)) not in self._unseen:
            known = self.forward.tensors
            targets = [known[place] for place in reached]
            self._unseen[key] = any(paths.is_used_unseen(known[place], targets) for place in asked)
        return self._unseen[key]

    def are_items_used(self, place: int, reached: frozenset[int]) -> bool:
        known = self.forward.tensors
        return paths.are_items_used(known[place], [known[each] for each in reached])

    def backward(self, question: Question) -> _Built | None:
        """None if it would read what the forward function does not return."""
        if question not in self._backwards:
            with regions.lock:
                self._backwards[question] = self._build(question)
        return self._backwards[question]

    def _build(self, question: Question) -> _Built | None:
        forward = self.forward
        backward = forward.backwards.get(question)
        backward = backward or derivatives.build_backward(forward, question)
        if (places := forward.places_of(backward.reads)) is None:
            return None
        if not (backward.graph.outputs or backward.graph.control_outputs):
            return _Built(backward, places, None)
        with tf.init_scope():
            function = graphs.make_function(backward.graph, backward.inputs, self.maker.attributes)
            return _Built(backward, places, Taped(self.maker.runner(function), self.maker))


def _is_list(tensor: tf.Tensor) -> bool:
    return tensor.dtype == tf.variant or gradients.is_column(tensor)
