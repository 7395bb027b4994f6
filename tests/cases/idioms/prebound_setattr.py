"""An immutable class sets its field through object.__setattr__.__get__, which is looked up once."""

import tensorflow as tf

setter_for = object.__setattr__.__get__


class Frozen:
    __slots__ = ("value",)

    def __init__(self, value):
        setter_for(self)("value", value)

    def __setattr__(self, name, value):
        raise AttributeError("frozen")

    def __repr__(self):
        return "Frozen(...)"

    def __eq__(self, other):
        return self is other


@tf.function
def forward(x):
    return Frozen(x).value * 2


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
