"""Ops that old graphs hold and that TensorFlow 2 refuses to build or to run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._tf1 import ops
from inscope._tf1.graph import Node


def _global_batch_norm(node: Node, x: Any, mean: Any, variance: Any, beta: Any, gamma: Any) -> Any:
    scale = gamma if ops.attr(node, "scale_after_normalization").b else None
    epsilon = ops.attr(node, "variance_epsilon").f
    return [tf.nn.batch_normalization(x, mean, variance, beta, scale, epsilon)]


def _top_k(node: Node, x: Any) -> Any:
    return tf.math.top_k(x, ops.attr(node, "k").i, ops.attr(node, "sorted").b)


REWRITES: dict[str, Callable[..., list[Any]]] = {
    "AccumulateNV2": lambda node, *terms: [tf.add_n(list(terms))],
    "BatchNormWithGlobalNormalization": _global_batch_norm,
    "TopK": _top_k,
}
