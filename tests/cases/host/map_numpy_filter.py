"""A mapped function smooths .numpy() of its row, as one would with OpenCV."""

import numpy as np
import tensorflow as tf


def smooth(row):
    return np.convolve(row.numpy(), np.float32([0.25, 0.5, 0.25]), "same")


def mapped(dataset, function):
    # Even in debug mode, map traces its function once, so the reference calls it by hand.
    if tf.config.functions_run_eagerly():
        return [tf.convert_to_tensor(function(item)) for item in dataset]
    return list(dataset.map(function))


def run():
    rows = np.arange(15, dtype="float32").reshape(3, 5) ** 2
    return mapped(tf.data.Dataset.from_tensor_slices(rows), smooth)
