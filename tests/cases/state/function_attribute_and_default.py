"""State lives on a function's attribute and in a mutable default argument."""

import tensorflow as tf


def remember(x, seen=[]):  # noqa: B006
    seen.append(x)
    remember.calls = getattr(remember, "calls", 0) + 1
    return tf.add_n(seen) / remember.calls


@tf.function
def step(x):
    step.count += 1
    return remember(x) + step.count


step.count = 0


def run():
    return [step(tf.constant(float(i))) for i in range(6)], step.count, remember.__defaults__
