"""Random programs behave the same when rewritten, even if every dead variable is spoiled."""

import random

import pytest
from hypothesis import given, seed, settings, strategies
from rewrite.harness import Erasing, load, load_rewritten, outcome
from rewrite.programs import ProgramWriter

from inscope._rewrite import Operators

INPUTS = [(0, 0), (1, 2), (2, 1), (3, 0)]


def outcomes(namespace):
    results = []
    for arguments in INPUTS:
        namespace.update(g=0, fuel=iter(range(12)))
        namespace["log"].clear()
        kind, value, log = outcome(namespace, *arguments)
        # Which of the two a comprehension raises depends on whether Python inlines it.
        results.append(repr((kind, value, log)).replace("UnboundLocalError", "NameError"))
    return results


@pytest.mark.parametrize("generator", [False, True], ids=["function", "generator"])
@pytest.mark.parametrize("operators", [Operators, Erasing])
@seed(2024)
@settings(max_examples=60, deadline=None, database=None)
@given(strategies.integers(0, 2**32))
def test_random_programs_keep_their_behaviour(operators, generator, number):
    source = ProgramWriter(random.Random(number), generator=generator).program()
    assert outcomes(load_rewritten(source, operators())) == outcomes(load(source)), source


def test_erasing_exposes_a_scope_that_is_wrong():
    class Swapped(Erasing):
        def if_(self, test, body, orelse, scope):
            return super().if_(test, body, orelse, scope[::-1])

    source = "def main():\n    if True: x = 1\n    return x"
    assert load_rewritten(source, Swapped())["main"]() == "erased"
