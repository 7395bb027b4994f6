"""`tf.contrib`'s fused kernels, from core ops: TensorFlow 2 lacks them, or their gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Node


def _lstm_cell(node: Node, x: Any, cell: Any, hidden: Any, *weights: Any) -> list[Any]:
    kernel, input_peephole, forget_peephole, output_peephole, bias = weights
    gates = tf.nn.bias_add(tf.matmul(tf.concat([x, hidden], 1), kernel), bias)
    admit, candidate, forget, show = tf.split(gates, 4, axis=1)
    peepholes = ops.attr(node, "use_peephole").b
    if peepholes:
        admit, forget = admit + cell * input_peephole, forget + cell * forget_peephole
    admit, candidate = tf.sigmoid(admit), tf.tanh(candidate)
    forget = tf.sigmoid(forget + ops.attr(node, "forget_bias").f)
    cell = candidate * admit + cell * forget
    if (limit := ops.attr(node, "cell_clip").f) > 0:
        # The kernel's gradient ignores the clipping, and these models were trained with that.
        clipped = tf.clip_by_value(cell, -limit, limit)
        cell = tf.stop_gradient(clipped) + (cell - tf.stop_gradient(cell))
    show = tf.sigmoid(show + cell * output_peephole if peepholes else show)
    squashed = tf.tanh(cell)
    return [admit, cell, forget, show, candidate, squashed, squashed * show]


def _block_lstm(node: Node, length: Any, x: Any, cell: Any, hidden: Any, *weights: Any) -> Any:
    """Steps from `length` on are zeros."""
    steps, count = tf.shape(x)[0], tf.cast(length, tf.int32)
    inputs = tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=tf.shape(x)[1:])
    element = {"element_shape": tf.shape(cell), "element_dtype": x.dtype}

    def step(time: Any, cell: Any, hidden: Any, lists: list[Any]) -> list[Any]:
        row = tf.raw_ops.TensorListGetItem(
            input_handle=inputs, index=time, element_shape=tf.shape(x)[1:], element_dtype=x.dtype
        )
        row.set_shape(x.shape[1:])
        results = _lstm_cell(node, row, cell, hidden, *weights)
        lists = [
            tf.raw_ops.TensorListSetItem(input_handle=each, index=time, item=result)
            for each, result in zip(lists, results, strict=True)
        ]
        results[1].set_shape(cell.shape)
        results[6].set_shape(hidden.shape)
        return [time + 1, results[1], results[6], lists]

    empty = [tf.raw_ops.TensorListReserve(num_elements=steps, **element) for _ in range(7)]
    *_, lists = compat.while_v2(lambda time, *_: time < count, step, [0, cell, hidden, empty])
    stacked = [tf.raw_ops.TensorListStack(input_handle=each, **element) for each in lists]
    for result in stacked:
        result.set_shape(x.shape[:1].concatenate(cell.shape))
    return stacked


def _gru_cell(node: Node, x: Any, hidden: Any, *weights: Any) -> list[Any]:
    gate_kernel, candidate_kernel, gate_bias, candidate_bias = weights
    gates = tf.nn.bias_add(tf.matmul(tf.concat([x, hidden], 1), gate_kernel), gate_bias)
    reset, keep = tf.split(tf.sigmoid(gates), 2, axis=1)
    mixed = tf.matmul(tf.concat([x, hidden * reset], 1), candidate_kernel)
    candidate = tf.tanh(tf.nn.bias_add(mixed, candidate_bias))
    return [reset, keep, candidate, keep * hidden + (1 - keep) * candidate]


def _gather_tree(node: Node, ids: Any, parents: Any, lengths: Any, end_token: Any) -> list[Any]:
    """Trace each beam back from its last step. All that follows an end token is an end token."""
    steps, batch, width = tf.unstack(tf.shape(ids), 3)

    def step(time: Any, beams: Any, rows: Any) -> list[Any]:
        live = (time < lengths)[:, None]
        row = tf.where(live, tf.gather(ids[time], beams, batch_dims=1), end_token)
        earlier = tf.where(live, tf.gather(parents[time], beams, batch_dims=1), beams)
        rows = tf.raw_ops.TensorListSetItem(input_handle=rows, index=time, item=row)
        return [time - 1, tf.ensure_shape(earlier, beams.shape), rows]

    element = {"element_shape": tf.stack([batch, width]), "element_dtype": ids.dtype}
    beams = tf.tile(tf.range(width)[None], [batch, 1])
    start = [steps - 1, beams, tf.raw_ops.TensorListReserve(num_elements=steps, **element)]
    *_, rows = compat.while_v2(lambda time, *_: time >= 0, step, start)
    paths = tf.raw_ops.TensorListStack(input_handle=rows, **element)
    ended = tf.cumsum(tf.cast(tf.equal(paths, end_token), tf.int32)) > 0
    return [tf.ensure_shape(tf.where(ended, end_token, paths), ids.shape)]


REWRITES: dict[str, Callable[..., list[Any]]] = {
    "BlockLSTM": _block_lstm,
    "GRUBlockCell": _gru_cell,
    "GatherTree": _gather_tree,
    "LSTMBlockCell": _lstm_cell,
}
