"""An object counts the reads of its attributes, and a layer renames one."""

import keras
import tensorflow as tf

reads = []


class Config:
    rate = 2.0

    def __getattribute__(self, name):
        reads.append(name)
        return object.__getattribute__(self, name)

    def twice(self):
        return 2 * self.rate


class Gain(keras.layers.Layer):
    def __getattribute__(self, name):
        return 4.0 if name == "gain" else super().__getattribute__(name)

    def call(self, x):
        return x * self.gain


config, layer = Config(), Gain()
layer(tf.ones(2))


@tf.function
def forward(x):
    held = [config, {"config": config}]
    return layer(x) * held[0].twice() * float(config is not None) if config else x


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0)], reads
