"""Two worker processes train a cell that calls `add_loss`, under MultiWorkerMirroredStrategy.

They talk over loopback. Each must end with the weights that eager training gives in one process.

    python multi_worker.py            # the Keras that TensorFlow has installed
    python multi_worker.py tf_keras   # Keras 2, from the `keras2` extra
"""

import contextlib
import importlib
import json
import multiprocessing
import os
import socket
import sys
import threading

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf

import inscope

keras = importlib.import_module(sys.argv[1] if sys.argv[1:] else "keras")

WORKERS, PATIENCE_SECONDS = 2, 200


class QuietCell(keras.layers.Layer):
    state_size = 4

    def __init__(self):
        super().__init__()
        self.mix = keras.layers.Dense(self.state_size, activation="tanh")

    def build(self, shape):
        self.mix.build((shape[0], shape[-1] + self.state_size))
        self.built = True

    def call(self, inputs, states):
        state = self.mix(tf.concat([inputs, states[0]], axis=-1))
        self.add_loss(0.1 * tf.reduce_mean(tf.square(state)))
        return state, [state]


class Model(keras.Model):
    def __init__(self):
        super().__init__()
        self.rnn, self.head = keras.layers.RNN(QuietCell()), keras.layers.Dense(1)

    def call(self, inputs):
        return self.head(self.rnn(inputs))


def fit_in_own_loop(strategy, model, batches, epochs):
    """Keras 3's own `fit` fails under this strategy, with or without inscope."""

    def step(x, y):
        with tf.GradientTape() as tape:
            error = tf.reduce_mean(tf.square(model(x) - y))
            loss = (error + tf.add_n(model.losses)) / strategy.num_replicas_in_sync
        model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    @tf.function
    def run_step(batch):
        return strategy.reduce("SUM", strategy.run(step, batch), axis=None)

    shared = strategy.experimental_distribute_dataset(batches)
    return [np.mean([run_step(batch) for batch in shared]) for _ in range(epochs)]


def train(strategy):
    """Returns the loss of each epoch, and the weights at the end."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=[16, 5, 2]).astype(np.float32)
    batches = tf.data.Dataset.from_tensor_slices((x, x[:, -1, :1])).batch(8)
    with strategy.scope():
        model = Model()
        model(x[:1])
        model.set_weights([rng.normal(0, 0.5, weight.shape) for weight in model.weights])
        model.compile(keras.optimizers.SGD(0.1), "mse")
    if keras.__version__.startswith("2."):
        losses = model.fit(batches, epochs=3, verbose=0).history["loss"]
    else:
        losses = fit_in_own_loop(strategy, model, batches, epochs=3)
    return losses, model.get_weights()


def work(index, addresses, results):
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    assert strategy.num_replicas_in_sync == WORKERS
    inscope.enable(strict=True)
    results.put((index, train(strategy)))
    threading.Event().wait()  # A worker that left now would fail the other's last step.


def free_addresses():
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(WORKERS)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in held]


def train_on_workers():
    context, addresses = multiprocessing.get_context("spawn"), free_addresses()
    results = context.Queue()
    with contextlib.ExitStack() as stack:
        for index in range(WORKERS):
            worker = context.Process(target=work, args=(index, addresses, results))
            worker.start()
            # The strategy takes SIGTERM as notice of a preemption, and goes on running.
            stack.callback(worker.kill)
        return dict(results.get(timeout=PATIENCE_SECONDS) for _ in range(WORKERS))


def main():
    results = train_on_workers()
    tf.config.run_functions_eagerly(True)
    losses, weights = train(tf.distribute.get_strategy())
    print("one process, eager:", np.round(losses, 4))
    for index, (worker_losses, worker_weights) in sorted(results.items()):
        print(f"worker {index}, compiled:", np.round(worker_losses, 4))
        for found, expected in zip(worker_weights, weights, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-5)
    print("Each worker has the weights of eager training.")


if __name__ == "__main__":
    main()
