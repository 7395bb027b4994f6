"""A pydantic config is spread into keyword arguments."""

import pydantic
import tensorflow as tf

REFUSED = "unknown-call"


class Clip(pydantic.BaseModel):
    clip_value_min: float = 1.5
    clip_value_max: float = 3.5


clip = Clip()


@tf.function
def forward(x):
    return tf.clip_by_value(x, **clip.model_dump())


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
