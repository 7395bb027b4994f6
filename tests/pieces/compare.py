"""What the tests of pieces share."""

import copy

from support import assert_close

import inscope


def same(function, *calls, warmup=1, rounds=3):
    """Each call gives, in each round, the undecorated function's result and arguments."""
    twin = inscope.compile(function, warmup=warmup)
    for args in calls * rounds:
        ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
        assert_close([twin(*ours), ours], [function(*theirs), theirs])
    return twin


def report_of(function):
    (report,) = inscope.explain(function).functions
    return report


def lines_marked(function, mark):
    listings = report_of(function).listings
    return [line.source.strip() for each in listings for line in each.lines if line.mark == mark]
