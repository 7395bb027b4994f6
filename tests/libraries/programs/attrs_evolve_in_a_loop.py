"""A validated attrs state is evolved on each trip of a tensor loop."""

import attrs
import tensorflow as tf


@attrs.define
class State:
    position: tf.Tensor
    rate: float = attrs.field(default=0.5, converter=float, validator=attrs.validators.gt(0))


@tf.function
def forward(x):
    state = State(x)
    while tf.reduce_sum(state.position) > 1:
        state = attrs.evolve(state, position=state.position * state.rate)
    return attrs.asdict(state)["position"]


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
