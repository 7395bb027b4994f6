"""Loops that collect into lists, against the same loops written with TensorArrays."""

import functools
import math

import scans
import tensorflow as tf
from harness import BASELINE, Workload

import inscope

BATCH, WIDTH, LAYERS = 16, 32, 3


def _random(shape, seed, scale=1.0):
    return scale * tf.random.stateless_normal(shape, [seed, 0])


def layered(kernels, inputs, over=tf.range):
    states = [tf.zeros([BATCH, WIDTH]) for _ in kernels]
    outputs = [[] for _ in kernels]
    for t in over(inputs.shape[0]):
        x = inputs[t]
        for layer, kernel in enumerate(kernels):
            x = states[layer] = tf.tanh(tf.concat([x, states[layer]], 1) @ kernel)
            outputs[layer].append(x)
    return tf.add_n([tf.reduce_mean(tf.stack(steps) ** 2) for steps in outputs])


def layered_by_hand(kernels, inputs):
    steps = inputs.shape[0]
    rows = tf.TensorArray(tf.float32, steps, element_shape=[BATCH, WIDTH]).unstack(inputs)

    def step(t, states, outputs):
        x, new_states, written = rows.read(t), [], []
        for kernel, state, output in zip(kernels, states, outputs, strict=True):
            x = tf.tanh(tf.concat([x, state], 1) @ kernel)
            new_states.append(x)
            written.append(output.write(t, x))
        return t + 1, new_states, written

    states = [tf.zeros([BATCH, WIDTH]) for _ in kernels]
    outputs = [tf.TensorArray(tf.float32, steps, element_shape=[BATCH, WIDTH]) for _ in kernels]
    *_, outputs = tf.while_loop(
        lambda t, *_: t < steps, step, (0, states, outputs), maximum_iterations=steps
    )
    return tf.add_n([tf.reduce_mean(output.stack() ** 2) for output in outputs])


def reads_last(kernels, inputs):
    outs = [tf.zeros([BATCH, WIDTH])]
    for x in inputs:
        outs.append(tf.tanh(tf.concat([x, outs[-1]], 1) @ kernels[0]))
    return tf.reduce_mean(tf.stack(outs) ** 2)


def reads_last_by_hand(kernels, inputs):
    steps, state = inputs.shape[0], tf.zeros([BATCH, WIDTH])
    rows = tf.TensorArray(tf.float32, steps, element_shape=[BATCH, WIDTH]).unstack(inputs)
    outs = tf.TensorArray(tf.float32, steps + 1, element_shape=[BATCH, WIDTH]).write(0, state)
    for t in tf.range(steps):
        state = tf.tanh(tf.concat([rows.read(t), state], 1) @ kernels[0])
        outs = outs.write(t + 1, state)
    return tf.reduce_mean(outs.stack() ** 2)


def _gate(kernel, x, state):
    update, candidate = tf.split(tf.concat([x, state], 1) @ kernel, 2, 1)
    update = tf.sigmoid(update)
    return update * state + (1 - update) * tf.tanh(candidate)


def recurrent(cell, kernels, inputs):
    state, outs = tf.zeros(inputs.shape[1:]), []
    for x in inputs:
        state = cell(kernels[0], x, state)
        outs.append(state)
    return tf.reduce_mean(tf.stack(outs) ** 2)


def _convolve(kernel, x, state):
    return tf.tanh(tf.nn.conv2d(tf.concat([x, state], 3), kernel, 1, "SAME"))


gated, convolutional = (functools.partial(recurrent, cell) for cell in (_gate, _convolve))


def cell_by_hand(cell, kernels, inputs):
    steps, state = tf.shape(inputs)[0], tf.zeros(inputs.shape[1:])
    rows = tf.TensorArray(tf.float32, steps, element_shape=state.shape).unstack(inputs)
    outs = tf.TensorArray(tf.float32, steps, element_shape=state.shape)
    for t in tf.range(steps):
        state = cell(kernels[0], rows.read(t), state)
        outs = outs.write(t, state)
    return tf.reduce_mean(outs.stack() ** 2)


def _arrays(steps, layers=LAYERS, row=(BATCH, WIDTH), kernel=(2 * WIDTH, WIDTH)):
    scale = 0.8 / math.sqrt(math.prod(kernel[:-1]))
    return [_random(kernel, seed, scale) for seed in range(layers)], _random([steps, *row], 9)


def under_jax(loss_of, steps, **shapes):
    return scans.with_gradient(loss_of, *_arrays(steps, **shapes))


def with_gradient(loss_of, compile_, steps, **shapes):
    kernels, inputs = _arrays(steps, **shapes)
    kernels = list(map(tf.Variable, kernels))

    def step(inputs):
        with tf.GradientTape() as tape:
            loss = loss_of(kernels, inputs)
        return loss, tape.gradient(loss, kernels)

    return functools.partial(compile_(step), inputs)


def _attend(kernel, keys, x):
    weights = tf.nn.softmax(tf.einsum("tbw,bw->bt", keys, x))
    return tf.tanh(tf.concat([x, tf.einsum("bt,tbw->bw", weights, keys)], 1) @ kernel)


def decode(kernel, x, steps):
    cache, tokens = {"keys": x[None]}, []
    for _ in tf.range(steps):
        x = _attend(kernel, cache["keys"], x)
        cache["keys"] = tf.concat([cache["keys"], x[None]], 0)
        tokens.append(tf.reduce_max(x, 1))
    return tf.stack(tokens)


def decode_by_hand(kernel, x, steps):
    keys, tokens = x[None], tf.TensorArray(tf.float32, steps, element_shape=[BATCH])
    for t in tf.range(steps):
        tf.autograph.experimental.set_loop_options(
            shape_invariants=[(keys, tf.TensorShape([None, BATCH, WIDTH]))]
        )
        x = _attend(kernel, keys, x)
        keys = tf.concat([keys, x[None]], 0)
        tokens = tokens.write(t, tf.reduce_max(x, 1))
    return tokens.stack()


def decoding(function):
    kernel, start = _random([2 * WIDTH, WIDTH], 1, 0.1), _random([BATCH, WIDTH], 2)
    return functools.partial(function, kernel, start, tf.constant(100))


def _eagerly(function):
    return function


def _contenders(natural, by_hand, steps, jit_compile=None, **shapes):
    build = functools.partial(with_gradient, steps=steps, **shapes)
    return {
        BASELINE: lambda: build(by_hand, tf.function(jit_compile=jit_compile)),
        "inscope": lambda: build(natural, inscope.function(strict=True, jit_compile=jit_compile)),
    }


def _at_many_lengths(build):
    """One call for each of six lengths."""
    step = build()
    batches = [step.args[0][:length] for length in (97, 130, 164, 201, 255, 300)]
    return lambda: list(map(step.func, batches))


def _cells():
    by_hand = functools.partial(cell_by_hand, _gate)
    shapes = {"layers": 1, "kernel": (2 * WIDTH, 2 * WIDTH)}
    narrow = _contenders(gated, by_hand, 300, **shapes)
    with_jax = {**narrow, "JAX": lambda: under_jax(scans.gated, 300, **shapes)}
    yield Workload("gated cell, 300 steps", with_jax)
    varying = {name: functools.partial(_at_many_lengths, build) for name, build in narrow.items()}
    yield Workload("gated cell, six lengths", varying, rounds=10)
    wide = _contenders(gated, by_hand, 100, layers=1, row=(BATCH, 512), kernel=(1024, 1024))
    yield Workload("gated cell of 512 units, 100 steps", wide, rounds=10, warm_calls=20)
    by_hand = functools.partial(cell_by_hand, _convolve)
    images = _contenders(
        convolutional, by_hand, 20, layers=1, row=(4, 32, 32, 16), kernel=(3, 3, 32, 16)
    )
    yield Workload("convolutional cell, 20 steps", images, rounds=10, warm_calls=3)


def workloads():
    short = _contenders(layered, layered_by_hand, 200)
    short["inscope, jit_compile=False"] = _contenders(layered, None, 200, False)["inscope"]
    short["JAX"] = lambda: under_jax(scans.layered, 200)
    short["eager"] = lambda: with_gradient(layered, _eagerly, 200)
    yield Workload("layered loop, 200 steps", short, 0.35)
    yield Workload(
        "layered loop, 2,000 steps", _contenders(layered, layered_by_hand, 2000), 0.20, 10, 20
    )
    under_xla = _contenders(layered, layered_by_hand, 200, jit_compile=True)
    yield Workload("layered loop under XLA", under_xla, 0.50, warm_calls=3)
    yield from _cells()
    for steps in (400, 4000):
        contenders = _contenders(reads_last, reads_last_by_hand, steps, layers=1)
        name = f"loop that reads outs[-1], {steps:,} steps"
        yield Workload(name, contenders, rounds=10, warm_calls=60_000 // steps)
    decoders = {
        BASELINE: lambda: decoding(tf.function(decode_by_hand)),
        "inscope": lambda: decoding(inscope.function(decode, strict=True)),
        "eager": lambda: decoding(decode),
    }
    yield Workload("decoding with a growing cache", decoders, warm_calls=3)
