"""A transformed distribution is made inside the function, and one from outside is sampled."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
import tensorflow_probability as tfp

tfd, tfb = tfp.distributions, tfp.bijectors


def run():
    prior = tfd.TransformedDistribution(
        tfd.Normal(0.0, 1.0), tfb.Chain([tfb.Exp(), tfb.Scale(0.5)])
    )

    @tf.function
    def score(loc, seed):
        draws = prior.sample(3, seed=seed)
        shifted = tfb.Shift(loc)(tfd.Gamma(2.0, 1.0))
        return prior.log_prob(draws) + shifted.log_prob(draws + loc)

    return [score(tf.constant(float(k)), tf.constant([k, 1])) for k in range(3)]
