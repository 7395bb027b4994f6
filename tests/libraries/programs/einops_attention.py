"""Heads are split and merged with einops, on batches of two sizes."""

import einops
import tensorflow as tf


@tf.function
def attend(x):
    heads = einops.rearrange(x, "b n (h d) -> b h n d", h=2)
    weights = tf.nn.softmax(einops.einsum(heads, heads, "b h i d, b h j d -> b h i j"))
    mixed = einops.rearrange(weights @ heads, "b h n d -> b n (h d)")
    return einops.repeat(einops.reduce(mixed, "b n c -> b c", "mean"), "b c -> b c k", k=2)


def run():
    return [attend(tf.random.stateless_normal([b, 3, 4], [b, 1])) for b in (2, 2, 2, 3)]
