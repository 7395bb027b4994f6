"""The condition that a counted loop has several more trips to make."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import tensorflow as tf

from inscope._tuning.functions import Function, Loop, producer

_LARGEST_INCREMENT = 2**20
"""A few of these still fit in an int32."""


class _Count(NamedTuple):
    """One term of a condition: `counter < limit`, where each trip adds `increment`."""

    less: Any
    increment: int


def condition_for(loop: Loop, trips: int) -> Function | None:
    """True only where the next `trips` trips all run. None if the counters cannot tell."""
    cond = loop.cond
    counts = [_as_count(loop, term) for term in _terms(cond, cond.results[0])]
    if cond.effects or cond.loops or None in counts:
        return None
    ahead = dataclasses.replace(cond, nodes=dict(cond.nodes))
    for count in filter(None, counts):
        ahead.results = [_and_has_room(ahead, count, trips)]
    return ahead


def _terms(cond: Function, reference: str) -> list[Any]:
    node = cond.nodes.get(producer(cond.past_identities(reference)))
    if node is None or node.op != "LogicalAnd":
        return [node]
    return list({id(t): t for side in node.input[:2] for t in _terms(cond, side)}.values())


def _as_count(loop: Loop, term: Any) -> _Count | None:
    if term is None or term.op != "Less" or term.attr["T"].type not in (tf.int32, tf.int64):
        return None
    counter, limit = map(loop.cond.past_identities, term.input[:2])
    names = loop.cond.argument_names
    if counter not in names:
        return None
    needed = loop.cond.needed_for([limit])
    if not all(is_fixed(loop.body, index) for index, name in enumerate(names) if name in needed):
        return None
    increment = increment_of(loop.body, names.index(counter))
    return _Count(term, increment) if 0 < increment <= _LARGEST_INCREMENT else None


def is_fixed(body: Function, index: int) -> bool:
    return body.past_identities(body.results[index]) == body.arguments[index].name


def increment_of(body: Function, index: int) -> int:
    """The constant that a trip adds to a variable, or 0."""
    addition = body.nodes.get(producer(body.past_identities(body.results[index])))
    if addition is None or addition.op != "AddV2":
        return 0
    variable, added = map(body.past_identities, addition.input[:2])
    constant = body.nodes.get(producer(added))
    if variable != body.arguments[index].name or constant is None or constant.op != "Const":
        return 0
    value = tf.make_ndarray(constant.attr["value"].tensor)
    return 0 if value.shape else int(value)


def _and_has_room(cond: Function, count: _Count, trips: int) -> str:
    """If `limit - counter` overflows it is negative, and the loop goes on by single trips."""
    name, dtype = count.less.name, count.less.attr["T"]
    counter, limit = count.less.input[:2]
    span = tf.make_tensor_proto((trips - 1) * count.increment, tf.as_dtype(dtype.type))
    cond.add(f"{name}/span", "Const", [], dtype=dtype, value=tf.compat.v1.AttrValue(tensor=span))
    cond.add(f"{name}/left", "Sub", [limit, counter], T=dtype)
    cond.add(f"{name}/fits", "Less", [f"{name}/span:output:0", f"{name}/left:z:0"], T=dtype)
    cond.add(f"{name}/and", "LogicalAnd", [cond.results[0], f"{name}/fits:z:0"])
    return f"{name}/and:z:0"
