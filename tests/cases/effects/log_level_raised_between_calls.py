"""A logger's level changes between calls, and a formatter reads the epoch."""

import io
import logging

import tensorflow as tf

logger, state = logging.getLogger("train"), {"epoch": 0}


class WithEpoch(logging.Formatter):
    def format(self, record):
        return f"{state['epoch']} {record.getMessage()}"


@tf.function
def train(n):
    logger.info("begin")
    for _ in tf.range(n):
        state["epoch"] += 1
        logger.warning("epoch done")


def run():
    text = io.StringIO()
    handler = logging.StreamHandler(text)
    handler.setFormatter(WithEpoch())
    logger.addHandler(handler)
    for level in (logging.INFO, logging.WARNING, logging.INFO):
        logger.setLevel(level)
        train(tf.constant(2))
    return text.getvalue()
