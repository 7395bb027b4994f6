"""The one lattice: the form of a value as it leaves a region, and the join of two forms."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import current
from inscope._state import containers
from inscope._state.slots import Entries
from inscope._values import choices, copying, scalars
from inscope._values.forms import (
    LONG_TUPLE,
    TUPLE,
    Composite,
    Form,
    Items,
    Number,
    Repeated,
    Same,
    Struct,
    Tensor,
    Union,
    common_spec,
    split_prefix,
)
from inscope._values.parts import is_symbolic, is_tensor, leaves_of, parts_of
from inscope._values.runs import Growth, ItemRun, fold, growth_of
from inscope._values.standins import Choice, Deferred, Dynamic, Poison

_MOST_STRINGS = 5
"""Past this many different strings in one place, the graph carries the text itself."""
_MOST_TUPLES = 2
"""Past this many lengths in one place, a tuple is carried as a list is."""


class Shared(Exception):
    """An object made in a region is reached twice, so a copy would not stand for it."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclasses.dataclass
class Describer:
    """Finds forms. What the region made is described by value, and the rest is `Same`."""

    serial: float = math.inf
    graph: Any = None
    loose: bool = False
    """Whether tensors from outside the region are described by value too."""
    seen: set[int] = dataclasses.field(default_factory=set)
    kept: frozenset[int] = frozenset()
    """Objects that keep their identity, though the region made them."""

    def __call__(self, value: Any) -> Form:
        value = choices.narrow(current().original_of(value))
        if type(value) is Choice:
            return self._choice(value)
        if type(value) is Entries:
            return self._entries(value)
        if type(value) is Dynamic:
            return Number(value.kind) if self._by_value(value.tensor) else Same(value)
        if is_tensor(value):
            tensor = value if isinstance(value, tf.Tensor) else value.op
            by_value = self._by_value(tensor)
            return Tensor.of(value) if by_value else Same(value)
        if isinstance(value, tf.Operation):
            return Same(None)
        if tensors.is_array(value):
            return Composite(tensors.spec_of(value)) if self._claim(value) else Same(value)
        if tensors.is_composite(value) and (symbolic := _symbolic_parts(value)):
            by_value = any(map(self._by_value, symbolic))
            return Composite(tensors.spec_of(value)) if by_value else Same(value)
        if type(value) is tuple and any(
            type(e) is ItemRun and self._by_value(e.count) for e in value
        ):
            return Struct(LONG_TUPLE, (self._entries(Entries(value)),))
        return self._object(value)

    def _by_value(self, tensor: tf.Tensor | tf.Operation) -> bool:
        if not (is_symbolic(tensor) or isinstance(tensor, tf.Operation)):
            return self.loose
        if tensor.graph is self.graph:
            return True
        # A tensor left over from another graph is only an error if it is used.
        return self.loose and graphs.is_visible(tensor, self.graph or graphs.default_graph())

    def _claim(self, value: Any) -> bool:
        if current().journal.birth(value) < self.serial or id(value) in self.kept:
            return False
        if id(value) in self.seen:
            raise Shared(value)
        self.seen.add(id(value))
        return True

    def _choice(self, choice: Choice) -> Form:
        if not self._by_value(choice.tag):
            return Same(choice)
        # Only one option exists at a time, so options may share objects with each other.
        describers = [dataclasses.replace(self, seen=set(self.seen)) for _ in choice.options]
        forms = [d(option) for d, option in zip(describers, choice.options.values(), strict=True)]
        self.seen.update(*(describer.seen for describer in describers))
        return join_all(forms)

    def _object(self, value: Any) -> Form:
        structural = containers.is_structural(value) or type(value) is Deferred
        parts = parts_of(value) if structural or self._is_new(value) else None
        if parts is None or (parts[0].slots is not None and not self._claim(value)):
            if self._is_new(value) and parts is None and current().is_transient(value):
                reason = (
                    f"A {type(value).__name__} made in a tensor loop or branch is used after it."
                )
                return Same(Poison("cannot-carry", reason))
            return Same(value)
        children = tuple(map(self, parts[1]))
        unchanged = all(
            type(form) is Same and form.value is child
            for form, child in zip(children, parts[1], strict=True)
        )
        if structural and unchanged and not self.loose and type(value) is tuple:
            return Same(value)
        is_copy = not self.loose and id(value) in copying.frozen.get()
        return Struct(parts[0], children, is_copy, id(value) in copying.identities.get())

    def _is_new(self, value: Any) -> bool:
        trace, storage = current(), containers.storage_of(value)
        if type(storage) in (list, dict) and not trace.journal.birth(storage):
            # Python made it with no operator, as it does for a starred target.
            inner = (leaf.graph is self.graph for leaf in leaves_of(storage) if is_symbolic(leaf))
            if trace.paths.find(storage) is None and any(inner):
                trace.made(storage)
        return bool(trace.journal.birth(storage) >= self.serial)

    def _entries(self, value: Entries) -> Items:
        prefix, entries = split_prefix(value)
        runs = [i for i, e in enumerate(entries) if type(e) is ItemRun and self._by_value(e.count)]
        cut = runs[0] if runs else len(entries)
        backward = bool(runs) and runs[-1] == len(entries) - 1 and entries[-1].backward
        if runs and cut == len(entries) - 1 and cut and entries[-1].growth.origin is not None:
            # New items before a loop's own run, and none after it: the list grows at the front.
            backward |= not all(type(self._peek(e)) is Same for e in entries[:1])
        cut = 0 if backward else cut
        head = tuple(Same(e) if type(e) is ItemRun else self(e) for e in entries[:cut])
        tail = self.repeated(entries[cut:], backward) if runs else None
        if prefix is None:
            return Items(head, tail)
        return Items(head, tail, prefix.source, prefix.kept is not None)

    def _peek(self, value: Any) -> Form:
        return dataclasses.replace(self, seen=set(self.seen))(value)

    def repeated(self, entries: Sequence[Any], backward: bool = False) -> Repeated:
        loose = dataclasses.replace(self, loose=True)
        runs = [entry for entry in entries if type(entry) is ItemRun]
        forms = [loose.again(e.item) if type(e) is ItemRun else loose(e) for e in entries]
        keeps_newest = any("newest" in run.wants for run in runs)
        return Repeated(join_all(forms), backward, keeps_newest, growth_of(entries, backward))

    def again(self, form: Form) -> Form:
        """A form found by an inner region, whose `Same` values this region may have made."""
        if type(form) is Same:
            return self(form.value)
        if type(form) is Struct:
            return Struct(
                form.recipe, tuple(map(self.again, form.children)), False, form.may_be_old
            )
        if type(form) is Union:
            return join_all(map(self.again, form.alternatives))
        if type(form) is Items:
            tail = form.tail and dataclasses.replace(form.tail, item=self.again(form.tail.item))
            head = tuple(f if _is_run(f) else self.again(f) for f in form.head)
            items = dataclasses.replace(form, head=head, tail=tail)
            runs = [i for i, f in enumerate(head) if _is_run(f)]
            return _with_tail(items, runs[0], False) if runs else items
        return form


def _symbolic_parts(value: Any) -> list[Any]:
    try:
        parts = tensors.components(value)
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return []
    return parts if all(isinstance(part, tf.Tensor) for part in parts) else []


def _is_run(form: Form) -> bool:
    return type(form) is Same and type(form.value) is ItemRun


def loosened(form: Form) -> Form:
    """The form by value of a `Same`, where it has one."""
    if type(form) is not Same:
        return form
    kind = scalars.type_of(form.value)
    return Number(kind) if kind else Describer(loose=True)(form.value)


def join_all(forms: Iterable[Form]) -> Form:
    return functools.reduce(join, forms)


def join(left: Form, right: Form) -> Form:
    if left == right and type(left) is Same:
        return left
    alternatives = _alternatives(left)
    for form in _alternatives(right):
        alternatives = _added(alternatives, form)
    texts = [form for form in alternatives if type(form) is Same and type(form.value) is str]
    if len(texts) > _MOST_STRINGS:
        alternatives = _added(alternatives, Number(str))
    if sum(map(_is_tuple, alternatives)) > _MOST_TUPLES:
        alternatives = _added(alternatives, _as_long(next(filter(_is_tuple, alternatives))))
    return alternatives[0] if len(alternatives) == 1 else Union(tuple(alternatives))


def _is_tuple(form: Form) -> bool:
    if type(form) is Same:
        return type(form.value) is tuple
    return type(form) is Struct and form.recipe in (TUPLE, LONG_TUPLE)


def _as_long(form: Form) -> Form:
    form = loosened(form)
    if type(form) is Struct and form.recipe == TUPLE:
        return Struct(LONG_TUPLE, (Items(form.children),))
    return form


def _alternatives(form: Form) -> list[Form]:
    if type(form) is Same and type(form.value) is Choice:
        options = [Describer()(option) for option in form.value.options.values()]
        form = join_all(options)
    return list(form.alternatives) if type(form) is Union else [form]


def _added(alternatives: list[Form], form: Form) -> list[Form]:
    """Merges `form` with every alternative that it can, in the place of the first of them."""
    result: list[Form] = []
    place = None
    for alternative in alternatives:
        merged = _merge(alternative, form)
        if merged is None:
            result.append(alternative)
        else:
            form, place = merged, len(result) if place is None else place
    result.insert(len(result) if place is None else place, form)
    return result


def _merge(left: Form, right: Form) -> Form | None:
    """One form without a tag that covers both, if there is one."""
    if type(left) is Same and type(right) is Same:
        if left == right:
            return left
        if type(left.value) in (str, bytes) and type(right.value) in (str, bytes):
            return None
    left, right = loosened(left), loosened(right)
    if type(left) is Tensor and type(right) is Tensor:
        return left.joined(right)
    if type(left) is Composite and type(right) is Composite:
        spec = common_spec(left.spec, right.spec)
        return None if spec is None else Composite(spec)
    if any(type(side) is Struct and side.recipe == LONG_TUPLE for side in (left, right)):
        left, right = _as_long(left), _as_long(right)
    if type(left) is Struct and type(right) is Struct:
        if left.recipe != right.recipe or len(left.children) != len(right.children):
            return None
        children = tuple(map(join, left.children, right.children))
        may_be_old = left.may_be_old or right.may_be_old
        return Struct(left.recipe, children, left.is_copy or right.is_copy, may_be_old)
    if type(left) is Items and type(right) is Items:
        return _merge_items(left, right)
    return left if type(left) is Number and left == right else None


def _merge_items(left: Items, right: Items) -> Items:
    if left.prefix is not right.prefix:
        left, right = _without_prefix(left, right), _without_prefix(right, left)
    prefix = left.prefix or right.prefix
    may_drop = left.may_drop_prefix or right.may_drop_prefix or left.prefix is not right.prefix
    pairs = list(zip(left.head, right.head, strict=False))
    aligned = all(a == b or not (_is_run(a) or _is_run(b)) for a, b in pairs)
    if aligned and len(left.head) == len(right.head) and bool(left.tail) == bool(right.tail):
        cut = len(pairs)
    else:
        cut = next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))
    if cut == len(left.head) == len(right.head) and not left.tail and not right.tail:
        return Items(tuple(join(a, b) for a, b in pairs), None, prefix, may_drop)
    # Growing the last run, rather than a new one, lets nested loops thread one list.
    runs = [i for i in range(cut) if _is_run(left.head[i])]
    if runs and (not graphs.in_xla() or left.head[runs[-1]].value.growth.origin):  # type: ignore[attr-defined]
        cut = runs[-1]
    backward = any(side.tail and side.tail.backward for side in (left, right))
    tails = [_with_tail(side, cut, backward).tail for side in (left, right)]
    head = tuple(join(a, b) for a, b in pairs[:cut])
    return Items(head, _merge_tails(*tails), prefix, may_drop)


def _without_prefix(items: Items, other: Items) -> Items:
    """Spells out old items that have been read since, or that come from another list."""
    source = items.prefix
    if source is None or (source.entries is None and other.prefix is None):
        return items
    if items.may_drop_prefix:
        run = source.open(tf.constant(True))[0]
        return _with_tail(Items((Same(run), *items.head), items.tail), 0, False)
    return Items((*map(Same, source.open(None)), *items.head), items.tail)


def _with_tail(items: Items, cut: int, backward: bool) -> Items:
    """Folds the entries from `cut` on into the tail. With none to fold, there is no tail."""
    pieces = [_as_repeated(form) for form in items.head[cut:]] + (
        [items.tail] if items.tail else []
    )
    if not pieces:
        return items
    growths = [piece.growth for piece in (pieces[::-1] if backward else pieces)]
    tail = Repeated(
        join_all(piece.item for piece in pieces),
        backward or (len(pieces) == 1 and pieces[0].backward),
        any(piece.keeps_newest for piece in pieces),
        functools.reduce(Growth.plus, growths),
    )
    return dataclasses.replace(items, head=items.head[:cut], tail=tail)


def _as_repeated(form: Form) -> Repeated:
    if type(form) is Same and type(run := form.value) is ItemRun:
        return Repeated(run.item, run.backward, "newest" in run.wants, run.growth)
    return Repeated(Describer(loose=True).again(form), growth=Growth(1, 1))


def _merge_tails(left: Repeated | None, right: Repeated | None) -> Repeated | None:
    if left is None or right is None:
        only = left or right
        return only and dataclasses.replace(only, growth=only.growth.either(Growth(0, 0)))
    return Repeated(
        join(left.item, right.item),
        left.backward or right.backward,
        left.keeps_newest or right.keeps_newest,
        left.growth.either(right.growth),
    )


def as_run(listed: Sequence[Any]) -> ItemRun:
    """All of `listed` as one run."""
    if len(listed) == 1 and type(listed[0]) is ItemRun:
        return listed[0]
    backward = type(listed[-1]) is ItemRun and listed[-1].backward
    tail = Describer(graph=current().journal.region.graph).repeated(listed, backward)
    return fold(listed, tail.item, backward, tail.growth.most)
