"""A list of state is returned with the change that the call made to it."""

import tensorflow as tf

records = [{"value": tf.constant(0.25), "step": 0}]


@tf.function
def main(x):
    records.append({"value": x, "step": 0})
    return records, 0


def state():
    return [records]


def drive(call):
    for _ in range(2):
        call(main, tf.constant(1.0))
