"""Deep copies of a mutable state are recorded on each trip of a tensor loop."""

import copy

import tensorflow as tf


class World:
    def __init__(self):
        self.position, self.info = tf.zeros(2), {"t": 0, "tags": [1.0]}


@tf.function
def record(world, n):
    frames = []
    for _ in tf.range(n):
        world.position += 1.5
        world.info["t"] += 1
        world.info["tags"][0] *= 2
        frames.append(copy.deepcopy(world))
    return [(f.position, f.info["t"], f.info["tags"][0]) for f in frames]


def run():
    world = World()
    return record(world, tf.constant(3)), record(world, tf.constant(2)), vars(world)
