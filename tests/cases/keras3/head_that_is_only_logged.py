"""An auxiliary head is only logged in a tensor loop; AdamW must skip its weights."""

import keras
import tensorflow as tf


def run():
    keras.utils.set_random_seed(1)
    a, probe = keras.layers.Dense(2), keras.layers.Dense(1)
    probe(a(tf.ones([1, 2])))
    vs = a.trainable_weights + probe.trainable_weights
    opt = keras.optimizers.AdamW(0.1, weight_decay=0.5)
    log = []

    @tf.function
    def step(x, n):
        with tf.GradientTape() as tape:
            for _ in tf.range(n):
                x = a(x)
                log.append(probe(x))
            loss = tf.reduce_sum(x**2)
        opt.apply_gradients(zip(tape.gradient(loss, vs), vs))

    step(tf.ones([1, 2]), tf.constant(2))
    return vs, log
