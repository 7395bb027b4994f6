"""Python numbers appended in a loop become tensors of the type that their values give."""

import tensorflow as tf

REFUSED = "run-time-list"


@tf.function
def marks(xs):
    ints, mixed, flags, words = [], [], [], []
    n = 0
    for x in xs:
        n += 2
        ints.append(n)
        mixed.append(1 if x > 0 else 0.5)
        flags.append(n > 2)
        words.append("up" if x > 0 else "down")
    stacked = tf.constant(ints), tf.convert_to_tensor(mixed), tf.stack(flags), tf.stack(words)
    return stacked, tf.constant(ints, tf.float64), "-".join(words)


def run():
    return [marks(tf.constant(xs)) for xs in ([1.0, -1.0, 2.0], [1.0, 1.0, 1.0])]
