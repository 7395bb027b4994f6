"""A filter lets every other record through."""

import io
import logging

import tensorflow as tf

logger, seen = logging.getLogger("train"), {"records": 0}


def thin(record):
    seen["records"] += 1
    return seen["records"] % 2


@tf.function
def train(x):
    for step in range(3):
        logger.warning("step %d", step)
    return x


def run():
    text = io.StringIO()
    logger.addHandler(logging.StreamHandler(text))
    train(tf.constant(1))
    logger.addFilter(thin)
    train(tf.constant(1)), train(tf.constant(1))
    return text.getvalue(), seen
