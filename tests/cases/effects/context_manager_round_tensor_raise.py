"""A step raises under a tensor's condition, inside a name scope and a hand-written context."""

import tensorflow as tf

EAGER_CALLS = 2


class Phase:
    depth = 0

    def __enter__(self):
        Phase.depth += 1

    def __exit__(self, *error):
        Phase.depth -= 1


@tf.function
def step(loss):
    with tf.name_scope("step"), Phase():
        if loss > 10:
            raise ValueError("diverged")
        return loss * 2


def run():
    seen = []
    for loss in (1.0, 50.0, 2.0):
        try:
            seen.append(step(tf.constant(loss)))
        except ValueError as error:
            seen.append(str(error))
    return seen, Phase.depth
