"""Tensors of different ranks are packed with einops, and unpacked again."""

import einops
import tensorflow as tf


@tf.function
def forward(x):
    packed, shapes = einops.pack([x, tf.stack([x, x], 1)], "b *")
    return einops.unpack(packed * 2, shapes, "b *"), einops.parse_shape(packed, "b c")["c"] * x


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
