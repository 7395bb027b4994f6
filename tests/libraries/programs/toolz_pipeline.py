"""A pipeline of curried steps runs over a dict of tensors."""

import tensorflow as tf
import toolz


@toolz.curry
def scaled(rate, x):
    return x * rate


steps = toolz.compose(tf.nn.relu, scaled(2.0))


@tf.function
def forward(x):
    features = toolz.valmap(steps, toolz.merge({"a": x}, {"b": -x}))
    return toolz.pipe(features.values(), list, tf.add_n, scaled(3.0))


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
