"""Frozen dataclasses, with and without slots, are made, changed by replace and taken apart."""

import dataclasses

import tensorflow as tf


@dataclasses.dataclass(frozen=True, slots=True)
class Moments:
    mean: tf.Tensor
    square: tf.Tensor = dataclasses.field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "square", self.mean**2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    rate: float = 2.0
    axes: tuple = (0,)


options, gains = Options(), {Options(rate=3.0): 5.0}


@tf.function
def forward(x):
    moments = dataclasses.replace(Moments(x), mean=x + 1)
    chosen = dataclasses.replace(options, rate=3.0)
    return moments.square * dataclasses.asdict(chosen)["rate"] * gains[chosen]


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
