"""A step counts itself on self and makes that count the default summary step."""

import tensorflow as tf


class Trainer:
    steps = 0

    @tf.function
    def step(self, x):
        self.steps += 1
        tf.summary.experimental.set_step(self.steps)
        return x * 2


def run():
    trainer, seen = Trainer(), []
    for _ in range(5):
        trainer.step(tf.constant(1.0))
        seen.append(int(tf.summary.experimental.get_step()))
    return seen
