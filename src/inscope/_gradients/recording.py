"""A call under a tape outside. The tape is told of several small ops, and not of one.

Of one op with many results, a tape would fill in zeros for the unused results, and would know no
gradient of one result by another. So each result has an op of its own, which only notes the
gradient that arrives and wakes the call's *token*. The token's op then runs the backward function.

    inputs --> token --> token --> ... --> token --> each result that nothing else is computed from
                 '--> a result that others are computed from --^
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from inscope._compat import execution, gradients, tensors
from inscope._gradients import cotangents, derivatives
from inscope._gradients.cotangents import MARK, Cotangent, Dense, Items, Kind, Part, Unsupported
from inscope._gradients.derivatives import Question, Seed
from inscope._gradients.flags import ALWAYS

if TYPE_CHECKING:
    from inscope._gradients.taped import Plan, Taped

_UNSEEN = "A tape outside is asked for the gradient by a tensor from inside a loop or a branch."
_PARTS = "_inscope_cotangent"
"""Where the gradient of a list, on its way through a tape, keeps its marks."""
_CALL = "_inscope_call"
"""Where a list that a call has returned keeps that call, until it is cut into its items."""


def items_of(held: tf.Tensor, cut: Callable[[], Sequence[tf.Tensor]]) -> Sequence[tf.Tensor]:
    """The items of a list that a graph has returned. To a tape, each is a result of the call."""
    if (known := getattr(held, _CALL, None)) is None or (call := known[0]()) is None:
        return cut()
    return call.items(known[1], cut)  # type: ignore[no-any-return]


class Call:
    """One call as the tapes hold it. `values` are the tensors of the forward function's places."""

    def __init__(self, plan: Plan, values: list[tf.Tensor]) -> None:
        self.plan, self.values = plan, values
        self._items: dict[int, Sequence[tf.Tensor]] = {}
        self._begin(None)

    def _begin(self, asked: Sequence[tf.Tensor] | None) -> None:
        self._asked = asked
        self._given: dict[int, list[Part]] = {}
        self._given_items: dict[int, dict[int, tf.Tensor]] = {}
        self._awake: set[int] = set()

    def record(self) -> None:
        plan, values, record = self.plan, self.values, gradients.record_op
        inputs = [values[place] for place in plan.forward.watched]
        if len(plan.forward.results) == 1 and not (plan.forward.saved or plan.lists):
            record([values[plan.outer[0]]], inputs, self._only_result)
            return
        token = gradients.twin_of(_signal())
        record([token], inputs, self._inputs)
        for level, place in enumerate(plan.inner):
            record([values[place]], [token], functools.partial(self._result, place, level))
            earlier, token = token, gradients.twin_of(token)
            record([token], [values[place], earlier], functools.partial(self._link, level))
        self._last_token = token
        for place in plan.outer:
            self._mark(values[place], functools.partial(self._result, place, len(plan.inner)))
        for place in plan.lists:
            setattr(values[place], _CALL, (weakref.ref(self), place))

    def items(self, place: int, cut: Callable[[], Sequence[tf.Tensor]]) -> Sequence[tf.Tensor]:
        if place not in self._items:
            with gradients.unrecorded():
                self._items[place] = cut()
            for index, item in enumerate(self._items[place]):
                self._mark(item, functools.partial(self._item, place, index))
        return self._items[place]

    def _mark(self, value: tf.Tensor, arrive: Callable[[Any], list[Any]]) -> tf.Tensor:
        gradients.record_op([value], [self._last_token], arrive)
        return value

    def _only_result(self, gradient: Any) -> list[Any]:
        seeds = {self.plan.outer[0]: _parts_of(gradient)}
        return self._gradients(seeds, self.plan.forward.watched, frozenset())

    def _result(self, place: int, level: int, gradient: Any) -> list[Any]:
        signal = self._wake(level)
        self._given.setdefault(place, []).extend(_parts_of(gradient))
        return [signal]

    def _item(self, place: int, index: int, gradient: Any) -> list[Any]:
        signal = self._wake(len(self.plan.inner))
        self._given_items.setdefault(place, {})[index] = tf.convert_to_tensor(gradient)
        return [signal]

    def _wake(self, level: int) -> tf.Tensor | None:
        """A tape runs a token's op only if it has a gradient, and would add up several."""
        if (asked := gradients.sources_asked_for()) is not self._asked:
            self._begin(asked)
        if level in self._awake:
            return None
        self._awake.add(level)
        return _signal()

    def _asked_among(self, places: Sequence[int]) -> frozenset[int]:
        asked = set(map(id, self._asked or ()))
        return frozenset(place for place in places if id(self.values[place]) in asked)

    def _link(self, level: int, _: tf.Tensor) -> list[Any]:
        """Only where the tape is asked for a result's gradient does the walk stop at it."""
        place, gradient = self.plan.inner[level], None
        if self._asked_among([place]):
            cuts = self._asked_among(self.plan.inner[level + 1 :])
            (gradient,) = self._gradients(self._seeds(), (place,), cuts)
        return [gradient, self._wake(level)]

    def _inputs(self, _: tf.Tensor) -> list[Any]:
        plan, seeds = self.plan, self._seeds()
        try:
            asked = self._asked_among(plan.forward.results)
            if self._has_unseen_source(asked, frozenset(seeds)):
                raise plan.maker.refuse(_UNSEEN)
            return self._gradients(seeds, plan.forward.watched, asked.intersection(plan.inner))
        finally:
            self._begin(None)

    def _has_unseen_source(self, asked: frozenset[int], reached: frozenset[int]) -> bool:
        for place, items in self._items.items():
            is_asked = not set(map(id, items)).isdisjoint(map(id, self._asked or ()))
            if is_asked and self.plan.are_items_used(place, reached):
                return True
        return bool(asked) and self.plan.is_used_unseen(asked, reached)

    def _seeds(self) -> dict[int, list[Part]]:
        return self._given | {place: [self._of_items(place)] for place in self._given_items}

    def _of_items(self, place: int, is_marked: bool = False) -> Part:
        """A list that left the graph as a stack goes back in as one. XLA's has spare rows."""
        held, items = self.values[place], self._items[place]
        given = self._given_items.get(place, {})
        count = len(items) if held.dtype == tf.variant else held.shape[0]
        marks = tf.constant([float(index in given) for index in range(count)], MARK)
        dtype = derivatives.fullest_kind(self.plan.forward.tensors[place]).dtypes[0]
        kind = Kind(Items, (dtype, MARK), is_exact=False)
        if held.dtype == tf.variant:
            values = tensors.reserve_list(None, count, dtype)
            for index, gradient in given.items():
                values = tensors.set_item(values, index, gradient)
            return kind.build([values, tensors.list_from_tensor(marks, [])], ALWAYS, True)
        zeros = tf.zeros(held.shape[1:], dtype)
        stack = tf.stack([given.get(index, zeros) for index in range(count)]) if count else held
        is_whole = len(given) == count and not is_marked
        return Dense.of(stack) if is_whole else kind.build([stack, marks], ALWAYS, True)

    def _gradients(
        self, seeds: dict[int, list[Part]], wanted: tuple[int, ...], cuts: frozenset[int]
    ) -> list[Any]:
        try:
            found = self._run_backward(seeds, wanted, cuts)
        except Unsupported as error:
            raise self.plan.maker.refuse(str(error)) from None
        return [_for_tape(each, self.values[p]) for each, p in zip(found, wanted, strict=True)]

    def _run_backward(
        self, given: dict[int, list[Part]], wanted: tuple[int, ...], cuts: frozenset[int]
    ) -> list[Cotangent]:
        plan, is_eager = self.plan, execution.is_eager()
        parts = [(place, part) for place in sorted(given) for part in given[place]]
        seeds = tuple([Seed(place, part.kind) for place, part in parts])
        feeds = [leaf for _, part in parts for leaf in part.leaves]
        if (found := plan.backward(Question(seeds, wanted, cuts, is_eager))) is None:
            seeds = plan.forward.general_question(
                not given.keys().isdisjoint(plan.forward.saved)
            ).seeds
            feeds = [feed for seed in seeds for feed in self._padded(seed, given)]
            found = plan.backward(Question(seeds, wanted, cuts, is_eager))
        if found is None:
            raise Unsupported("This gradient needs a value that the call has not kept.")
        backward, places, taped = found
        if taped is None:
            return [()] * len(wanted)
        if is_eager and execution.no_tape():
            outputs = taped.runner.run_unrecorded(feeds + [self.values[place] for place in places])
            return backward.cotangents(outputs, outputs)
        feeds += map(self._on_tape, places)
        if is_eager:
            outputs = taped.run(feeds)
            return backward.cotangents(outputs, outputs)
        flags = _eagerly(taped, feeds) if backward.has_flags else ()
        return backward.cotangents(taped.runner.run_as_stock(feeds), flags)

    def _padded(self, seed: Seed, given: dict[int, list[Part]]) -> list[tf.Tensor]:
        """What the general backward function takes for one result, reached or not."""
        parts, like = given.get(seed.place, ()), self.values[seed.place]
        if seed.place in self._items:
            part = self._of_items(seed.place, is_marked=True)
        else:
            (part,) = cotangents.fitted(parts, (seed.kind,), like)
        return [*part.leaves, *([tf.constant(bool(parts))] if seed.is_flagged else [])]

    def _on_tape(self, place: int) -> tf.Tensor:
        """A saved value as a tape must see it, if it differentiates the backward function."""
        if place not in self.plan.forward.saved:
            return self.values[place]
        arrive = functools.partial(self._result, place, len(self.plan.inner))
        return self._mark(gradients.twin_of(self.values[place]), arrive)


@functools.cache
def _signal() -> tf.Tensor:
    return execution.to_eager(0.0, tf.float32)


def _parts_of(gradient: Any) -> list[Part]:
    return list(getattr(gradient, _PARTS, None) or cotangents.of_gradient(gradient, ALWAYS))


def _for_tape(cotangent: Cotangent, like: tf.Tensor) -> Any:
    if not cotangent:
        return None
    part = cotangents.as_one(cotangent, like)
    if type(part) is not Items:
        return part.gradient(like)
    values = tf.identity(part.leaves[0])
    setattr(values, _PARTS, (part,))
    return values


def _eagerly(taped: Taped, feeds: list[tf.Tensor]) -> Sequence[tf.Tensor]:
    """Which gradients there are does not depend on the seeds' values, which a Jacobian hides."""
    with tf.init_scope():
        return taped.runner.run_unrecorded(list(map(_zeros_if_symbolic, feeds)))


def _zeros_if_symbolic(feed: tf.Tensor) -> tf.Tensor:
    if not tf.is_symbolic_tensor(feed):
        return feed
    known = tf.get_static_value(feed)
    return tf.zeros(feed.shape, feed.dtype) if known is None else tf.constant(known, feed.dtype)
