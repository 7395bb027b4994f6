"""A training script as a beginner writes it: no functions, and no decorator."""

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
points = np.random.randn(2048, 16).astype("float32")
labels = (np.sin(points[:, :4]) + points[:, 4:8] ** 2).argmax(axis=1)
hidden = [keras.layers.Dense(64, "tanh") for _ in range(2)]
model = keras.Sequential([keras.Input((16,)), *hidden, keras.layers.Dense(4)])
optimizer = keras.optimizers.Adam(1e-3)
loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

for epoch in range(24):
    order, losses = np.random.permutation(len(points)), []
    for start in range(0, len(points), 32):
        rows = order[start : start + 32]
        with tf.GradientTape() as tape:
            logits = model(points[rows], training=True)
            loss = loss_of(labels[rows], logits)
        gradients = tape.gradient(loss, model.trainable_weights)
        optimizer.apply_gradients(zip(gradients, model.trainable_weights, strict=True))
        losses.append(float(loss))
    print(epoch, np.mean(losses))
