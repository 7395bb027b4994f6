"""The fields and a property of a pydantic model are read, and one is changed between calls."""

import pydantic
import tensorflow as tf


class Settings(pydantic.BaseModel):
    rate: float = 2.0

    @property
    def decay(self):
        return 1 / self.rate


settings = Settings()


@tf.function
def forward(x):
    return x * settings.rate + settings.decay


def run():
    before = forward(tf.constant(1.0))
    settings.rate = 4.0
    return before, forward(tf.constant(1.0))
