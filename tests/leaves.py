"""Describes a result as plain data, and compares two such descriptions."""

import collections
from collections.abc import Mapping

import numpy as np
import tensorflow as tf


def leaves_of(value, path="result", exact=False):
    """Yields (path, fact) pairs. `exact` adds each leaf's type, which a boundary may change."""
    parts = _parts_of(value)
    if parts is not None or exact:
        yield f"the type of {path}", type(value).__name__
    if parts is not None:
        yield f"the keys of {path}", repr([key for key, _ in parts])
        for key, part in parts:
            yield from leaves_of(part, f"{path}[{key!r}]", exact)
    elif value is None or isinstance(value, (str, bytes, int, float)):
        yield path, value
    else:
        yield path, np.array(value.numpy() if hasattr(value, "numpy") else value)


def _parts_of(value):
    """The (key, part) pairs of a container, in its own order, or None for a leaf."""
    if isinstance(value, tf.RaggedTensor):
        return [("values", value.values), ("row_splits", value.row_splits)]
    if isinstance(value, tf.SparseTensor):
        return [(name, getattr(value, name)) for name in ("indices", "values", "dense_shape")]
    if isinstance(value, tf.IndexedSlices):
        # The order of the slices means nothing, but a sparse update touches only their rows.
        return [("rows", np.unique(value.indices)), ("dense", tf.convert_to_tensor(value))]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple, collections.deque)):
        return list(enumerate(value))
    return None


def assert_same(expected, actual):
    """A Python number or string may have become a tensor, as a returned one does."""
    for path, wanted in expected.items():
        assert path in actual, f"{path} is missing"
        found = actual[path]
        difference = f"{path}: {found!r} in place of {wanted!r}"
        if isinstance(wanted, np.ndarray):
            assert isinstance(found, np.ndarray), difference
            assert found.dtype == wanted.dtype, difference
        elif isinstance(wanted, str) and isinstance(found, np.ndarray):
            found = found.item().decode()
        assert np.shape(found) == np.shape(wanted), difference
        if np.asarray(wanted).dtype.kind in "fc":
            np.testing.assert_allclose(found, wanted, rtol=2e-4, atol=1e-5, err_msg=path)
        else:
            assert np.array_equal(found, wanted), difference
    extra = [path for path in actual if path not in expected]
    assert not extra, f"{extra[0]} is extra"
