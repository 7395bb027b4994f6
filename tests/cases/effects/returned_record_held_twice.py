"""A search returns its history and the last record, which the caller then marks."""

import tensorflow as tf

REFUSED = "aliasing"


@tf.function
def search(n):
    history = []
    for i in tf.range(n):
        history.append({"score": i * i})
    return history, history[-1]


def run():
    history, last = search(tf.constant(3))
    last["final"] = True
    return history
