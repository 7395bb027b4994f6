"""Tuples of several lengths and kinds meet after branches, and one on an object grows in a loop."""

import types

import tensorflow as tf

state = types.SimpleNamespace(seen=())


@tf.function
def step(x, count):
    if x > 2:
        result = (x, "large", None)
    elif x > 1:
        result = (x, 2)
    elif x > 0:
        result = (x,)
    else:
        result = ()
    for i in tf.range(count):
        if i != 1:
            state.seen = (*state.seen, (i, x))
    return result, len(result), isinstance(state.seen, tuple)


def run():
    results = [step(tf.constant(x), tf.constant(int(x) + 1)) for x in (2.5, 1.5, -1.5, 0.5, 3.5)]
    return results, state.seen
