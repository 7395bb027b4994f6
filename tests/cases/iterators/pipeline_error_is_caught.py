"""A step skips the records that its pipeline cannot parse."""

import tensorflow as tf

EAGER_CALLS = 1


def run():
    numbers = iter(tf.data.Dataset.from_tensor_slices(["1", "x", "3"]).map(tf.strings.to_number))

    @tf.function
    def read():
        try:
            return next(numbers)
        except tf.errors.InvalidArgumentError:
            return tf.constant(-1.0)

    return [read() for _ in range(3)]
