"""Options in an immutabledict are merged with others and spread into a call."""

import tensorflow as tf
from immutabledict import immutabledict

defaults = immutabledict(clip_value_min=0.0, clip_value_max=9.0)


@tf.function
def forward(x):
    return tf.clip_by_value(x, **(defaults | {"clip_value_max": 3.0}))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
