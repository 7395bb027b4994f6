"""`predict` and the `*_on_batch` methods give what they always do, with no input pipeline."""

import re

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close

import inscope

X = np.arange(12).reshape(4, 3) / 7


@pytest.fixture(params=["keras", "tf_keras"])
def make_model(request):
    keras = pytest.importorskip(request.param)

    def make():
        keras.utils.set_random_seed(1)
        inputs = [keras.Input((3,)), keras.Input((3,))]
        hidden = keras.layers.Dropout(0.5)(keras.layers.Add()(inputs), training=True)
        model = keras.Model(inputs, keras.layers.Dense(2)(hidden))
        model.compile("sgd", "mse")
        return model

    yield make
    tf.random.set_seed(None)


def lesson(model, x):
    goals = model.predict([x, x], verbose=0)
    return goals, model.train_on_batch([x, -x], goals + 1), model.predict_on_batch([x, x])


def test_results_are_the_same_and_no_pipeline_is_made(make_model, monkeypatch):
    model = make_model()
    wanted = [lesson(model, X + k) for k in range(3)]
    model, twin = make_model(), inscope.compile(lesson)
    found = [twin(model, X)]
    monkeypatch.setattr(tf.data.Dataset, "__iter__", None)
    found += [twin(model, X + k) for k in (1, 2)]
    assert_close(found, wanted)


@pytest.mark.parametrize("options", [{}, {"verbose": 2}, {"batch_size": 3}])
def test_predict_prints_what_it_always_does(make_model, capsys, options):
    def predict(model):
        return model.predict([X, X], **options)

    seen = []
    for function in (predict, inscope.compile(predict)):
        result = function(make_model())
        seen.append((result, re.findall(r"\d/\d", capsys.readouterr().out)[-1]))
    assert_close(*seen)
