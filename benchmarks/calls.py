"""The cost of a call, with and without state."""

import functools
import importlib
import warnings

import numpy as np
import tensorflow as tf
from harness import BASELINE, Workload

import inscope


def affine(x, y):
    return x * y + 1.0


class Meter:
    def __init__(self):
        self.count, self.mean = tf.constant(0.0), tf.constant(0.0)

    def add(self, x):
        self.count += 1
        self.mean += (x - self.mean) / self.count
        return self.mean


class PythonCountMeter(Meter):
    def __init__(self):
        super().__init__()
        self.count = 0


class VariableMeter:
    def __init__(self):
        self.count, self.mean = tf.Variable(0.0), tf.Variable(0.0)

    def add(self, x):
        self.count.assign_add(1)
        return self.mean.assign_add((x - self.mean) / self.count)


def stateless_call(compile_):
    return functools.partial(compile_(affine), tf.ones([4]), tf.ones([4]))


def after_many_functions():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", inscope.RetraceWarning)
        for _ in range(1000):
            stateless_call(inscope.function)()
    return stateless_call(inscope.function)


def one_row(compile_):
    keras = importlib.import_module("keras")
    start = keras.initializers.Constant(0.1)
    layers = [keras.layers.Dense(units, "relu", kernel_initializer=start) for units in (32, 2)]
    model = keras.Sequential([keras.Input((4,)), *layers])

    def act(row):
        return model(row)

    return functools.partial(compile_(act), np.ones((1, 4), "float32"))


def seeded_call(compile_):
    def noisy(x):
        return tf.nn.dropout(x + tf.random.normal([4]), 0.5)

    compiled, x = compile_(noisy), tf.ones([4])
    tf.random.set_seed(0)
    # Plain `tf.function` draws other numbers than eager does, so only the size can be compared.
    return lambda: len(compiled(x))


def call_under_a_tape(compile_):
    weights, x = [tf.Variable(tf.eye(4)), tf.Variable(tf.ones([4]))], tf.ones([2, 4])

    @compile_
    def loss_of(x):
        return tf.reduce_mean(tf.tanh(x @ weights[0] + weights[1]) ** 2)

    def step():
        with tf.GradientTape() as tape:
            loss = loss_of(x)
        return tape.gradient(loss, weights)

    return step


def _counter(cls, compile_):
    meter, x = type(cls.__name__, (cls,), {"add": compile_(cls.add)})(), tf.constant(2.0)
    return lambda: meter.add(x)


def _counters(cls):
    return {
        BASELINE: lambda: _counter(VariableMeter, tf.function),
        "inscope": lambda: _counter(cls, inscope.function),
        "eager": lambda: _counter(cls, lambda function: function),
    }


def workloads():
    stateless = {
        BASELINE: lambda: stateless_call(tf.function),
        "inscope": lambda: stateless_call(inscope.function),
        "eager": lambda: stateless_call(lambda function: function),
    }
    yield Workload("small stateless call", stateless, 0.10, rounds=100)
    yield Workload("counter on self, a tensor", _counters(Meter), 0.10, rounds=100)
    yield Workload("counter on self, a Python int", _counters(PythonCountMeter), 0.10, rounds=100)
    rows = {BASELINE: lambda: one_row(tf.function), "inscope": lambda: one_row(inscope.function)}
    yield Workload("two-layer Keras model on one row", rows, rounds=100)
    taped = {
        BASELINE: lambda: call_under_a_tape(lambda function: function),
        "inscope": lambda: call_under_a_tape(inscope.function),
        "tf.function": lambda: call_under_a_tape(tf.function),
    }
    yield Workload("small call and its gradient, over eager", taped, 0.5, rounds=100)
    seeded = {
        BASELINE: lambda: seeded_call(tf.function),
        "inscope": lambda: seeded_call(inscope.function),
    }
    yield Workload("two draws under a global seed", seeded, 1.0, rounds=100)
    tf.random.set_seed(None)
    late = {BASELINE: stateless[BASELINE], "inscope": after_many_functions}
    yield Workload("small call, after 1,000 other functions", late, 0.10, rounds=100)
