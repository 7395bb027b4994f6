"""What each technique gains: a workload's time with it, over its time without it."""

import contextlib
import functools
import importlib
import itertools
import math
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
        functools.partial(loops.with_gradient, loss_of, _compiled, steps, layers=1)
        for loss_of in (with_it, without)
    ]


def _step(kernel, x, state):
    return tf.tanh(tf.concat([x, state], 1) @ kernel)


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
    }


def _ratio(with_it, without, warm_calls):
    contenders = {harness.BASELINE: without, "with": with_it}
    timings = harness.measure(harness.Workload("", contenders, warm_calls=warm_calls))
    return f"{timings['with'].ratio:.2f}"


def _hot_gated_cell(target=None):
    run = loops.with_gradient(loops.gated, _compiled, 300, layers=1, kernel=(2 * WIDTH, 2 * WIDTH))
    with mock.patch(target, return_value=None) if target else contextlib.nullcontext():
        for _ in range(150):
            run()
    return run


def measurements():
    with mock.patch("inscope._xla.hot.HOT_OPS", math.inf):
        found = {name: _ratio(*pair, warm_calls=3) for name, pair in _pairs().items()}
    yield from found.items()
    in_the_loop = functools.partial(_hot_gated_cell, "inscope._xla.sums.move_out")
    yield "one product after the loop; gated cell", _ratio(_hot_gated_cell, in_the_loop, 3)


if __name__ == "__main__":
    for name, ratio in measurements():
        print(f"| {name} | {ratio} |", flush=True)
