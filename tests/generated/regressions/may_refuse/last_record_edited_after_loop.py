"""The last of the records that a tensor loop appended is changed after the loop."""

import tensorflow as tf

records = [{"step": 3}]


@tf.function
def main(n):
    for _ in tf.range(n):
        records.append({"step": 1})
    records[-1]["step"] += 1


def state():
    return [records]


def drive(call):
    call(main, tf.constant(2))
