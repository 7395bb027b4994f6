"""TensorFlow's seeds, its stateful random ops, and the stateless twin of each that has one."""

from __future__ import annotations

import inspect
import math
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.python.data.util import random_seed as data_seed
from tensorflow.python.eager import context
from tensorflow.python.framework import config, ops, random_seed
from tensorflow.python.ops import (
    gen_candidate_sampling_ops,
    gen_image_ops,
    gen_nn_ops,
    gen_random_ops,
    stateful_random_ops,
)
from tensorflow.python.ops.parallel_for import control_flow_ops

GET_SEED = (random_seed, "get_seed")
GET_DATASET_SEED = (data_seed, "get_seed")
GLOBAL_GENERATOR = (stateful_random_ops, "global_generator")
VECTORIZER = control_flow_ops
"""It gives each row a draw of its own only if the op is stateful."""
SEED_LIMIT = 2**31 - 1
"""Seeds are taken modulo this."""

global_seed = context.global_seed
demands_seeds = config.is_op_determinism_enabled
stock_get_seed = random_seed.get_seed


def key_for(seed: Any) -> int:
    """The first of an op's two seeds, under the global seed `seed`."""
    return int(random_seed.DEFAULT_GRAPH_SEED if seed is None else seed) % SEED_LIMIT


def seed_source() -> Any:
    """What eager ops take their second seeds from. `tf.random.set_seed` makes a new one."""
    return getattr(context.context(), "_rng", None)


def set_seed_source(source: Any) -> None:
    context.context()._rng = source


def has_gradient(op_name: str) -> bool:
    registry = ops._gradient_registry
    return op_name in registry.list() and registry.lookup(op_name) is not None


def _stateful_ops() -> dict[tuple[types.ModuleType, str], str]:
    modules = (gen_random_ops, gen_candidate_sampling_ops, gen_image_ops, gen_nn_ops)
    functions = {
        (module, name.replace("_", "")): name for module in modules for name in vars(module)
    }
    return {
        (module, functions[module, op.lower()]): op
        for module in modules
        for op, function in vars(module).items()
        if op[0].isupper() and hasattr(tf.raw_ops, op)
        if "seed2" in inspect.signature(function).parameters and op not in _NOT_RANDOM
    }


_NOT_RANDOM = ("AllCandidateSampler", "ComputeAccidentalHits")
STATEFUL_OPS = _stateful_ops()
"""The name of each op, by the place of the function that builds it."""


class Twin(NamedTuple):
    """`build(**the op's arguments, **seeding)` draws what the op's kernel draws at first."""

    build: Callable[..., Any]
    is_scrambled: bool = False
    """Whether it takes a `seed`, which it scrambles, in place of a `key` and a `counter`."""


def _shuffle(**arguments: Any) -> tf.Tensor:
    return tf.stop_gradient(tf.raw_ops.StatelessShuffle(**arguments))


def _gamma(shape: Any, alpha: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.StatelessRandomGammaV2(shape=_for_each(shape, alpha), alpha=alpha, seed=seed)


def _poisson(shape: Any, rate: Any, dtype: tf.DType, seed: tf.Tensor) -> tf.Tensor:
    shape = _for_each(shape, rate)
    return tf.raw_ops.StatelessRandomPoisson(shape=shape, lam=rate, dtype=dtype, seed=seed)


def _for_each(shape: tf.Tensor, parameter: Any) -> tf.Tensor:
    return tf.concat([shape, tf.shape(parameter, shape.dtype)], 0)


TWINS = {
    "RandomUniform": Twin(tf.raw_ops.StatelessRandomUniformV2),
    "RandomUniformInt": Twin(tf.raw_ops.StatelessRandomUniformIntV2),
    "RandomStandardNormal": Twin(tf.raw_ops.StatelessRandomNormalV2),
    "TruncatedNormal": Twin(tf.raw_ops.StatelessTruncatedNormalV2),
    "RandomShuffle": Twin(_shuffle),
    "Multinomial": Twin(tf.raw_ops.StatelessMultinomial, True),
    "RandomGamma": Twin(_gamma, True),
    "RandomPoissonV2": Twin(_poisson, True),
}


def _fractions(count: Any, seeding: dict[str, Any]) -> tf.Tensor:
    """Floats in [0, 1), made from random bits as TensorFlow's kernels do. XLA takes other bits."""
    bits = tf.raw_ops.StatelessRandomUniformFullIntV2(shape=[count], dtype=tf.uint32, **seeding)
    low = tf.bitwise.bitwise_and(bits, tf.constant(2**23 - 1, tf.uint32))
    return tf.cast(low, tf.float32) * 2.0**-23


def _uniform_in_xla(shape: tf.Tensor, dtype: tf.DType, **seeding: Any) -> tf.Tensor:
    if dtype != tf.float32:
        return tf.raw_ops.StatelessRandomUniformV2(shape=shape, dtype=dtype, **seeding)
    return tf.reshape(_fractions(tf.reduce_prod(shape), seeding), shape)


def _normal_in_xla(shape: tf.Tensor, dtype: tf.DType, **seeding: Any) -> tf.Tensor:
    """The Box-Muller transform, of neighbouring fractions."""
    if dtype != tf.float32:
        return tf.raw_ops.StatelessRandomNormalV2(shape=shape, dtype=dtype, **seeding)
    count = tf.reduce_prod(shape)
    pairs = tf.reshape(_fractions(count + count % 2, seeding), [-1, 2])
    radius = tf.sqrt(-2 * tf.math.log(tf.maximum(pairs[:, 0], 1e-7)))
    angle = 2 * math.pi * pairs[:, 1]
    normal = tf.stack([tf.sin(angle) * radius, tf.cos(angle) * radius], 1)
    return tf.reshape(tf.reshape(normal, [-1])[:count], shape)


TWINS_IN_XLA = {
    "RandomUniform": Twin(_uniform_in_xla),
    "RandomStandardNormal": Twin(_normal_in_xla),
    "RandomUniformInt": TWINS["RandomUniformInt"],
    "TruncatedNormal": TWINS["TruncatedNormal"],
}

PHILOX = tf.random.Algorithm.PHILOX.value
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_SCRAMBLING_KEY = (0x3EC8F720, 0x02461E29)
_ROUNDS = 10
_WORD = 2**32 - 1


def unscrambled(key: int, seeds: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """For each second seed, the `seed` that a stateless op scrambles into it and `key`.

    The scrambling is Philox under a fixed key, whose rounds are undone here, last first.
    """
    second = seeds.astype(np.uint64)
    a, b, c, d = np.full_like(second, key), np.zeros_like(second), second, np.zeros_like(second)
    first_inverse, second_inverse = (pow(factor, -1, _WORD + 1) for factor in _MULTIPLIERS)
    for step in reversed(range(_ROUNDS)):
        low, high = (
            (k + step * s) & _WORD for k, s in zip(_SCRAMBLING_KEY, _KEY_STEPS, strict=True)
        )
        left, right = d * first_inverse & _WORD, b * second_inverse & _WORD
        b, d = a ^ low ^ (right * _MULTIPLIERS[1] >> 32), c ^ high ^ (left * _MULTIPLIERS[0] >> 32)
        a, c = left, right
    return np.stack([a | b << 32, c | d << 32], 1).view(np.int64)
