"""Constants come from enums, regular expressions with a callback, templates, dates and counters."""

import collections
import datetime
import enum
import itertools
import re
import string
import types

import tensorflow as tf


class Mode(enum.Flag):
    SCALE = enum.auto()
    SHIFT = enum.auto()


@tf.function
def forward(x):
    name = re.sub("[A-Z]", lambda found: "_" + found[0].lower(), "denseBlock")
    name = string.Template("$name/kernel").substitute(name=name)
    chain = collections.ChainMap({"a": 1.0}, types.MappingProxyType({"b": 2.0}))
    a, b = itertools.tee(itertools.compress([1, 2, 3], [1, 0, 1]))
    days = (datetime.date(2020, 3, 1) - datetime.date(2020, 2, 1)).days
    scale = Mode.SCALE in Mode["SHIFT"] | Mode(1)
    common = collections.Counter(name).most_common(1)[0][1]
    odd = len(list(itertools.filterfalse(None, [0, 1])))
    return x * len(name) * chain["b"] + sum(a) * sum(b) + days + float(scale) + common + odd


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
