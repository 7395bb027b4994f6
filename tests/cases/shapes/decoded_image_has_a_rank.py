"""A decoded image has no static shape, and grey ones are made colour."""

import tensorflow as tf


@tf.function
def load(data):
    image = tf.io.decode_image(data)
    if image.ndim == 3 and image.shape[-1] == 1:
        image = tf.tile(image, [1, 1, 3])
    height, width, _ = image.shape
    return image, height * width


def run():
    return [load(tf.io.encode_png(tf.ones([2, 3, c], tf.uint8))) for c in (1, 3)]
