"""A dict changes after its views are taken, and while a loop runs over one."""

import tensorflow as tf

state = {"a": tf.constant(1.0), "b": tf.constant(2.0), "c": tf.constant(3.0)}


@tf.function
def step(x):
    following = {"a": "b", "b": "c"}
    for name, value in state.items():
        if name in following:
            state[following[name]] += value * x
    table = {"n": 1}
    keys, values = table.keys(), table.values()
    table["m"] = 2
    seen = list(keys), len(keys), "m" in keys, 2 in values, sorted(keys & {"m"}), sum(values)
    if x > 1:
        table["late"] = 4
    totals = []
    for _ in tf.range(tf.cast(x, tf.int32)):
        totals.append(sum(values))
        table["n"] += 1
    return seen, totals


def run():
    return [step(tf.constant(x)) for x in (0.5, 3.0, 1.0)], state
