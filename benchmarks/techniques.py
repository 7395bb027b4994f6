"""What each technique gains: a workload's time with it, over its time without it."""

import contextlib
import functools
import importlib
import itertools
from unittest import mock

import calls
import harness
import layers
import loops
import tensorflow as tf
from loops import BATCH, WIDTH

import inscope

STEPS = 200
_compiled = inscope.function(strict=True)


def _traced_without(target, replacement, build):
    """`target` is switched off for the calls that trace, which are the first two."""
    run, made = build(), itertools.count()

    def call():
        with mock.patch(target, replacement) if next(made) < 2 else contextlib.nullcontext():
            return run()

    call.context = getattr(run, "context", contextlib.nullcontext)
    return call


def _switched(build, target, replacement=lambda *_: False):
    return build, functools.partial(_traced_without, f"inscope.{target}", replacement, build)


def _written(with_it, without, steps=STEPS):
    """For a technique that a program can apply by itself."""
    return [
        functools.partial(loops.with_gradient, loss_of, _compiled, steps, 1)
        for loss_of in (with_it, without)
    ]


def _step(kernel, x, state):
    return tf.tanh(tf.concat([x, state], 1) @ kernel)


def _penalised(kernels, inputs, keeps_terms=False, hoists=False):
    state, total, terms = tf.zeros([BATCH, WIDTH]), tf.zeros([]), []
    hoisted = tf.nn.l2_normalize(kernels[0], 0) if hoists else None
    for x in inputs:
        state = _step(hoisted if hoists else tf.nn.l2_normalize(kernels[0], 0), x, state)
        if keeps_terms:
            terms.append(tf.reduce_mean(state**2))
        else:
            total += tf.reduce_mean(state**2)
    return total + sum(terms)


def _over_projected(kernels, inputs, by_index=False):
    rows, state = inputs @ kernels[0][:WIDTH], tf.zeros([BATCH, WIDTH])
    for item in tf.range(len(rows)) if by_index else rows:
        state = _step(kernels[0], rows[item] if by_index else item, state)
    return tf.reduce_mean(state**2)


def _into_array(kernels, inputs, is_exact=True):
    shape = [BATCH, WIDTH] if is_exact else None
    outputs = tf.TensorArray(tf.float32, len(inputs), element_shape=shape, infer_shape=is_exact)
    state = tf.zeros([BATCH, WIDTH])
    for index, x in enumerate(inputs):
        state = _step(kernels[0], x, state)
        outputs = outputs.write(index, state)
    return tf.reduce_mean(outputs.stack() ** 2)


def _pairs():
    keras, varied = importlib.import_module("keras"), functools.partial
    cell = varied(layers.recurrent, keras, "inscope")
    deep = varied(layers.ordinary, keras, 200, "inscope")
    return {
        "running inline; small stateless call": _switched(
            varied(calls.stateless_call, _compiled), "_dispatch.executors._is_tiny"
        ),
        "the single-threaded executor; decoding": _switched(
            lambda: loops.decoding(_compiled(loops.decode)),
            "_dispatch.executors._choose",
            lambda _: "",
        ),
        "dropping state that nothing reads; cell": _switched(cell, "_tuning.dead_state.drop"),
        "several steps in a trip; cell": _switched(cell, "_tuning.strides.lengthen"),
        "merging reads; 200-layer model": _switched(deep, "_tuning.reads.merge"),
        "iterating a tensor through a list": _written(
            _over_projected, varied(_over_projected, by_index=True)
        ),
        "exact element shapes": _written(_into_array, varied(_into_array, is_exact=False)),
        "summing a list in its loop": _written(_penalised, varied(_penalised, keeps_terms=True)),
        "hoisting a normalised kernel": _written(varied(_penalised, hoists=True), _penalised),
    }


def measurements():
    for name, (with_it, without) in _pairs().items():
        workload = harness.Workload(name, {harness.BASELINE: without, "with": with_it})
        yield name, f"{harness.measure(workload)['with'].ratio:.2f}"


if __name__ == "__main__":
    for name, ratio in measurements():
        print(f"| {name} | {ratio} |", flush=True)
