"""A metric hands .numpy() of its inputs to a scikit-learn style ranking score."""

import keras
import numpy as np

REFUSED = "host-read"


def rank_score(labels, scores):
    high, low = scores[labels == 1], scores[labels == 0]
    if not len(high) or not len(low):
        return 0.5
    return float(np.mean(high[:, None] > low[None, :]))


def area(y_true, y_pred):
    return rank_score(y_true.numpy().ravel(), y_pred.numpy().ravel())


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(8, 3).astype("float32")
    y = (x[:, :1] > 0).astype("float32")
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy", metrics=[area])
    history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return history.history, model.get_weights()
