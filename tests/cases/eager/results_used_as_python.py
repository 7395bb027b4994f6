"""A step takes a NumPy batch and returns numbers, which its caller rounds, counts and dumps."""

import collections
import json

import keras
import numpy as np
import tensorflow as tf

COMPILE = ["train_on"]
keras.utils.set_random_seed(15)
net = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
optimizer = keras.optimizers.SGD(0.3)


def train_on(pixels, labels):
    pixels = pixels / 255.0
    with tf.GradientTape() as tape:
        logits = net(pixels)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    slopes = tape.gradient(loss, net.weights)
    optimizer.apply(slopes, net.weights)
    return float(loss), int(tf.argmax(logits[0]))


def batches(count):
    for _ in range(count):
        pixels = np.random.randint(0, 256, (6, 4)).astype(np.uint8)
        yield pixels, pixels[:, :3].argmax(axis=1)


def run():
    total, tally, journal = 0.0, collections.Counter(), []
    for number, (pixels, labels) in enumerate(batches(10)):
        loss, first_guess = train_on(pixels, labels)
        total += loss
        tally[first_guess] += 1
        journal.append(json.dumps({"batch": number, "loss": round(loss, 2)}))
    return total, dict(tally), journal, net.get_weights(), np.random.rand()
