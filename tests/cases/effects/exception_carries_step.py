"""A custom exception raised in a tensor loop carries the step, and earlier writes stay."""

import tensorflow as tf


class DivergedError(RuntimeError):
    def __init__(self, step, value):
        super().__init__(f"diverged at {step}")
        self.step, self.value = step, value


trail = []


@tf.function
def grow(x, n):
    step = 0
    for _ in tf.range(n):
        x *= 3.0
        step += 1
        if x > 50.0:
            raise DivergedError(step, x)
        trail.append(x)
    return x


def run():
    seen = []
    for x in (0.1, 4.0, 0.2, 30.0):
        try:
            seen.append(grow(tf.constant(x), tf.constant(4)))
        except DivergedError as error:
            seen.append((str(error), error.step, error.value))
    return seen, trail
