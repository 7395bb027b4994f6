"""Models that plain TensorFlow compiles give the same results, with no refusal and no retracing."""

import contextlib

import numpy as np
import pytest
from support import assert_close

import inscope

SEQUENCE, IMAGE = (5, 4), (8, 8, 3)

LAYERS = {
    "dense": (
        SEQUENCE,
        lambda L: [L.Dense(3, "gelu", kernel_regularizer="l2", activity_regularizer="l1")],
    ),
    "normalization": (
        SEQUENCE,
        lambda L: [L.BatchNormalization(), L.LayerNormalization(), L.PReLU()],
    ),
    "dropout": (SEQUENCE, lambda L: [L.Dropout(0.0), L.Conv1D(2, 2), L.MaxPooling1D(), L.ELU()]),
    "recurrent": (
        SEQUENCE,
        lambda L: [L.Masking(), L.Bidirectional(L.LSTM(2, return_sequences=True)), L.GRU(2)],
    ),
    "cells": (
        SEQUENCE,
        lambda L: [L.TimeDistributed(L.Dense(2)), L.RNN([L.SimpleRNNCell(2), L.LSTMCell(2)])],
    ),
    "embedding": (
        (5,),
        lambda L: [L.Discretization([0.0]), L.Embedding(2, 3, mask_zero=True), L.SimpleRNN(2)],
    ),
    "convolution": (
        IMAGE,
        lambda L: [
            L.Rescaling(2.0),
            L.SeparableConv2D(2, 3),
            L.Conv2DTranspose(2, 2),
            L.Resizing(3, 3),
        ],
    ),
}
COMPILED = [
    ("adam", "mse", ["mae"]),
    ("rmsprop", "binary_crossentropy", ["AUC", "Precision"]),
    ("ftrl", "huber", ["accuracy"]),
    ("adagrad", "categorical_crossentropy", ["top_k_categorical_accuracy"]),
    ("adamax", "log_cosh", ["RootMeanSquaredError"]),
    ("adadelta", "poisson", ["cosine_similarity"]),
    ("sgd", "hinge", ["Recall"]),
]


def _both_ways(run):
    """Runs under plain TensorFlow and under inscope. Returns the traces that inscope made."""
    results, before = [], sum(function.traces for function in inscope.explain().functions)
    for context in (contextlib.nullcontext, lambda: inscope.enable(strict=True)):
        with context():
            results.append(run())
    assert_close(results[1], results[0])
    return sum(function.traces for function in inscope.explain().functions) - before


def _data(shape):
    generator = np.random.default_rng(0)
    return generator.normal(size=(12, *shape)).astype("float32"), np.eye(2)[
        generator.integers(2, size=12)
    ]


@pytest.mark.parametrize(("name", "training"), list(zip(LAYERS, COMPILED, strict=True)))
def test_fit_evaluate_and_predict(keras, name, training):
    (shape, layers), (optimizer, loss, metrics) = LAYERS[name], training
    x, y = _data(shape)

    def run():
        keras.backend.clear_session()
        keras.utils.set_random_seed(0)
        head = [keras.layers.Flatten(), keras.layers.Dense(2, "softmax")]
        model = keras.Sequential([keras.Input(shape), *layers(keras.layers), *head])
        model.compile(optimizer, loss, metrics=metrics)
        history = model.fit(
            x, y, 4, epochs=2, validation_data=(x, y), shuffle=False, verbose=0
        ).history
        return history, model.predict(x, 4, verbose=0), model.get_weights()

    assert 3 <= _both_ways(run) <= 6


def test_attention_and_merging_in_a_functional_model(keras):
    x, y = _data(SEQUENCE)

    def run():
        keras.utils.set_random_seed(0)
        layers, inputs = keras.layers, keras.Input(SEQUENCE)
        attended = layers.MultiHeadAttention(2, 2)(inputs, inputs, use_causal_mask=True)
        merged = layers.Concatenate()(
            [layers.Add()([attended, inputs]), layers.Attention()([inputs, inputs])]
        )
        model = keras.Model(inputs, layers.Dense(2)(layers.GlobalAveragePooling1D()(merged)))
        model.compile(
            keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 9), clipnorm=1.0),
            "mse",
        )
        return (
            [model.train_on_batch(x, y) for _ in range(4)],
            model.test_on_batch(x, y),
            model.get_weights(),
        )

    assert _both_ways(run) <= 4


@pytest.mark.parametrize("name", ["MobileNet", "MobileNetV3Small"])
def test_applications(keras, name):
    x, _ = _data((32, 32, 3))
    model = getattr(keras.applications, name)(
        input_shape=(32, 32, 3), alpha=0.25, weights=None, classes=2
    )

    def run():
        model.make_predict_function(force=True)
        return model.predict(x, 4, verbose=0)

    assert _both_ways(run) <= 2
