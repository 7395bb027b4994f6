"""Forward hooks registered and removed between calls record activations."""

import functools

import tensorflow as tf


class Block:
    def __init__(self, name, gain):
        self.name, self.gain, self.hooks = name, gain, []

    def __call__(self, x):
        y = tf.tanh(x * self.gain)
        for hook in self.hooks:
            if (changed := hook(self, y)) is not None:
                y = changed
        return y


def run():
    blocks, seen = [Block("a", 2.0), Block("b", -1.0)], {}

    def record(block, y):
        seen.setdefault(block.name, []).append(y)

    @tf.function
    def forward(x):
        return functools.reduce(lambda h, block: block(h), blocks, x)

    x = tf.constant([0.3])
    out = [forward(x)]
    blocks[0].hooks.append(record)
    out += [forward(x), forward(x + 1)]
    blocks[1].hooks += [lambda _, y: y * 0.5, record]
    out.append(forward(x))
    blocks[0].hooks.remove(record)
    out.append(forward(x))
    return out, seen
