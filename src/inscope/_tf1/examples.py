"""Inputs that are serialized `tf.Example`s: find them, and make one from what the graph parses."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref, prune

_PARSERS = frozenset(
    {"ParseExample", "ParseExampleV2", "ParseSingleExample"}
    | {"ParseSequenceExample", "ParseSequenceExampleV2", "ParseSingleSequenceExample"}
)
# For each group of keys, the attributes that hold its types and its shapes. Each parser has some
# of these groups, as an input or as an attribute.
_FLAT = {
    "dense_keys": ("Tdense", "dense_shapes"),
    "sparse_keys": ("sparse_types", None),
    "ragged_keys": ("ragged_value_types", None),
    "context_dense_keys": ("Tcontext_dense", "context_dense_shapes"),
    "context_sparse_keys": ("context_sparse_types", None),
    "context_ragged_keys": ("context_ragged_value_types", None),
}
_LISTS = {
    "feature_list_dense_keys": ("feature_list_dense_types", "feature_list_dense_shapes"),
    "feature_list_sparse_keys": ("feature_list_sparse_types", None),
    "feature_list_ragged_keys": ("feature_list_ragged_value_types", None),
}
# How many values a feature gets, and how many steps a list, where the graph leaves it open.
_LENGTH = 2


class _Feature(NamedTuple):
    key: str
    dtype: tf.DType
    size: int


def parsers_of(graph: Graph, feed: str) -> list[Node]:
    """The ops that parse this input, however it is reshaped or mapped over on the way."""
    return [
        node
        for node in graph.values()
        if node.op in _PARSERS and feed in prune(graph, [node.inputs[0].node])
    ]


def make(graph: Graph, parsers: list[Node], integer: int, random: np.random.Generator) -> bytes:
    """An Example is written as a SequenceExample without lists is, so that serves for both."""
    example = tf.train.SequenceExample()
    for parser in parsers:
        for feature in _features(graph, parser, _FLAT):
            example.context.feature[feature.key].CopyFrom(_values(feature, integer, random))
        for feature in _features(graph, parser, _LISTS):
            steps = tf.train.FeatureList(
                feature=[_values(feature, integer, random) for _ in range(_LENGTH)]
            )
            example.feature_lists.feature_list[feature.key].CopyFrom(steps)
    return bytes(example.SerializeToString())


def with_trailing_zeros(record: bytes, width: int) -> bytes:
    """NumPy drops the zero bytes at the end of a string, and an Example may end in some."""
    for length in range(len(record), width + 1):
        if _is_example(padded := record.ljust(length, b"\0")):
            return padded
    return record


def _is_example(record: bytes) -> bool:
    try:
        tf.train.SequenceExample.FromString(record)
    except DecodeError:
        return False
    return True


def _features(
    graph: Graph, parser: Node, groups: dict[str, tuple[str, str | None]]
) -> Iterator[_Feature]:
    for group, (types, shapes) in groups.items():
        for index, key in enumerate(_keys(graph, parser, group)):
            size = _LENGTH
            if shapes:
                dims = ops.attr(parser, shapes).list.shape[index].dim
                size = math.prod(dim.size if dim.size >= 0 else _LENGTH for dim in dims)
            dtype = tf.as_dtype(ops.attr(parser, types).list.type[index])
            yield _Feature(key.decode(), dtype, size)


def _keys(graph: Graph, parser: Node, group: str) -> list[bytes]:
    definition = ops.op_def(parser.op)
    if any(declared.name == group for declared in definition.attr):
        return list(ops.attr(parser, group).list.s)
    inputs = iter(parser.inputs)
    refs: dict[str, list[Ref]] = {
        argument.name: [next(inputs) for _ in ops.argument_types(parser, [argument])]
        for argument in definition.input_arg
    }
    values = (ops.constant(graph, ref) for ref in refs.get(group, []))
    return [key for value in values if value is not None for key in value.flat]


def _values(feature: _Feature, integer: int, random: np.random.Generator) -> tf.train.Feature:
    if feature.dtype == tf.string:
        return tf.train.Feature(bytes_list={"value": [b"%d" % integer] * feature.size})
    if feature.dtype.is_integer:
        return tf.train.Feature(int64_list={"value": [integer] * feature.size})
    return tf.train.Feature(float_list={"value": random.uniform(0.1, 1.0, feature.size).tolist()})
