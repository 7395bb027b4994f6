"""A list of nests is transposed with map_structure and with zip."""

import tensorflow as tf


@tf.function
def rollout(x, n):
    steps = []
    for t in tf.range(n):
        x = tf.cos(x)
        steps.append({"x": x, "info": (t, x > 0.7)})
    stacked = tf.nest.map_structure(lambda *leaves: tf.stack(leaves), *steps)
    by_key = {key: [step[key] for step in steps] for key in steps[0]}
    times, flags = zip(*by_key["info"], strict=True)
    return stacked, by_key["x"], tf.stack(times), flags


def run():
    return [rollout(tf.constant([0.1, 2.0]), tf.constant(n)) for n in (3, 1)]
