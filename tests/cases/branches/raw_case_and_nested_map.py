"""Effects happen in tf.case inside map_fn inside a raw while_loop with a shape invariant."""

import tensorflow as tf

tally = {"low": 0, "high": 0, "values": []}


def classify(x):
    def low():
        tally["low"] += 1
        return -x

    def high():
        tally["high"] += 1
        tally["values"].append(x)
        return x

    return tf.case([(x < 1.0, low)], default=high)


@tf.function
def sweep(xs):
    def body(i, acc):
        return i + 1, tf.concat([acc, tf.map_fn(classify, xs * tf.cast(i, tf.float32))], 0)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    start = (tf.constant(0), tf.zeros([0]))
    return tf.while_loop(lambda i, _: i < 9, body, start, shapes, maximum_iterations=3)[1]


def run():
    return sweep(tf.constant([0.4, 1.5])), sweep(tf.constant([0.7, 0.1])), tally
