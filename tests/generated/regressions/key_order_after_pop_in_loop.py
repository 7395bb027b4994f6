"""A key that a tensor loop pops goes to the end when it is set again."""

import tensorflow as tf

table = {}


@tf.function(input_signature=[tf.TensorSpec([]), tf.TensorSpec([None])])
def main(x, xs):
    for _ in xs:
        table.pop("b", None)
    table.setdefault("b", x)
    table["a"] = x


def state():
    return [table]


def drive(call):
    for _ in range(2):
        call(main, tf.constant(0.25), tf.constant([0.75]))
