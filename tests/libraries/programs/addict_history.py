"""A nested addict dict counts the steps and keeps each loss."""

import addict
import tensorflow as tf

state = addict.Dict(train={"steps": 0, "losses": []})


@tf.function
def forward(x):
    state.train.steps += 1
    state.train.losses.append(tf.reduce_sum(x))
    return x * state.train.steps


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)], state.to_dict()
