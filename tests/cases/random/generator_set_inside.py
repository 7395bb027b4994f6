"""An evaluation installs its own global generator."""

import tensorflow as tf

fixed = tf.random.Generator.from_seed(5)


@tf.function
def evaluate():
    tf.random.set_global_generator(fixed)
    return tf.random.get_global_generator().normal([])


def run():
    seen = []
    for seed in range(3):
        tf.random.set_global_generator(tf.random.Generator.from_seed(seed))
        seen += [evaluate(), tf.random.get_global_generator().normal([])]
    return seen
