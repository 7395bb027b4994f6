"""One logging step is called under a training writer and then under a validation writer."""

import pathlib
import tempfile

import tensorflow as tf


@tf.function
def log(loss, step):
    tf.summary.write("loss", loss, step=step)


def count(folder):
    files = [str(path) for path in pathlib.Path(folder).iterdir()]
    return sum(1 for _ in tf.data.TFRecordDataset(files)) - 1


def run():
    folders = [tempfile.mkdtemp(), tempfile.mkdtemp()]
    writers = [tf.summary.create_file_writer(folder) for folder in folders]
    for step in range(3):
        for writer in writers:
            with writer.as_default():
                log(tf.constant(0.5), tf.constant(step, tf.int64))
    for writer in writers:
        writer.close()
    return [count(folder) for folder in folders]
