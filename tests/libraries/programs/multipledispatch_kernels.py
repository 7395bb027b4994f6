"""A function is chosen by the types of two arguments."""

import tensorflow as tf
from multipledispatch import dispatch


@dispatch(tf.Tensor, float)
def combine(x, y):
    return x * y


@dispatch(tf.Tensor, tf.Tensor)
def combine(x, y):  # noqa: F811
    return x + y


@tf.function
def forward(x):
    return combine(combine(x, 2.0), x)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
