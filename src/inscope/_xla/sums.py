"""A variable that only adds up terms, as a weight's gradient does, is summed after the loop.

One product of two stacks takes far less time than a small product on each trip.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from inscope._xla.builder import Declined, Scattered, known, may_be_stacked
from inscope._xla.scan import Later, Scan, Variable

_ADDITIONS = ("AddN", "AddV2", "Add")


@dataclasses.dataclass(frozen=True)
class Terms:
    """A sum whose length varies. A loop can only add to it, and it is made after the loop."""

    rows: tuple[Scattered, ...] = ()
    starts: tuple[int, ...] = ()
    """The places of the loop's variables that are among its terms."""

    def add(self, _: Any, other: Any) -> Terms:
        if type(other) is not Terms:
            raise Declined("the shape of one of its variables varies")
        return Terms(self.rows + other.rows, self.starts + other.starts)


def move_out(scan: Scan, variable: Variable, used: Iterable[tf.Tensor]) -> Later | None:
    """Leaves in the loop the terms that must stay. Gives the last value, if any has been moved.

    `used` has what else the loop hands on. No op shows those uses.
    """
    total = variable.next
    if total.op.type not in _ADDITIONS or not total.dtype.is_floating or total.consumers():
        return None
    terms = _terms(total)
    is_only_summed = [op.type in _ADDITIONS for op in variable.now.consumers()] == [True]
    inner = {id(each) for each in (variable.now, *_partial_sums(total))}
    if not is_only_summed or not inner.isdisjoint([*map(id, used), *scan.kept]):
        return None
    if sum(t is variable.now for t in terms) != 1 or any(t.shape != total.shape for t in terms):
        return None
    found = [None if term is variable.now else _summed(scan, term) for term in terms]
    if not (moved := [later for later in found if later is not None]):
        return None
    staying = [term for term, later in zip(terms, found, strict=True) if later is None]
    variable.next = _added(scan, *staying)
    return lambda: _added(scan, variable.last, *(later() for later in moved))


def after_loop(scan: Scan, place: int, first: tf.Tensor, value: Any) -> Later:
    """For the variable at `place`, which a trip leaves as `value`."""
    if type(value) is not Terms or value.starts != (place,):
        raise Declined("the shape of one of its variables varies")
    totals = [of_rows(scan, each) for each in value.rows]
    return lambda: _added(scan, first, *(total() for total in totals))


def _added(scan: Scan, *terms: tf.Tensor) -> tf.Tensor:
    return scan.builder.build(lambda *each: tf.add_n(list(each)), *terms)


def _is_a_partial_sum(tensor: tf.Tensor) -> bool:
    return tensor.op.type in _ADDITIONS and len(tensor.consumers()) == 1


def _partial_sums(total: tf.Tensor) -> list[tf.Tensor]:
    within = (_partial_sums(each) for each in total.op.inputs if _is_a_partial_sum(each))
    return [total, *(each for found in within for each in found)]


def _terms(total: tf.Tensor) -> list[tf.Tensor]:
    sums = _partial_sums(total)
    inner = set(map(id, sums))
    return [term for each in sums for term in each.op.inputs if id(term) not in inner]


def _summed(scan: Scan, term: tf.Tensor) -> Later | None:
    if scan.bound is None:
        return None
    if id(term) in scan.scope.scattered:
        return of_rows(scan, scan.scope.scattered[id(term)])
    return _of_products(scan, term.op) if term.op.type == "MatMul" else None


def of_rows(scan: Scan, each: Scattered) -> Later:
    rows, places = scan.stack_of(each.row), scan.stack_of(each.place)

    def build() -> tf.Tensor:
        builder, order = scan.builder, known(places())
        if order is not None and sorted(order) == list(range(known(each.length) or 0)):
            return each.finish(builder.gathered(rows(), builder.constant(order.argsort())))
        return each.finish(
            builder.build(tf.math.unsorted_segment_sum, rows(), places(), each.length)
        )

    return build


def _of_products(scan: Scan, op: tf.Operation) -> Later | None:
    if not op.get_attr("transpose_a") or op.get_attr("transpose_b"):
        return None
    reads_a_stack = any(id(each) in scan.scope.ahead for each in op.inputs)
    size = sum(each.shape.num_elements() for each in op.inputs)
    if not reads_a_stack or not may_be_stacked(scan.scope, size):
        return None
    left, right = map(scan.stack_of, op.inputs)

    def product(*stacks: tf.Tensor) -> tf.Tensor:
        flat = (tf.reshape(stack, [-1, stack.shape[2]]) for stack in stacks)
        return tf.matmul(*flat, transpose_a=True)

    return lambda: scan.builder.build(product, left(), right())
