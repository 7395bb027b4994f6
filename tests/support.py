"""What the tests of the tracer share."""

import copy

import numpy as np
import tensorflow as tf
from leaves import assert_same, leaves_of

import inscope
from inscope._dispatch.caller import caller_of


def compiled(function=None, **options):
    return inscope.function(function, strict=True, **options)


def assert_close(found, wanted):
    assert_same(dict(leaves_of(wanted)), dict(leaves_of(found)))


def check(function, *calls, **options):
    """Each call gives, compiled, the result and the arguments that it gives eagerly."""
    twin = compiled(function, **options)
    for args in calls:
        ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
        assert_close([twin(*ours), ours], [function(*theirs), theirs])
    return twin


def runner_of(function):
    names = caller_of(function).entries[0].call.__globals__.values()
    (runner,) = [value.__self__ for value in names if getattr(value, "__name__", "") == "run"]
    return runner


def graph_ops(function):
    """The op types of a function's newest graph, and of the graphs inside it."""
    graph = runner_of(function).function.graph.as_graph_def()
    inner = [node for body in graph.library.function for node in body.node_def]
    return [node.op for node in (*graph.node, *inner)]


def floats(*values):
    return tf.constant(np.array(values, np.float32))


def fates_of_loops():
    return {loop.reason for report in inscope.explain().functions for loop in report.loops}
