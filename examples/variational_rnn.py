"""A variational RNN learns noisy waves. Its cell adds the KL term of each step with `add_loss`.

Plain TensorFlow cannot compile this model's `fit`, and would miss the callback's change to the
KL weight. The only line that is here for inscope is `inscope.enable`.
"""

import argparse
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

import inscope

STEPS, NOISE, EPOCHS = 40, 0.1, 12


class VariationalCell(keras.layers.Layer):
    """Predicts a latent from the past, corrects it by the observation, and decodes it."""

    def __init__(self, units=32, latents=2):
        super().__init__()
        self.state_size, self.output_size = units, 2
        self.kl_weight = 1.0
        self.prior = keras.layers.Dense(2 * latents)
        self.posterior = keras.layers.Dense(2 * latents)
        self.decoder = keras.layers.Dense(1)
        self.memory = keras.layers.GRUCell(units)
        self.latents = latents

    def build(self, input_shape):
        self.prior.build((None, self.state_size))
        self.posterior.build((None, self.state_size + input_shape[-1]))
        self.decoder.build((None, self.latents))
        self.memory.build((None, self.latents))
        self.built = True

    def call(self, observed, states):
        (past,) = states
        expected, prior_log_scale = tf.split(self.prior(past), 2, axis=-1)
        mean, log_scale = tf.split(self.posterior(tf.concat([past, observed], -1)), 2, axis=-1)
        latent = mean + tf.exp(log_scale) * tf.random.normal(tf.shape(mean))

        spread = tf.exp(2 * log_scale) + tf.square(mean - expected)
        kl = prior_log_scale - log_scale + 0.5 * spread * tf.exp(-2 * prior_log_scale) - 0.5
        self.add_loss(self.kl_weight * tf.reduce_mean(tf.reduce_sum(kl, -1)) / STEPS)

        _, states = self.memory(latent, [past])
        return tf.concat([self.decoder(latent), self.decoder(expected)], -1), states


class VariationalRNN(keras.Model):
    """Gives, for each step, the reconstruction and the forecast made before seeing that step."""

    def __init__(self):
        super().__init__()
        self.rnn = keras.layers.RNN(VariationalCell(), return_sequences=True)

    def call(self, waves):
        return self.rnn(waves)


class WarmUp(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.model.rnn.cell.kl_weight = min(1.0, (epoch + 1) / 4)


def reconstruction_loss(waves, outputs):
    return 0.5 * tf.square((waves - outputs[..., :1]) / NOISE)


def noisy_waves(count, rng):
    phase, speed = rng.uniform(0, 2 * np.pi, [count, 1]), rng.uniform(0.4, 0.7, [count, 1])
    waves = np.sin(phase + speed * np.arange(STEPS)) + rng.normal(0, NOISE, [count, STEPS])
    return waves[..., None].astype(np.float32)


def plot(path, losses, wave, forecast):
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 2])
    left.semilogy(range(1, len(losses) + 1), losses, marker=".")
    left.set(title="Training", xlabel="epoch", ylabel="reconstruction + KL, per step")
    left.locator_params(axis="x", integer=True)
    right.plot(wave, "o", color="gray", markersize=4, label="observed")
    right.plot(forecast, label="forecast from the steps before")
    right.set(title="A wave that it has not seen", xlabel="step", ylim=(-1.4, 1.8))
    right.legend(loc="upper right", ncols=2)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path, help="the picture to write, such as waves.png")
    path = parser.parse_args().plot
    if not path.parent.is_dir():
        parser.error(f"there is no folder {path.parent}")

    inscope.enable(strict=True)
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    train, test = noisy_waves(1024, rng), noisy_waves(32, rng)
    model = VariationalRNN()
    model.compile(keras.optimizers.Adam(0.02, clipnorm=1.0), reconstruction_loss)
    history = model.fit(train, train, epochs=EPOCHS, callbacks=[WarmUp()], verbose=0).history

    observed, forecast = test[..., 0], model.predict(test, verbose=0)[..., 1]
    error = np.mean(np.square(forecast - observed)[:, 1:])
    naive = np.mean(np.square(np.diff(observed)))
    print(f"loss: {history['loss'][0]:.2f} -> {history['loss'][-1]:.2f}")
    print(f"squared error of the forecast: {error:.3f}; of repeating the last value: {naive:.3f}")
    plot(path, history["loss"], observed[0], forecast[0])
    # Nothing but the KL term trains the prior, from which the forecast comes.
    assert error < naive / 2


if __name__ == "__main__":
    main()
