"""Stacked wrapt decorators count the calls of a function, a method and a class method."""

import tensorflow as tf
import wrapt

calls = []


@wrapt.decorator
def logged(wrapped, instance, args, kwargs):
    calls.append(wrapped.__name__)
    return wrapped(*args, **kwargs)


@wrapt.decorator
def doubled(wrapped, instance, args, kwargs):
    return 2 * wrapped(*args, **kwargs)


@logged
@doubled
def shifted(x, by=1.0):
    return x + by if x[1] > 2 else x


class Scale:
    gain = 3.0

    @logged
    def apply(self, x):
        return x * self.gain

    @logged
    @classmethod
    def undo(cls, x):
        return x / cls.gain


scale = Scale()


@tf.function
def forward(x):
    return Scale.undo(scale.apply(shifted(x, by=2.0))) + tf.nest.map_structure(shifted, x)


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)], calls
