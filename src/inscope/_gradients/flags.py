"""Conditions that the graph decides, simplified while it is built.

Most of them come out as always or never, and then cost no op. Two that are equal here are one
condition, which lets many gradients share one test.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable

import tensorflow as tf

from inscope._compat import graphs, regions

_MOST_CASES = 6
"""A longer condition is computed, and goes on as one tensor."""
_serials = itertools.count()


@dataclasses.dataclass(frozen=True, order=True)
class _Test:
    serial: int
    is_true: bool
    tensor: tf.Tensor = dataclasses.field(compare=False)

    def __invert__(self) -> _Test:
        return _Test(self.serial, not self.is_true, self.tensor)

    def built(self) -> tf.Tensor:
        return self.tensor if self.is_true else tf.logical_not(self.tensor)


_Case = frozenset[_Test]


@dataclasses.dataclass(frozen=True)
class Flag:
    """Holds if every test of one of its cases does."""

    cases: frozenset[_Case]

    @staticmethod
    def of(condition: tf.Tensor) -> Flag:
        """Of a scalar bool tensor. An eager one is read at once."""
        if not tf.is_symbolic_tensor(condition):
            return ALWAYS if condition.numpy() else NEVER
        known = regions.notes_of(condition.graph, "tests")
        test = known.setdefault(id(condition), _Test(next(_serials), True, condition))
        return Flag(frozenset({frozenset({test})}))

    def __or__(self, other: Flag) -> Flag:
        return self if self == other else _simplified(self.cases | other.cases)

    def __and__(self, other: Flag) -> Flag:
        joined = (mine | theirs for mine in self.cases for theirs in other.cases)
        return _simplified(case for case in joined if not any(~test in case for test in case))

    def __invert__(self) -> Flag:
        failures = (Flag(frozenset(frozenset({~test}) for test in case)) for case in self.cases)
        return functools.reduce(Flag.__and__, failures, ALWAYS)

    def implies(self, other: Flag) -> bool:
        """False too where that is not evident."""
        return all(any(theirs <= mine for theirs in other.cases) for mine in self.cases)

    def reads(self, holds: Callable[[tf.Tensor], bool]) -> bool:
        """Whether `holds` for any tensor that this tests."""
        return any(holds(test.tensor) for case in self.cases for test in case)

    def tensor(self) -> tf.Tensor:
        """The condition as a bool of the default graph."""
        if self in (ALWAYS, NEVER):
            return tf.constant(self == ALWAYS)
        graph = graphs.default_graph()
        built = regions.notes_of(graph, "flags")
        if self not in built:
            with graph.colocate_with(None, ignore_existing=True):
                cases = (
                    functools.reduce(tf.logical_and, map(_Test.built, case))
                    for case in sorted(map(sorted, self.cases))
                )
                built[self] = functools.reduce(tf.logical_or, cases)
        return built[self]


ALWAYS = Flag(frozenset({frozenset()}))
NEVER = Flag(frozenset())


def either(flags: Iterable[Flag]) -> Flag:
    return functools.reduce(Flag.__or__, flags, NEVER)


def _simplified(given: Iterable[_Case]) -> Flag:
    cases = set(given)
    while (shorter := _shortened(cases)) is not None:
        cases = {case for case in cases if not shorter <= case} | {shorter}
    flag = Flag(frozenset(case for case in cases if not any(other < case for other in cases)))
    return flag if len(flag.cases) <= _MOST_CASES else Flag.of(flag.tensor())


def _shortened(cases: set[_Case]) -> _Case | None:
    """A case without a test that it does not need, as `a or (not a and b)` needs no `not a`."""
    for case, other in itertools.permutations(cases, 2):
        for test in case:
            if ~test in other and other - {~test} <= case:
                return case - {test}
    return None
