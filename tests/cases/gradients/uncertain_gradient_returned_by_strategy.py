"""A replica's step returns gradients of a loop whose length only the graph knows."""

import tensorflow as tf
import tf_keras as keras


def run():
    strategy = tf.distribute.OneDeviceStrategy("/cpu:0")
    with strategy.scope():
        weight, bias = tf.Variable(0.5), tf.Variable(1.0)
        optimizer = keras.optimizers.SGD(0.1, 0.9)

    def replica_step(trips):
        with tf.GradientTape() as tape:
            state = bias * 1
            for _ in tf.range(trips):
                state = tf.sin(state * weight)
        gradients = tape.gradient(state, [weight, bias])
        optimizer.apply_gradients(zip(gradients, [weight, bias]))
        return gradients

    step = tf.function(lambda trips: strategy.run(replica_step, (trips,)))
    return [step(tf.constant(trips)) for trips in (2, 0, 1)], weight, bias
