"""An agent explores with a decaying probability."""

import tensorflow as tf


class Agent:
    epsilon = 0.9

    @tf.function
    def act(self, values):
        self.epsilon *= 0.9
        if tf.random.uniform([]) < self.epsilon:
            return tf.random.uniform([], 0, 50, tf.int64)
        return tf.argmax(values)


def run():
    tf.random.set_seed(4)
    agent = Agent()
    return [agent.act(tf.range(50.0)) for _ in range(12)], tf.random.normal([])
