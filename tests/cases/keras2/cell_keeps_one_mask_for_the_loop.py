"""A GRUCell in a hand-written loop draws one dropout mask, so equal steps agree."""

import tensorflow as tf
import tf_keras as keras


def run():
    cell = keras.layers.GRUCell(3, dropout=0.5)
    cell.build((None, 40))
    layer = keras.layers.RNN(keras.layers.LSTMCell(2, dropout=0.3, recurrent_dropout=0.3))

    @tf.function
    def encode(x, steps):
        cell.reset_dropout_mask()
        outputs = [cell(x, [tf.zeros([2, 3])], training=True)[0] for _ in tf.range(steps)]
        return tf.reduce_all(tf.stack(outputs) == outputs[0]), layer(
            x[..., None], training=True
        ).shape

    return [bool(encode(tf.ones([2, 40]), tf.constant(steps))[0]) for steps in (4, 2)]
