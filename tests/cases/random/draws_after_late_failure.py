"""An op fails after a generator has advanced, and before another draw."""

import contextlib

import tensorflow as tf

EAGER_CALLS = 1
generator = tf.random.Generator.from_seed(1)


@tf.function
def noisy(x):
    noise = tf.random.normal([], seed=2) + tf.random.normal([]) + generator.normal([])
    return tf.debugging.check_numerics(x + noise, "x") + tf.random.normal([])


def run():
    tf.random.set_seed(5)
    results = []
    for x in (1.0, float("nan"), 2.0):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            results.append(noisy(tf.constant(x)))
    return results
