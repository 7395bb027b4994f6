"""Choices: narrowing them by what a branch knows, testing them, and picking among tensors."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs
from inscope._context import current
from inscope._values.standins import Choice, Dynamic


def narrow(value: Any) -> Any:
    """Drops the options that the enclosing branches rule out, and any choice of one."""
    while type(value) is Choice:
        possible = current().journal.region.facts.get(id(value.tag), value.options)
        options = {i: option for i, option in value.options.items() if i in possible}
        if len(options) > 1:
            return value if len(options) == len(value.options) else Choice(value.tag, options)
        # With no option left this code cannot be reached, and any value will do.
        value = next(iter((options or value.options).values()))
    return value


def assume(tag: tf.Tensor, indexes: Collection[int]) -> None:
    """Notes that from here to the end of the region, `tag` is one of `indexes`."""
    trace = current()
    facts = trace.journal.region.facts
    trace.keep_alive.append(tag)
    facts[id(tag)] = facts.get(id(tag), frozenset(indexes)) & frozenset(indexes)


def options_of(value: Any) -> list[Any]:
    return list(value.options.values()) if type(value) is Choice else [value]


def mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """`convert` applied to a value or to each of its options. It must build no op."""
    if type(value) is not Choice or type(value := narrow(value)) is not Choice:
        return convert(value)
    options = {index: mapped(option, convert) for index, option in value.options.items()}
    first = next(iter(options.values()))
    return (
        first if all(option is first for option in options.values()) else Choice(value.tag, options)
    )


def where(choice: Choice, holds: Callable[[Any], bool]) -> Any:
    """Whether the option that the graph picks satisfies `holds`: a bool or a `Dynamic` one."""
    results = {
        index: where(option, holds) if type(option) is Choice else bool(holds(option))
        for index, option in choice.options.items()
    }
    if all(type(result) is bool for result in results.values()):
        return is_among(
            choice.tag, [index for index, yes in results.items() if yes], choice.options
        )
    flags = {i: r.tensor if type(r) is Dynamic else tf.constant(r) for i, r in results.items()}
    return Dynamic(pick(choice.tag, flags), bool)


def is_among(tag: tf.Tensor, yes: Sequence[int], possible: Collection[int]) -> Any:
    no = [index for index in possible if index not in yes]
    if not yes or not no:
        return bool(yes)
    if len(yes) == 1 or len(no) == 1:
        tensor = tf.equal(tag, yes[0]) if len(yes) == 1 else tf.not_equal(tag, no[0])
    else:
        tensor = tf.reduce_any(tf.equal(tag, yes))
    return Dynamic(tensor, bool, (tag, yes, no))


def retag(tag: tf.Tensor, table: Mapping[int, int]) -> Any:
    if all(old == new for old, new in table.items()):
        return tag
    return tf.gather([table.get(index, 0) for index in range(max(table) + 1)], tag)


def switch(tag: tf.Tensor, branches: Mapping[int, Callable[[], Any]]) -> Any:
    """Runs the branch that `tag` names, with no journal: the branches must only compute."""
    indexes, functions = list(branches), list(branches.values())
    if len(functions) == 2:
        return graphs.stock_cond(tf.equal(tag, indexes[0]), *functions)
    return graphs.stock_case(retag(tag, {old: new for new, old in enumerate(indexes)}), functions)


def pick(tag: tf.Tensor, candidates: Mapping[int, Any]) -> Any:
    """The tensor that `tag` names."""
    (index, first), *others = candidates.items()
    shape = first.shape
    are_alike = len(others) == 1 and shape.is_fully_defined() and shape == others[0][1].shape
    if are_alike and first.dtype not in (tf.variant, tf.resource):
        return gradients.mark_as_pick(tf.where(tf.equal(tag, index), first, others[0][1]))
    return switch(tag, {i: (lambda t=t: t) for i, t in candidates.items()})
