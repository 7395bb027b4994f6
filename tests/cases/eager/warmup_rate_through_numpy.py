"""A step computes its warm-up rate, hands it on with .numpy(), and returns NumPy numbers."""

import math

import numpy as np
import tensorflow as tf
import tf_keras

COMPILE = ["fit_batch"]
RAMP, LAST, PEAK = 4, 14, 0.05
tf_keras.utils.set_random_seed(8)
net = tf_keras.Sequential([tf_keras.layers.Dense(6, "tanh", input_dim=3), tf_keras.layers.Dense(2)])
optimizer = tf_keras.optimizers.SGD(0.001, momentum=0.5)
ticks = tf.Variable(0, dtype=tf.int64)
lines = []


def fit_batch(points, boxes):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.abs(net(points) - boxes))
    optimizer.apply_gradients(zip(tape.gradient(loss, net.weights), net.weights))
    ticks.assign_add(1)
    done = int(ticks.numpy())
    if done < RAMP:
        rate = PEAK * done / RAMP
    else:
        rate = PEAK * math.cos(0.5 * math.pi * (done - RAMP) / LAST) ** 2
    tf_keras.backend.set_value(optimizer.learning_rate, rate)
    lines.append("tick %3d rate %.4f loss %.2f" % (ticks, optimizer.learning_rate.numpy(), loss))
    return loss.numpy().item(), optimizer.learning_rate.numpy()


def run():
    report = []
    for _ in range(LAST):
        points = np.random.randn(5, 3).astype(np.float32)
        loss, rate = fit_batch(points, points[:, :2] * points[:, 2:])
        report.append((float(loss), float(rate)))
    return report, lines, ticks, net.get_weights()
