"""The cost of a call, with and without state."""

import functools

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
    yield Workload("small stateless call", stateless, 0.20, rounds=100)
    yield Workload("counter on self, a tensor", _counters(Meter), 0.25, rounds=100)
    yield Workload("counter on self, a Python int", _counters(PythonCountMeter), 0.25, rounds=100)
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
