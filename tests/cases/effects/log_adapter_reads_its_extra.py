"""An adapter's extra fields are changed between two records of one call."""

import io
import logging

import tensorflow as tf

extra = {"phase": "start"}
logger = logging.LoggerAdapter(logging.getLogger("train"), extra)


@tf.function
def train(x):
    extra["phase"] = "forward"
    logger.warning("done")
    extra["phase"] = "backward"
    logger.warning("done")
    return x


def run():
    text = io.StringIO()
    handler = logging.StreamHandler(text)
    handler.setFormatter(logging.Formatter("%(phase)s %(message)s"))
    logger.logger.addHandler(handler)
    train(tf.constant(1)), train(tf.constant(1))
    return text.getvalue()
