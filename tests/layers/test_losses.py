"""The losses that layers add in tensor loops."""

import pytest
import tensorflow as tf
from support import assert_close, compiled

import inscope


def _recurrent(keras, loss_of):
    class Penalised(keras.layers.Layer):
        state_size = 1

        def call(self, inputs, states):
            self.add_loss(loss_of(inputs))
            return inputs, [inputs]

    layer = keras.layers.RNN(Penalised())
    layer(tf.ones([1, 1, 1]))
    return layer


def test_losses_has_eagers_terms_inside_the_step_and_after_it(keras):
    layer, x = _recurrent(keras, tf.reduce_sum), tf.reshape([1.0, 10.0, 100.0], [1, 3, 1])

    def step(x):
        layer(x)
        return len(layer.losses), layer.losses[-1], max(layer.losses), sum(layer.losses)

    results = [(function(x), list(layer.losses)) for function in (step, compiled(step))]
    assert_close(results[1], results[0])
    assert results[1][0][3] == 112


def test_a_loss_that_cannot_be_carried_is_refused_by_the_layers_name(keras):
    class Mapped(keras.layers.Layer):
        def call(self, inputs):
            rows = tf.data.Dataset.from_tensors(inputs)
            return rows.map(
                lambda row: self.add_loss(tf.reduce_sum(row)) or row
            ).get_single_element()

    layer = Mapped(name="rows")
    layer.build((2, 2))
    with pytest.raises(inscope.CompileError, match="'rows', a Mapped"):
        compiled(layer)(tf.ones([2, 2]))
