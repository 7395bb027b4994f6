"""A filter and a generator are lazy, so they see the state that their consumer writes."""

import tensorflow as tf

state = {"limit": 0.0, "pulled": 0}


def rising(xs):
    for x in xs:
        state["pulled"] += 1
        if x > state["limit"]:
            yield x


@tf.function
def records(xs):
    out = []
    state["limit"] = 0.0
    for x in filter(lambda v: v > state["limit"], xs):
        state["limit"] = x
        out.append(x)
    state["limit"] = 0.0
    for x in rising(xs):
        state["limit"] = x + 1
        if x > 4:
            break
    return out


def run():
    return [records(tf.constant(xs)) for xs in ([1.0, 3, 2, 5, 4], [6.0, 1, 1, 7, 2])], state
