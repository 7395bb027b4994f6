"""The functions that differentiate a finished one for a tape outside it.

The forward function also returns what the backward rules read. That must be settled before anyone
knows which results will be differentiated, so it is what the *general* backward function reads,
which takes a flagged gradient for every result. A quicker one is then made for each set of results
that a tape really reaches.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from inscope._compat import gradients, graphs, regions, tensors
from inscope._gradients import cotangents, lists, saving
from inscope._gradients.cotangents import MARK, Cotangent, Dense, Items, Kind, Part
from inscope._gradients.flags import ALWAYS, Flag
from inscope._gradients.paths import Paths
from inscope._gradients.walk import Walk


class Seed(NamedTuple):
    """A gradient that comes in, for the forward tensor in this place."""

    place: int
    kind: Kind
    is_flagged: bool = False


class Question(NamedTuple):
    """What a backward function is for. Tensors are named by their places in `Forward.tensors`."""

    seeds: tuple[Seed, ...]
    wanted: tuple[int, ...]
    cuts: frozenset[int] = frozenset()
    keeps_rows: bool = True


@dataclasses.dataclass
class _Answer:
    kind: Kind
    leaves: slice
    flag: int | None
    """The output that says whether it is there. None if it always is."""


@dataclasses.dataclass
class Backward:
    """Its inputs are the seeds' leaves, each followed by its flag, and then what it `reads`."""

    graph: regions.Backward
    inputs: list[tf.Tensor]
    reads: list[tf.Tensor]
    answers: list[list[_Answer]]

    @property
    def has_flags(self) -> bool:
        return any(answer.flag is not None for answers in self.answers for answer in answers)

    def cotangents(
        self, outputs: Sequence[tf.Tensor], flags: Sequence[tf.Tensor]
    ) -> list[Cotangent]:
        """`flags` are eager outputs. In a Jacobian `outputs` are not."""
        holds: dict[int | None, bool] = {None: True}
        found = []
        for answers in self.answers:
            for answer in answers:
                if answer.flag not in holds:
                    holds[answer.flag] = bool(flags[answer.flag or 0].numpy())
            there = (answer for answer in answers if holds[answer.flag])
            found.append(tuple(a.kind.build(outputs[a.leaves], ALWAYS, True) for a in there))
        return found


def fullest_kind(tensor: tf.Tensor) -> Kind:
    """The kind that any gradient of `tensor` can be given as."""
    if gradients.is_column(tensor):
        return Kind(Items, (tensor.dtype, MARK), is_exact=False)
    if tensor.dtype != tf.variant:
        return Kind(Dense, (tensor.dtype,))
    return Kind(Items, lists.columns_for(tensor), is_exact=False)


def build_backward(forward: Forward, question: Question) -> Backward:
    """May give the regions of `graph` further outputs, which no earlier function of it has."""
    reads: dict[int, tuple[tf.Tensor, tf.Tensor]] = {}

    def fetch(tensor: tf.Tensor) -> tf.Tensor:
        tensor = saving.origin_of(tensor)
        if tensor.op.type == "Const":
            return saving.copy_of_constant(tensor)
        if tensor.dtype == tf.variant and forward.is_for_xla:
            return saving.by_way_of_a_stack(tensor)
        if id(tensor) not in reads:
            reads[id(tensor)] = tensor, regions.new_input(built, tensor.dtype, tensor.shape, tensor)
            saving.note_like(reads[id(tensor)][1], tensor)
        return reads[id(tensor)][1]

    with tf.init_scope():
        built = regions.Backward(forward.graph, fetch)
        backward = Backward(built, [], [], [])
        built.trace(lambda: _trace(backward, forward.tensors, question), forward.is_for_xla)
    backward.reads = [tensor for tensor, _ in reads.values()]
    backward.inputs += [placeholder for _, placeholder in reads.values()]
    return backward


def _trace(backward: Backward, places: Sequence[tf.Tensor], question: Question) -> list[tf.Tensor]:
    seeds = [_taken_in(backward, seed, places[seed.place]) for seed in question.seeds]
    wanted = [places[place] for place in question.wanted]
    walk = Walk(
        Paths((tensor for tensor, _ in seeds), wanted),
        keeps_rows=question.keeps_rows and not graphs.in_xla(),
        cuts=frozenset(id(places[place]) for place in question.cuts),
        run_custom=gradients.with_tapes_on,
        defers_failures=True,
    )
    outputs: list[tf.Tensor] = []
    flags: dict[Flag, int | None] = {ALWAYS: None}
    for cotangent, like in zip(walk.gradients(seeds, wanted), wanted, strict=True):
        if cotangent and not question.keeps_rows:
            cotangent = (cotangents.as_dense(cotangents.as_one(cotangent, like), like),)
        backward.answers.append([_given_out(part, outputs, flags) for part in cotangent])
    return list(map(tf.identity, outputs))


def _taken_in(backward: Backward, seed: Seed, like: tf.Tensor) -> tuple[tf.Tensor, list[Part]]:
    def new(spec: tf.TensorSpec, within: tf.Tensor | None = None) -> tf.Tensor:
        backward.inputs.append(regions.new_input(backward.graph, spec.dtype, spec.shape, within))
        return backward.inputs[-1]

    if seed.kind.cls is Items and gradients.is_column(like):
        stacks = new(tf.TensorSpec.from_tensor(like)), new(tf.TensorSpec(like.shape[:1], MARK))
        leaves = [tensors.list_from_tensor(stack, stack.shape[1:]) for stack in stacks]
        like = like.op.inputs[0]
    else:
        first, *others = seed.kind.specs(like)
        leaves = [new(first, like if like.dtype == tf.variant else None), *map(new, others)]
    present = Flag.of(new(tf.TensorSpec([], tf.bool))) if seed.is_flagged else ALWAYS
    return like, [seed.kind.build(leaves, present, True)]


def _given_out(part: Part, outputs: list[tf.Tensor], flags: dict[Flag, int | None]) -> _Answer:
    if part.present not in flags:
        flags[part.present] = len(outputs)
        outputs.append(part.present.tensor())
    outputs += part.leaves
    return _Answer(
        part.kind, slice(len(outputs) - len(part.leaves), len(outputs)), flags[part.present]
    )


class Forward:
    """A function's graph, with the further outputs that gradients by some of its inputs need."""

    def __init__(
        self,
        graph: tf.Graph,
        outputs: Sequence[tf.Tensor],
        watched: Sequence[int],
        is_repeated: bool,
        is_for_xla: bool,
    ) -> None:
        """`is_repeated` says that its gradient may be differentiated in turn."""
        self.graph, self.watched, self.is_for_xla = graph, tuple(watched), is_for_xla
        self.tensors = [*graph.inputs, *map(_as_returned, outputs)]
        self.first_output, self._sources = len(graph.inputs), [graph.inputs[i] for i in watched]
        self._places = {
            id(saving.origin_of(t)): p for p, t in reversed(list(enumerate(self.tensors)))
        }
        self._first_saved = len(self.tensors)
        self.results = self._differentiable(range(self.first_output, self._first_saved))
        self.saved: list[int] = []
        """The places of the saved tensors that have a gradient themselves."""
        self.backwards: dict[Question, Backward] = {}
        while self.results:
            self._save_for(self.general_question())
            saved = self._differentiable(range(self._first_saved, len(self.tensors)))
            if not is_repeated or saved == self.saved:
                break
            self.saved = saved

    def _differentiable(self, places: range) -> list[int]:
        paths = Paths((self.tensors[place] for place in places), self._sources)
        return [place for place in places if self.tensors[place] in paths]

    def general_question(self, with_saved: bool = True) -> Question:
        places = [*self.results, *(self.saved if with_saved else ())]
        seeds = (Seed(p, fullest_kind(self.tensors[p]), len(places) > 1) for p in places)
        return Question(tuple(seeds), self.watched)

    def _save_for(self, question: Question) -> None:
        self.backwards[question] = build_backward(self, question)
        for tensor in self.backwards[question].reads:
            if self._places.setdefault(id(tensor), len(self.tensors)) == len(self.tensors):
                self.tensors.append(tensor)

    def places_of(self, read: Sequence[tf.Tensor]) -> list[int] | None:
        """None if the forward function does not return them all."""
        places = [self._places.get(id(tensor), -1) for tensor in read]
        return None if -1 in places else places

    def inner_results(self) -> list[int]:
        """The results that another is computed from, in the order of the graph."""
        paths = Paths((self.tensors[place] for place in (*self.results, *self.saved)), [])
        inner = [place for place in self.results if paths.uses_of(self.tensors[place])]
        return sorted(inner, key=lambda place: regions.position_of(self.tensors[place].op))


def _as_returned(output: tf.Tensor) -> tf.Tensor:
    """A function's outputs are copies of what its body returned."""
    return output.op.inputs[0] if output.op.type == "Identity" else output
