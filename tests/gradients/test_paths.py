"""Under each kind of tape a gradient is eager's: None, sparse and finite where that is."""

import functools

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

from gradients import models

INPUTS = [floats(), floats(0, 2, 1), floats(1), floats(2, 0, 3, 2), floats(0, 1)]
TWICE = [models.nested_loops, models.looked_up, models.gathered_twice_from_an_array]
SIGNATURE = [tf.TensorSpec([None])]


def described(gradient):
    """What norms and optimizers see of a sparse gradient: each row by itself, in any order."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    pairs = sorted(
        zip(gradient.indices.numpy().tolist(), gradient.values.numpy().tolist(), strict=True)
    )
    return {"indices": [index for index, _ in pairs], "rows": floats(*(row for _, row in pairs))}


def assert_as_eagerly(ours, eager):
    for xs in INPUTS:
        assert_close(list(map(described, ours(xs))), list(map(described, eager(xs))))


@pytest.mark.parametrize(
    ("model", "ask"),
    [
        *((model, models.first_order) for model in models.MODELS),
        *((model, models.second_order) for model in TWICE),
        (models.overwritten_on_some_trips, models.persistent),
    ],
)
def test_a_tape_inside_and_outside(model, ask):
    eager = functools.partial(ask, model)
    assert_as_eagerly(compiled(lambda xs: ask(model, xs), input_signature=SIGNATURE), eager)
    assert_as_eagerly(functools.partial(ask, compiled(model, input_signature=SIGNATURE)), eager)


@pytest.mark.parametrize("model", [models.picked_by_elif, models.looked_up])
def test_jacobians(model):
    eager = functools.partial(models.jacobian, model)
    inside = compiled(lambda xs: models.jacobian(model, xs), input_signature=SIGNATURE)
    assert_as_eagerly(inside, eager)
    twin = compiled(model, input_signature=SIGNATURE)
    assert_as_eagerly(functools.partial(models.jacobian, twin), eager)


@pytest.mark.parametrize("model", [models.overwritten_on_some_trips, models.middle_of_a_list])
def test_a_tape_around_a_loop_under_xla(model):
    xs, twin = floats(0, 2, 1), compiled(model, jit_compile=True)
    expected = models.first_order(model, xs)
    assert_close(models.first_order(twin, xs), expected)
    assert_close(compiled(lambda xs: models.first_order(twin, xs))(xs), expected)
