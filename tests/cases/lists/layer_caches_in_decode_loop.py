"""Each attention layer keeps lists of keys and values while a tensor loop decodes."""

import tensorflow as tf


class Attention(tf.Module):
    def __init__(self, seed):
        self.w = tf.Variable(tf.random.stateless_normal([3, 3], [seed, 0]))
        self.cache = {"k": [], "v": []}

    def __call__(self, x):
        self.cache["k"].append(tf.linalg.matvec(self.w, x))
        self.cache["v"].append(x)
        weights = tf.nn.softmax(tf.linalg.matvec(tf.stack(self.cache["k"]), x))
        return tf.tanh(x + tf.linalg.matvec(tf.stack(self.cache["v"]), weights, transpose_a=True))


class Decoder(tf.Module):
    def __init__(self):
        self.blocks = [Attention(i) for i in range(2)]

    @tf.function
    def generate(self, x, n):
        with tf.GradientTape() as tape:
            for _ in tf.range(n):
                for block in self.blocks:
                    x = block(x)
        return x, tape.gradient(x, self.blocks[1].w)


def run():
    decoder = Decoder()
    out = [decoder.generate(tf.constant([0.1, 0.2, -0.3]), tf.constant(n)) for n in (2, 3, 1)]
    return out, [list(block.cache["k"]) for block in decoder.blocks]
