"""Each call is given a new dataclass, whose fields it lists."""

import dataclasses

import tensorflow as tf

MAX_TRACES = 1


@dataclasses.dataclass
class Batch:
    inputs: tf.Tensor
    targets: tf.Tensor


@tf.function
def total(batch):
    return tf.add_n([getattr(batch, field.name) for field in dataclasses.fields(batch)])


def run():
    return [total(Batch(tf.constant(1.0), tf.constant(k))) for k in (1.0, 2.0, 3.0)]
