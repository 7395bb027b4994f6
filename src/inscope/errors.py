"""Refusals and warnings."""


class LoadError(Exception):
    """A TensorFlow 1 model cannot be read, or cannot be converted faithfully."""
