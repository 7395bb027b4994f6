"""An old list or tuple whose length keeps changing enters the graph as one run of items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import execution, graphs, tensors
from inscope._compat.execution import EagerTensor, to_eager
from inscope._context import Node, TraceLocal, current
from inscope._state.containers import Recipe
from inscope._state.slots import Content
from inscope._values import forms, parts, scalars
from inscope._values.lattice import Describer, join
from inscope._values.runs import ItemRun

LENGTHS_BEFORE_LIFTING = 4
lifted: TraceLocal[list[tuple[Node, forms.Form]]] = TraceLocal(list)
"""The old lists that have entered the graph as runs, with the form of their items."""


def lift_if_varying(node: Node, items: Sequence[Any]) -> ItemRun | None:
    trace = current()
    varies = trace.memory.history.varies(("length", node.key), len(items), LENGTHS_BEFORE_LIFTING)
    if not varies or trace.memory.exact or graphs.in_xla():
        return None
    form = _common_form(items, depth=3)
    return None if form is None or not form.specs() else _as_run(node, items, form)


def lift_to_hold(node: Node, items: Sequence[Any], values: Sequence[Any]) -> ItemRun | None:
    """The items as a run into which `values` fit, if copies of them are as good as they are."""
    if current().memory.exact or graphs.in_xla():
        return None
    form = _common_form(items, depth=3)
    if form is None or not form.specs() or not _is_immutable(form):
        return None
    fits = all(join(form, Describer(loose=True)(value)) == form for value in values)
    return _as_run(node, items, form) if fits else None


def _is_immutable(form: forms.Form) -> bool:
    if type(form) is not forms.Struct:
        return True
    return form.recipe.slots is None and all(map(_is_immutable, form.children))


def _common_form(items: Sequence[Any], depth: int) -> forms.Form | None:
    """The one form of every item, if they are alike enough to be fed column by column."""
    kinds = {type(item) for item in items}
    if kinds == {EagerTensor}:
        return _tensor_form(items)
    if len(kinds) != 1 or not depth:
        return None
    if kind := scalars.type_of(items[0]):
        return forms.Number(kind)
    try:
        taken = parts.parts_of(items[0])
        if taken is None or any(slot is Content for slot, _ in taken[0].slots or ()):
            return None
        children = [_common_form(c, depth - 1) for c in _columns(items, taken[0], len(taken[1]))]
    except (TypeError, ValueError):
        return None
    if None in children:
        return None
    return forms.Struct(taken[0], tuple(children), may_be_old=taken[0].slots is not None)  # type: ignore[arg-type]


def _tensor_form(items: Sequence[Any]) -> forms.Form | None:
    specs = {tf.TensorSpec(item.shape, item.dtype) for item in items}
    first = next(iter(specs))
    if len(specs) == 1:
        return forms.Tensor(first)
    if first.shape.rank and len({(s.dtype, s.shape.rank, tuple(s.shape[1:])) for s in specs}) == 1:
        return forms.Tensor(tf.TensorSpec([None, *first.shape[1:]], first.dtype))
    return None


def _columns(items: Sequence[Any], recipe: Recipe, width: int) -> list[Any]:
    taken = [parts.parts_of(item) for item in items]
    if any(each is None or each[0] != recipe or len(each[1]) != width for each in taken):
        raise TypeError("The items are not alike.")
    return list(zip(*(each[1] for each in taken if each), strict=True))


def _as_run(node: Node, items: Sequence[Any], form: forms.Form) -> ItemRun:
    trace, label = current(), node.label
    trace.is_approximate = True
    lifted.get().append((node, form))
    example = _packed(items, form)
    packed = trace.paths.node("{0}({1}, {2})", _packed, node, form, example=example, label=label)

    def feed(column: int, part: int, shape: Any) -> Any:
        value = example[column][part]
        return trace.feed(
            trace.paths.node("{0}[{1}][{2}]", packed, column, part, example=value, label=label),
            shape,
        )

    lists = []
    with graphs.at_top_of(trace.graph):
        for column, spec in enumerate(form.specs()):
            if spec.shape.is_fully_defined():
                lists.append(
                    tensors.list_from_tensor(feed(column, 0, [None, *spec.shape]), spec.shape)
                )
            else:
                whole, sizes = feed(column, 0, spec.shape), feed(column, 1, [None])
                lists.append(tensors.split_into_list(whole, spec.shape, sizes))
        count = tensors.list_length(lists[0])
    return ItemRun(form, count, lists)


def originals(items: Sequence[Any], form: forms.Form) -> dict[int, Any]:
    """The objects in an old list that the graph holds copies of, by their `id`."""
    if type(form) is not forms.Struct:
        return {}
    found = {id(item): item for item in items} if form.may_be_old else {}
    columns = _columns(items, form.recipe, len(form.children))
    for column, child in zip(columns, form.children, strict=True):
        found |= originals(column, child)
    return found


def _packed(container: Any, form: forms.Form) -> list[tuple[Any, Any]]:
    """For each tensor of an item: all of them as one, and their lengths if they are uneven.

    It raises if an item does not fit `form`, which makes the entry miss.
    """
    items = list(container)
    if type(form) is forms.Struct:
        columns = zip(_columns(items, form.recipe, len(form.children)), form.children, strict=True)
        pairs = [pair for column, child in columns for pair in _packed(column, child)]
        if form.may_be_old:
            pairs.append((to_eager(np.array([*map(id, items)], np.int64), tf.int64), None))
        return pairs
    spec, kind = form.specs()[0], form.kind if type(form) is forms.Number else EagerTensor
    if set(map(type, items)) != {kind}:
        raise TypeError(kind)
    if kind is not EagerTensor:
        return [(to_eager(np.array(items, spec.dtype.as_numpy_dtype), spec.dtype), None)]
    if not spec.is_compatible_with(items[0]):
        raise TypeError(spec)
    with execution.eagerly():
        if spec.shape.is_fully_defined():
            return [(tf.raw_ops.Pack(values=items), None)]
        return [(tf.concat(items, 0), to_eager([len(item) for item in items], tf.int64))]
