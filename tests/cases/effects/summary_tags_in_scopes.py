"""Summaries are written in a branch, in a scope entered twice, and under the caller's scope."""

import pathlib
import tempfile

import tensorflow as tf


@tf.function
def log(loss, step):
    for _ in range(2):
        with tf.name_scope("block"):
            if loss > 0:
                with tf.summary.experimental.summary_scope("loss") as (tag, _):
                    tf.summary.write(tag, loss, step=step)


def run():
    folder = tempfile.mkdtemp()
    writer = tf.summary.create_file_writer(folder)
    for name in ("train", "test"):
        with writer.as_default(), tf.name_scope(name):
            log(tf.constant(0.5), tf.constant(1, tf.int64))
    writer.close()
    records = tf.data.TFRecordDataset([str(path) for path in pathlib.Path(folder).iterdir()])
    return [
        value.tag
        for record in records
        for value in tf.compat.v1.Event.FromString(record.numpy()).summary.value
    ]
