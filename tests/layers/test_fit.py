"""What `fit` needs of its compiled function, beyond results."""

import random

import pytest
import tensorflow as tf

import inscope


def test_the_tensorboard_callback_finds_a_graph(keras, strict):
    if not keras.__version__.startswith("2."):
        pytest.skip("only Keras 2 writes the graph of its training step")
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(tf.ones([4, 2]), tf.ones([4, 1]), verbose=0)
    graph = model.train_tf_function._concrete_variable_creation_fn.graph
    assert "MatMul" in {node.op for node in graph.as_graph_def(add_shapes=True).node}


def test_a_refused_model_that_keras_gives_to_xla_trains_eagerly(keras):
    class Noisy(keras.layers.Layer):
        calls = 0

        def call(self, inputs, training=False):
            self.calls += bool(training)
            return inputs + random.random()

    model = keras.Sequential([keras.Input((2,)), noisy := Noisy(), keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=True)
    with inscope.enable(), pytest.warns(inscope.FallbackWarning):
        model.fit(tf.ones([4, 2]), tf.ones([4, 1]), batch_size=1, verbose=0)
    assert noisy.calls == 4
