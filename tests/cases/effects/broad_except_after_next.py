"""A reader skips records that do not parse."""

import tensorflow as tf

EAGER_CALLS = 1


def run():
    lines = iter(tf.data.Dataset.from_tensor_slices(["1", "x", "3"]))

    @tf.function
    def read():
        line = next(lines)
        try:
            return tf.strings.to_number(line)
        except Exception:
            return tf.constant(-1.0)

    return [read() for _ in range(3)]
