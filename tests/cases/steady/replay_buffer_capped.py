"""A replay buffer drops its oldest record at capacity and is unzipped into batches."""

import tensorflow as tf

MAX_TRACES = 14


class Replay:
    def __init__(self):
        self.items = []

    def __len__(self):
        return len(self.items)

    @tf.function
    def add_and_read(self, state, reward):
        self.items.append((state, reward))
        if len(self) > 4:
            self.items.pop(0)
        states, rewards = map(tf.stack, zip(*self.items, strict=True))
        return tf.reduce_mean(states * rewards[:, None], axis=0)


def run():
    replay = Replay()
    out = [replay.add_and_read(tf.fill([2], float(i)), tf.constant(i / 3)) for i in range(30)]
    return out, replay.items
