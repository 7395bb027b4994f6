"""The gradient of a loop is a loop, which carries for each gradient whether it is there.

Most such flags are known while the graph is built: one for the first backward trip, and one for
all later ones. The body is traced with a guess of them, and again if the guess was wrong. Only a
flag that the trips themselves decide becomes a loop variable.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import tensorflow as tf

from inscope._compat import gradients, graphs, regions, tensors
from inscope._gradients import cotangents, lists, saving, trips
from inscope._gradients.cotangents import MARK, Cotangent, Dense, Items, Kind, Part, Rows
from inscope._gradients.flags import ALWAYS, NEVER, Flag, either
from inscope._gradients.lists import Term

if TYPE_CHECKING:
    from inscope._gradients.walk import Walk

_Guess = dict[Kind, Flag | None]
"""The parts of a variable's gradient, each with its flag on later trips. None if that varies."""
_Reader = Callable[[], Part]


def backward(walk: Walk, op: tf.Operation, given: Sequence[Cotangent]) -> list[Sequence[Term]]:
    body = regions.body_of(op)
    if not walk.keeps_rows:
        given = [_without_rows(*pair) for pair in zip(given, op.outputs, strict=True)]
    present = cotangents.presence([part for cotangent in given for part in cotangent])
    guesses = {
        index: _first_guess(walk, body.inputs[index], cotangent, present)
        for index, cotangent in enumerate(given)
        if (cotangent or body.inputs[index] in walk.paths) and not trips.is_invariant(body, index)
    }
    while True:
        attempt = _Attempt(walk, op, given, guesses)
        attempt.loop.graph.trace(attempt.trip)
        regions.update(op)
        if attempt.better == guesses:
            return attempt.finish()
        guesses = attempt.better


def _without_rows(cotangent: Cotangent, like: tf.Tensor) -> Cotangent:
    return cotangents.total([cotangents.as_dense(part, like) for part in cotangent], like)


def _first_guess(walk: Walk, variable: tf.Tensor, given: Cotangent, present: Flag) -> _Guess:
    if variable not in walk.paths:
        return {part.kind: NEVER for part in given}
    if given:
        return {part.kind: part.present for part in given}
    if variable.dtype != tf.variant:
        return {Kind(Dense, (variable.dtype,)): present}
    item = gradients.spec_within(variable)
    return {Kind(Items, (item.dtype, MARK)): present} if item and item.dtype.is_floating else {}


@dataclasses.dataclass
class _Carried:
    """One part of the gradient of a forward loop's variable."""

    first: Part
    later: Flag | None
    variables: list[saving.Variable]
    flag: saving.Variable | None

    @property
    def must_be_clean(self) -> bool:
        return self.later != self.first.present or self.first.kind.cls is Items


class _Attempt:
    def __init__(
        self, walk: Walk, op: tf.Operation, given: Sequence[Cotangent], guesses: dict[int, _Guess]
    ) -> None:
        self._walk, self._op, self._given = walk, op, given
        self.loop, self.better = saving.Loop(op), dict(guesses)
        self._body = self.loop.forward
        self._carried = {index: self._enter(index, guess) for index, guess in guesses.items()}
        self._sums: dict[int, list[_Reader]] = {}
        self._seen: dict[Flag, saving.Variable] = {}

    def _enter(self, index: int, guess: _Guess) -> list[_Carried]:
        found = []
        for part in cotangents.fitted(self._given[index], tuple(guess), self._op.outputs[index]):
            later = guess[part.kind]
            flag = self.loop.variable(part.present.tensor(), []) if later is None else None
            found.append(carried := _Carried(part, later, [], flag))
            carried.first = part.cleaned() if carried.must_be_clean else part
            carried.variables = self._variables(carried.first, self._body.inputs[index])
        return found

    def _variables(self, first: Part, like: tf.Tensor) -> list[saving.Variable]:
        shapes = (spec.shape for spec in first.kind.specs(like))
        return list(map(self.loop.variable, first.leaves, shapes))

    def trip(self) -> list[tf.Tensor]:
        is_first = Flag.of(tf.equal(self.loop.counter.now, 0))
        self._note_writes(is_first)
        seeds = [
            (self._body.outputs[index], [self._in_trip(each, is_first) for each in carried])
            for index, carried in self._carried.items()
        ]
        found = self._walk.through(self._body, seeds)
        for index, terms in enumerate(found[: len(self._given)]):
            if index in self._carried:
                self._leave(index, lists.total(terms, self._body.inputs[index]))
            elif terms:
                self._sums[index] = self._add_up(index, terms)
        return self.loop.results()

    def _note_writes(self, is_first: Flag) -> None:
        for index in self._carried:
            writes = trips.writes_of(self._body, index)
            if not writes or self._op.inputs[index] in self._walk.paths:
                continue
            if trips.never_overwrite(writes):
                self._walk.surviving.update(dict.fromkeys(writes, ALWAYS))
            elif len(writes) == 1 and trips.always_overwrites(writes[0]):
                self._walk.surviving[writes[0]] = is_first

    def _in_trip(self, carried: _Carried, is_first: Flag) -> Part:
        first = carried.first
        if carried.flag is not None:
            present = Flag.of(carried.flag.now)
        else:
            present = (is_first & first.present) | (~is_first & (carried.later or NEVER))
        leaves = [variable.now for variable in carried.variables]
        return first.kind.build(leaves, present, carried.must_be_clean)

    def _leave(self, index: int, found: Cotangent) -> None:
        like, guess = self._body.inputs[index], self.better[index]
        found = found if self._walk.keeps_rows else _without_rows(found, like)
        layout = cotangents.joined([*guess, *(part.kind for part in found)])
        parts = cotangents.fitted(found, layout, like)
        if layout != tuple(guess):
            self.better[index] = {part.kind: self._as_guess(part.present) for part in parts}
            return
        for carried, part in zip(self._carried[index], parts, strict=True):
            if carried.flag is not None:
                carried.flag.next = part.present.tensor()
            elif part.present != carried.later:
                # A flag that only narrows is tried once more, so the attempts come to an end.
                is_narrower = part.present.implies(carried.later or NEVER)
                later = self._as_guess(part.present) if is_narrower else None
                self.better[index] = {**self.better[index], part.kind: later}
            leaves = (part.cleaned() if carried.must_be_clean else part).leaves
            for variable, leaf in zip(carried.variables, leaves, strict=True):
                variable.next = leaf

    def _as_guess(self, flag: Flag) -> Flag | None:
        return None if self._varies(flag) else flag

    def _varies(self, flag: Flag) -> bool:
        inner = self.loop.graph
        return flag.reads(lambda t: t.graph is self._body or graphs.is_within(t.graph, inner))

    def _add_up(self, index: int, terms: Sequence[Term]) -> list[_Reader]:
        """The gradient of what is the same on every trip, such as a weight."""
        like = self._body.inputs[index]
        layout = cotangents.joined([term.kind for term in terms])
        if layout[0].cls is Items:
            return [self._add_items(index, layout[0], terms)]
        parts = lists.total(terms, like)
        parts = parts if self._walk.keeps_rows else _without_rows(parts, like)
        return [(self._collect if type(p) is Rows else self._add)(index, p) for p in parts]

    def _start(self, index: int, kind: Kind) -> list[saving.Variable]:
        with self.loop.outside():
            zeros = kind.absent(self._op.inputs[index])
        return self._variables(zeros, self._body.inputs[index])

    def _add(self, index: int, part: Part) -> _Reader:
        part = part.cleaned() if self._varies(part.present) else part
        (variable,) = self._start(index, part.kind)
        variable.next = tf.raw_ops.AddN(inputs=[variable.now, part.leaves[0]])
        ever = self._on_any_trip(part.present)
        return lambda: part.kind.build([variable.last], ever(), part.is_clean)

    def _add_items(self, index: int, kind: Kind, terms: Sequence[Term]) -> _Reader:
        variables = self._start(index, kind)
        so_far = kind.build([variable.now for variable in variables], ALWAYS, True)
        (summed,) = lists.total([so_far, *terms], self._body.inputs[index])
        for variable, leaf in zip(variables, summed.leaves, strict=True):
            variable.next = leaf
        ever = self._on_any_trip(either(term.present for term in terms))
        return lambda: kind.build([variable.last for variable in variables], ever(), True)

    def _collect(self, index: int, part: Part) -> _Reader:
        """Each trip's rows go in a list, as eagerly. Adding them up would cost the whole table."""
        part = part.cleaned() if self._varies(part.present) else part
        specs, variables = part.kind.specs(self._body.inputs[index]), []
        for leaf, spec in zip(part.leaves, specs, strict=True):
            with self.loop.outside():
                empty = tensors.empty_list(spec.shape, spec.dtype)
            variables.append(variable := self.loop.variable(empty, []))
            variable.next = tensors.push_back(variable.now, leaf)
        ever = self._on_any_trip(part.present)

        def read() -> Part:
            none = part.kind.absent(self._op.inputs[index]).leaves
            leaves = map(_joined, (variable.last for variable in variables), none, specs)
            return part.kind.build(list(leaves), ever(), part.is_clean)

        return read

    def _on_any_trip(self, flag: Flag) -> Callable[[], Flag]:
        if not self._varies(flag):
            return lambda: self._ran & flag
        if flag not in self._seen:
            with self.loop.outside():
                never = tf.constant(False)
            variable = self._seen[flag] = self.loop.variable(never, [])
            variable.next = tf.logical_or(variable.now, flag.tensor())
        return lambda: Flag.of(self._seen[flag].last)

    @functools.cached_property
    def _ran(self) -> Flag:
        return trips.when_run(self._op)

    def finish(self) -> list[Sequence[Term]]:
        self.loop.build()
        found: list[Sequence[Term]] = []
        for index, given in enumerate(self._given):
            if index in self._carried:
                found.append([self._after(carried) for carried in self._carried[index]])
            else:
                found.append([*given, *(read() for read in self._sums.get(index, ()))])
        return found

    def _after(self, carried: _Carried) -> Part:
        first = carried.first
        if carried.flag is not None:
            present = Flag.of(carried.flag.last)
        else:
            present = (self._ran & (carried.later or NEVER)) | (~self._ran & first.present)
        leaves = [variable.last for variable in carried.variables]
        return first.kind.build(leaves, present, carried.must_be_clean)


def _joined(pieces: tf.Tensor, empty: tf.Tensor, spec: tf.TensorSpec) -> tf.Tensor:
    """A piece of no rows gives the shape, where no trip was made."""
    pieces = tensors.push_back(pieces, empty)
    joined = tensors.concat_list(pieces, spec.dtype, element_shape=spec.shape)
    joined.set_shape(spec.shape)
    return joined
