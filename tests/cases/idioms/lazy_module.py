"""A module is loaded on the first use of an attribute, and another is imported in the function."""

import importlib
import importlib.util
import sys
import types

import tensorflow as tf


class Lazy(types.ModuleType):
    def __getattr__(self, name):
        value = getattr(importlib.import_module(self.__name__), name)
        setattr(self, name, value)
        return value


lazy = Lazy("tensorflow")


@tf.function
def forward(x):
    import colorsys

    try:
        import a_package_that_is_not_installed as fast
    except ImportError:
        fast = None
    has_jax = "a_missing_package" in sys.modules or importlib.util.find_spec("a_missing_package")
    root = __import__("math").sqrt(4.0)
    return (
        lazy.square(x) * colorsys.rgb_to_hsv(1.0, 0.5, 0.5)[1] + root + float(bool(fast or has_jax))
    )


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
