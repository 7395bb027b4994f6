"""The caller sets the default step, and the function records every other one."""

import pathlib
import tempfile

import tensorflow as tf


class Trainer:
    steps = 0

    @tf.function
    def step(self, writer, loss):
        self.steps += 1
        with writer.as_default(), tf.summary.record_if(self.steps % 2 == 0):
            tf.summary.write("loss", loss)


def run():
    folder, trainer = tempfile.mkdtemp(), Trainer()
    writer = tf.summary.create_file_writer(folder)
    for step in range(12):
        tf.summary.experimental.set_step(10 * step)
        trainer.step(writer, tf.constant(0.5))
    writer.close()
    records = tf.data.TFRecordDataset([str(path) for path in pathlib.Path(folder).iterdir()])
    return [tf.compat.v1.Event.FromString(record.numpy()).step for record in records][1:]
