"""A loop breaks out of a generator whose finally resets a flag that the step then reads."""

import tensorflow as tf

REFUSED = "outside-iterator"
state = {"open": False, "closed": 0}


def rows():
    state["open"] = True
    try:
        yield from (1.0, 2.0)
    finally:
        state["open"] = False
        state["closed"] += 1


@tf.function
def step(x):
    for row in rows():
        x += row
        break
    return x, state["open"]


def run():
    return [step(tf.constant(1.0)) for _ in range(3)], state
