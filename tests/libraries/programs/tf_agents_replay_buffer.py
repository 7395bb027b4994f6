"""Items go into a TF-Agents replay buffer, whose size is then read."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
from tf_agents.replay_buffers import tf_uniform_replay_buffer


def run():
    spec = {"seen": tf.TensorSpec([2]), "action": tf.TensorSpec([], tf.int32)}
    buffer = tf_uniform_replay_buffer.TFUniformReplayBuffer(spec, batch_size=1, max_length=4)

    @tf.function
    def remember(seen):
        buffer.add_batch(
            {"seen": seen[None], "action": tf.argmax(seen, output_type=tf.int32)[None]}
        )
        return buffer.num_frames()

    return [remember(tf.constant([1.0, k])) for k in (0.0, 2.0, 3.0)], buffer.gather_all()
