"""A tensor carries a note of the caller's on some calls only."""

import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def forward(x):
    return x * getattr(x, "weight", 1.0)


def run():
    noted = tf.constant(1.0)
    noted.weight = 3.0
    return forward(tf.constant(1.0)), forward(noted)
