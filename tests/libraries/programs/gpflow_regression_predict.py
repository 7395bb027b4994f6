"""A Gaussian process with a sum of kernels predicts, before and after a parameter is set."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import gpflow
import numpy as np
import tensorflow as tf


def run():
    x = np.linspace(0, 3, 6)[:, None]
    model = gpflow.models.GPR((x, np.sin(x)), gpflow.kernels.Matern32() + gpflow.kernels.Linear())
    predict, points = tf.function(model.predict_f), tf.constant([[0.5], [1.5]], tf.float64)
    before = predict(points)
    model.likelihood.variance.assign(0.1)
    return before, predict(points)
