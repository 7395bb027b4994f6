"""Python's arithmetic on numbers that the graph computes, with Python's results and errors."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._values import checks
from inscope._values.scalars import exact_tensor, sample_of, type_of
from inscope._values.standins import COMPARISONS, Choice, Dynamic

_TEXT = (str, bytes)
_OVERFLOW = "A Python int grew past 2**62 in a tensor loop or branch."
_SMALL_STEP = 2**20
"""Adding less than this cannot overflow in any number of trips that could be run."""

_FUNCTIONS: dict[Any, Callable[[Any], Any]] = {
    math.sqrt: tf.sqrt,
    math.exp: tf.exp,
    math.log: tf.math.log,
    math.log1p: tf.math.log1p,
    math.sin: tf.sin,
    math.cos: tf.cos,
    math.tanh: tf.tanh,
    math.fabs: tf.abs,
    math.floor: tf.floor,
    math.ceil: tf.math.ceil,
    round: tf.round,
    int: lambda x: tf.sign(x) * tf.floor(tf.abs(x)),
    float: lambda x: x,
    math.log2: lambda x: tf.math.log(x) / math.log(2),
    math.log10: lambda x: tf.math.log(x) / math.log(10),
    math.expm1: tf.math.expm1,
    math.tan: tf.tan,
    math.atan: tf.atan,
    math.erf: tf.math.erf,
    math.isnan: tf.math.is_nan,
    math.isinf: tf.math.is_inf,
    math.isfinite: tf.math.is_finite,
}


_OF_SEVERAL: dict[Any, Callable[..., Any]] = {
    math.log: lambda x, base: tf.math.log(x) / tf.math.log(base),
    math.pow: tf.pow,
    math.atan2: tf.atan2,
    **{
        getattr(np, n): getattr(tf.math, n)
        for n in ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh")
    },
    **{getattr(np, n): getattr(tf.math, n) for n in ("abs", "floor", "ceil", "sign", "square")},
    np.minimum: tf.minimum,
    np.maximum: tf.maximum,
    np.power: tf.pow,
    np.clip: tf.clip_by_value,
    np.isnan: tf.math.is_nan,
    np.isfinite: tf.math.is_finite,
}


def truth(value: Dynamic) -> Dynamic:
    if value.kind is bool:
        return value
    return Dynamic(tf.not_equal(value.tensor, tf.zeros([], value.tensor.dtype)), bool)


def negation(value: Dynamic) -> Dynamic:
    implies = value.implies and (value.implies[0], value.implies[2], value.implies[1])
    return Dynamic(tf.logical_not(value.tensor), bool, implies)


def unary(name: str, value: Dynamic) -> Dynamic:
    kind = type(getattr(operator, name)(sample_of(value)))
    tensor = exact_tensor(value, value.kind if value.kind is complex else kind)
    return Dynamic(tensor if name == "pos" else getattr(operator, name)(tensor), kind)


def apply(function: Callable[..., Any], value: Dynamic) -> Dynamic | None:
    """A function of one number, such as `math.sqrt`, or None if the graph has no twin of it."""
    if function is len and value.kind in _TEXT:
        unit = "UTF8_CHAR" if value.kind is str else "BYTE"
        return Dynamic(tf.strings.length(value.tensor, unit=unit), int)
    if function not in _FUNCTIONS or value.kind in (*_TEXT, complex):
        return None
    kind = type(function(sample_of(value)))
    if kind is int and not value.tensor.dtype.is_floating:
        return Dynamic(exact_tensor(value, int), int)
    number = exact_tensor(value, float)
    result = _FUNCTIONS[function](number)
    if kind is int:
        checks.require_within_limit(tf.abs(result) < 2.0**62, _OVERFLOW)
        return Dynamic(tf.cast(result, tf.int64), int)
    if kind is float and function is not float:
        defined = tf.math.is_finite(result) | ~tf.math.is_finite(number)
        checks.require(defined, f"`{function.__name__}` got a number out of its range.", ValueError)
    return Dynamic(result, kind)


def apply_to_several(function: Callable[..., Any], values: Any) -> Dynamic | None:
    """A function of `math` or NumPy on scalars, or None if the graph has no twin of it."""
    is_cast = isinstance(function, type) and issubclass(function, np.number) and len(values) == 1
    twin = next((twin for known, twin in _OF_SEVERAL.items() if known is function), None)
    if not (twin or is_cast) or any(type_of(value) in (None, *_TEXT, complex) for value in values):
        return None
    kind = type(function(*(sample_of(v) + (type(v) is Dynamic) for v in values)))
    if twin is None:
        return Dynamic(exact_tensor(values[0], kind), kind)
    result = twin(*(exact_tensor(value, float if kind is np.bool_ else kind) for value in values))
    if kind is float:
        checks.require(
            tf.math.is_finite(result),
            f"`{function.__name__}` got a number out of its range.",
            ValueError,
        )
    return Dynamic(result, kind)


def binary(name: str, left: Any, right: Any) -> Any:
    """An operator on two scalars, one of them `Dynamic`; `NotImplemented` if it has no twin."""
    samples = sample_of(left), sample_of(right)
    is_text = [type_of(value) in _TEXT for value in (left, right)]
    if any(is_text):
        return _text(name, left, right) if all(is_text) else _mixed(name, samples)
    if name in COMPARISONS:
        common = type(samples[0] + samples[1])
        tensors = exact_tensor(left, common), exact_tensor(right, common)
        kind = type(getattr(operator, name)(*samples))
        return Dynamic(getattr(operator, name)(*tensors), kind)
    if name == "pow":
        return _power(left, right)
    if name in ("lshift", "rshift"):
        return binary("mul" if name == "lshift" else "floordiv", left, _whole_power(2, right))
    kind = type(getattr(operator, name)(samples[0], type(samples[1])(1)))
    a, b = exact_tensor(left, kind), exact_tensor(right, kind)
    if name in ("truediv", "floordiv", "mod") and kind in (int, float):
        b = _divisor(right, b, lambda: getattr(operator, name)(samples[0], type(samples[1])(0)))
    if kind is int and name in ("add", "sub", "mul") and not _cannot_overflow(name, left, right):
        _check_size(getattr(operator, name)(tf.cast(a, tf.float64), tf.cast(b, tf.float64)))
    return Dynamic(getattr(operator, name)(a, b), kind)


def _mixed(name: str, samples: tuple[Any, Any]) -> Any:
    return getattr(operator, name)(*samples) if name in ("eq", "ne") else NotImplemented


def _text(name: str, left: Any, right: Any) -> Any:
    kind = type_of(left)
    if kind is not type_of(right):
        return _mixed(name, (sample_of(left), sample_of(right)))
    if kind is None or name not in ("add", "eq", "ne"):
        return NotImplemented
    result = getattr(operator, name)(exact_tensor(left, kind), exact_tensor(right, kind))
    return Dynamic(result, kind if name == "add" else bool)


def _divisor(value: Any, tensor: tf.Tensor, divide_by_zero: Callable[[], object]) -> Any:
    if type(value) is not Dynamic and value != 0:
        return tensor
    nonzero = tf.not_equal(tensor, 0)
    try:
        divide_by_zero()
    except ZeroDivisionError as error:
        checks.forbid(nonzero, "A Python number is divided by zero.", error)
    # The kernel's own error would otherwise race with the check.
    return tf.where(nonzero, tensor, tf.ones_like(tensor))


def _cannot_overflow(name: str, left: Any, right: Any) -> bool:
    def is_small(value: Any) -> bool:
        if type(value) is Dynamic:
            return bool(value.tensor.dtype in (tf.int32, tf.bool))
        return type(value) in (int, bool) and abs(value) < _SMALL_STEP

    return (all if name == "mul" else any)(map(is_small, (left, right)))


def _check_size(estimate: Any) -> None:
    checks.require_within_limit(tf.abs(estimate) < 2.0**62, _OVERFLOW)


def _whole_power(base: Any, exponent: Any, applies: Any = True) -> Any:
    if type(base) is not Dynamic and type(exponent) is not Dynamic:
        return base**exponent
    estimate = exact_tensor(base, float) ** exact_tensor(exponent, float)
    _check_size(tf.where(applies, estimate, tf.zeros_like(estimate)))
    return Dynamic(exact_tensor(base, int) ** tf.maximum(exact_tensor(exponent, int), 0), int)


def _power(base: Any, exponent: Any) -> Any:
    kind = type(sample_of(base) * sample_of(exponent))
    if kind is not int:
        result = exact_tensor(base, kind) ** exact_tensor(exponent, kind)
        if kind is float:
            given = tf.math.is_finite(exact_tensor(base, float) + exact_tensor(exponent, float))
            reason = "A power of Python floats is not a finite float."
            checks.require(tf.math.is_finite(result) | ~given, reason, ArithmeticError)
        return Dynamic(result, kind)
    if type(exponent) is not Dynamic and exponent >= 0:
        return _whole_power(base, exponent)
    fraction = Dynamic(exact_tensor(base, float) ** exact_tensor(exponent, float), float)
    negative = exact_tensor(exponent, int) < 0
    defined = ~negative | tf.not_equal(exact_tensor(base, int), 0)
    checks.require(defined, "Zero is raised to a negative power.", ZeroDivisionError)
    if type(exponent) is not Dynamic:
        return fraction
    whole = _whole_power(base, exponent, ~negative)
    return Choice(tf.cast(negative, tf.int32), {0: whole, 1: fraction})
