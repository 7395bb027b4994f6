"""The results of assign_add are stored and returned as they come."""

import tensorflow as tf

history = []
counter = tf.Variable(0)


@tf.function
def tick():
    history.append(counter.assign_add(1))


def run():
    for _ in range(3):
        tick()
    return history
