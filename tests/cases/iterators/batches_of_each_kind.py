"""A step takes nested, ragged and sparse elements from two iterators."""

import tensorflow as tf

EAGER_CALLS = 3


def run():
    words = tf.data.Dataset.from_tensor_slices(["a b", "c", "d e f", "g"]).batch(1)
    rows = iter(
        words.map(
            lambda w: {
                "r": tf.strings.split(w),
                "pair": (w, None),
                "s": tf.strings.split(w).to_sparse(),
            }
        )
    )
    numbers, seen = iter(tf.data.Dataset.range(7)), []

    @tf.function
    def step(numbers):
        first, row = numbers.get_next(), next(rows)
        seen.append(first)
        row["n"] = 12 // (next(numbers) - 3)
        return row

    found = []
    for _ in range(5):
        try:
            found.append(step(numbers))
        except (tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError, StopIteration):
            found.append("failed")
    return found, seen
