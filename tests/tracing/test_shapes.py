"""A size that the graph does not know reads as it does eagerly, and can be handed on."""

# ruff: noqa: RUF005 (the operator is what is tested)

import keras
import numpy as np
import pytest
import tensorflow as tf

import inscope


def shape_list(x):
    dynamic = tf.shape(x)
    return [dynamic[i] if size is None else size for i, size in enumerate(x.shape.as_list())]


def set_like(x, shape):
    y = tf.numpy_function(np.negative, [x], x.dtype)
    y.set_shape(shape)
    return y, y.shape[-1]


def built(x, shape):
    layer = keras.layers.LayerNormalization(center=False, scale=False)
    layer.build(shape)
    return layer(x)


def looped(x):
    return tf.while_loop(lambda y: y[0, 0] < 4, lambda y: [y + 1], [x], [x.shape])


def checked(x):
    x.shape.assert_has_rank(2)
    x.shape.assert_is_compatible_with([None, 3])
    x.shape.assert_is_compatible_with((x + 1).shape)
    return x.shape.with_rank_at_least(1).merge_with([None, 3])[0]


def passed_on(x):
    return tf.nest.map_structure(lambda shape: shape[0] == 2, x.shape)


def ragged(x):
    rows = tf.ragged.boolean_mask(x, x > 0)
    return rows.shape[0], rows.shape[1] is None, rows.flat_values.shape[0]


READERS = {
    "compare": lambda x: (x.shape[0] == 2, x.shape[0] is None, x.get_shape()[0] > 1),
    "whole": lambda x: (x.shape == (2, 3), x.shape != [2, 3], tf.TensorShape([2, 3]) == x.shape),
    "not a shape": lambda x: (x.shape == [None, 3], x.shape == "text", x.shape == (x * 2).shape),
    "rank": lambda x: (x.shape.rank, len(x.shape), x.shape.ndims, bool(x.shape)),
    "count": lambda x: (x.shape.num_elements(), int(np.prod(x.shape)), x.shape.is_fully_defined()),
    "slice": lambda x: (x.shape[:1].as_list(), x.shape[1:].as_list(), x.shape[::-1][1]),
    "add": lambda x: (
        tf.zeros(x.shape[:-1] + (5,)),
        tf.ones([4] + x.shape),
        tf.ones((1,) + x.shape),
    ),
    "add to static": lambda x: tf.zeros([x.shape[0]] + tf.TensorShape([2])),
    "concatenate": lambda x: tf.zeros(tf.TensorShape([2]).concatenate(x.shape).concatenate(1)),
    "compatible": lambda x: (
        x.shape.is_compatible_with([2, None]),
        tf.TensorShape([2, None]).is_compatible_with(x.shape),
    ),
    "made": lambda x: tf.TensorShape([x.shape[0], 7])[0],
    "type": lambda x: (isinstance(x.shape, tf.TensorShape), isinstance(x.shape[0], int)),
    "either": lambda x: tf.reshape(x, [x.shape[0] or tf.shape(x)[0], -1]),
    "list": lambda x: tf.reshape(x, [shape_list(x)[0] * shape_list(x)[1]]),
    "ops": lambda x: (tf.reshape(x, x.shape), tf.fill(x.shape, 2), tf.concat([x.shape, [1]], 0)),
    "set_shape": lambda x: (set_like(x, x.shape), set_like(x, [x.shape[0], 3])),
    "ensure_shape": lambda x: tf.ensure_shape(x, x.shape) + tf.ensure_shape(x, [x.shape[0], 3]),
    "spec": lambda x: tf.TensorSpec(x.shape).is_compatible_with(x),
    "array": lambda x: tf.TensorArray(x.dtype, 1, element_shape=x.shape).write(0, x).stack(),
    "invariant": looped,
    "checked": checked,
    "passed on": passed_on,
}
WITH_RANK = {
    "masked": lambda x: (tf.boolean_mask(x, x > 1).shape[0], tf.where(x > 1).shape[0]),
    "dims": lambda x: (x.shape.dims[0].value, x.shape.dims[1].value),
    "build": lambda x: (built(x, x.shape), built(x, x.shape.as_list())),
    "ragged": ragged,
    "sparse": lambda x: tf.sparse.from_dense(x).shape[0],
}


def plain(result):
    return tf.nest.map_structure(lambda leaf: np.asarray(leaf).tolist(), result)


@pytest.mark.parametrize(
    ("name", "shape"),
    [*((name, [None, 3]) for name in READERS | WITH_RANK), *((name, None) for name in READERS)],
)
def test_an_open_size_reads_as_eagerly(name, shape):
    read = (READERS | WITH_RANK)[name]
    compiled = inscope.function(read, strict=True, input_signature=[tf.TensorSpec(shape)])
    for rows in (2, 1, 3):
        x = tf.reshape(tf.range(3.0 * rows), [rows, 3])
        assert plain(compiled(x)) == plain(read(x))
    assert name == "build" or compiled.experimental_get_tracing_count() == 1


def test_a_signature_is_closed_for_a_program_that_needs_the_size():
    @inscope.function(strict=True, input_signature=[tf.TensorSpec([None])])
    def pieces(x):
        return tf.unstack(x, x.shape[0])

    assert [len(pieces(tf.zeros(n))) for n in (2, 3)] == [2, 3]


def test_a_size_that_a_library_works_out_is_not_none():
    @inscope.function(strict=True)
    def size(x):
        kept = tf.boolean_mask(x, x > 0)
        return tf.broadcast_static_shape(kept.shape, kept.shape)[0] == 2

    with pytest.raises(inscope.CompileError, match="worked out"):
        size(tf.ones(2))


def test_a_dataset_function_sees_none_as_it_does_eagerly():
    with inscope.enable(strict=True):
        rows = tf.data.Dataset.range(3).batch(2).map(lambda x: x.shape[0] is None)
    assert [bool(row) for row in rows] == [True, True]
