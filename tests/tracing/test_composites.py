"""An entry remembers the parts of a composite tensor only while the object holds them."""

import gc
import weakref

import tensorflow as tf
from support import assert_close, compiled, floats

from inscope._compat import tensors


def ragged(*values):
    return tf.RaggedTensor.from_row_lengths(floats(*values), [1, len(values) - 1])


def test_the_same_object_is_not_taken_apart_on_each_call(monkeypatch):
    function, value = compiled(lambda x: x.values * 2), ragged(1, 2, 3)
    function(value), function(value)
    monkeypatch.delattr(tensors, "components")
    assert_close(function(value), floats(2, 4, 6))


def test_a_change_in_place_is_seen():
    function, value = compiled(lambda x: tf.reduce_sum(x, axis=1)), ragged(1, 2, 3)
    for _ in range(3):
        assert_close(function(value), floats(1, 5))
    value._values = floats(4, 5, 6)
    assert_close(function(value), floats(4, 11))
    vars(value._row_partition).update(_row_splits=tf.constant([0, 2, 3], tf.int64))
    assert_close(function(value), floats(9, 6))
    value._values = tf.constant([1, 2, 3])
    assert_close(function(value), tf.constant([3, 3]))


def test_its_tensors_are_let_go_with_it():
    function, value = compiled(lambda x: x.values * 2), ragged(1, 2, 3)
    function(ragged(0, 0, 0))
    for _ in range(3):
        function(value)
    reference = weakref.ref(value.values)
    del value
    gc.collect()
    assert reference() is None
