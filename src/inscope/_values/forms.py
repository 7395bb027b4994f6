"""Forms: how a value is laid out as tensors, so that it can cross a region's boundary.

    Same       one particular value, and no tensor
    Tensor     a tensor            Composite  a ragged or sparse tensor, a TensorArray, ...
    Number     a Python scalar     Struct     a tuple, or an object made in the region
    Items      a list's entries    Union      a tag, then the tensors of every alternative

`lattice` finds the form of a value, and joins forms.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import PLAIN, current
from inscope._state.containers import Recipe
from inscope._state.slots import Entries
from inscope._values import choices, copying, logits, scalars
from inscope._values.parts import is_tensor, parts_of
from inscope._values.runs import Growth, ItemRun, Prefix, fold
from inscope._values.standins import Choice, Dynamic, Poison, same_value

_TAG = tf.TensorSpec([], tf.int32)
_FLAG = tf.TensorSpec([], tf.bool)
_IDENTITY = tf.TensorSpec([], tf.int64)
_COMPARED_BY_VALUE = (np.generic, np.ndarray, frozenset, tf.TensorShape, tf.TypeSpec)


class Form:
    def specs(self) -> list[Any]:
        raise NotImplementedError

    def matches(self, value: Any) -> bool:
        """Whether `value`, which is no choice, belongs to this alternative of a union."""
        raise NotImplementedError

    def build(self, leaves: Iterator[Any]) -> Any:
        raise NotImplementedError

    def flatten(self, value: Any) -> list[Any]:
        value = choices.narrow(current().original_of(value))
        if not self.specs():
            return []
        if type(value) is not Choice:
            return self.leaves_of(value)
        branches = {i: (lambda v=v: self.flatten(v)) for i, v in value.options.items()}
        return list(choices.switch(value.tag, branches))

    def leaves_of(self, value: Any) -> list[Any]:
        raise NotImplementedError

    def holds_numbers(self) -> bool:
        """Whether a value of this form may hold anything but tensors."""
        return type(self) not in (Tensor, Composite)

    def dummies(self) -> list[Any]:
        """Tensors for a path on which this form holds no value."""
        return [_dummy(spec) for spec in self.specs()]


def _dummy(spec: tf.TypeSpec) -> Any:
    if spec.dtype == tf.variant:
        return tensors.empty_list(None, tf.float32)
    if spec.dtype == tf.resource:
        return tf.raw_ops.DummyIterationCounter()
    sizes = [] if spec.shape.rank is None else [size or 0 for size in spec.shape]
    return tf.zeros(sizes, spec.dtype)


def identical(left: Any, right: Any) -> bool:
    if left is right:
        return True
    if type(left) is Poison:
        return type(right) is Poison
    by_value = type(left) in PLAIN or issubclass(type(left), _COMPARED_BY_VALUE)
    return by_value and same_value(left, right)


@dataclasses.dataclass(frozen=True, eq=False)
class Same(Form):
    value: Any

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and identical(self.value, other.value)

    def specs(self) -> list[Any]:
        return []

    def matches(self, value: Any) -> bool:
        if type(value) is tuple and type(self.value) is tuple and len(value) == len(self.value):
            return all(Same(a).matches(b) for a, b in zip(self.value, value, strict=True))
        return identical(self.value, None if isinstance(value, tf.Operation) else value)

    def build(self, leaves: Iterator[Any]) -> Any:
        return self.value

    def leaves_of(self, value: Any) -> list[Any]:
        return []


@dataclasses.dataclass(frozen=True)
class Tensor(Form):
    spec: Any
    mask: Tensor | None = None
    may_have_logits: bool = False
    may_lack_logits: bool = True

    @staticmethod
    def of(value: Any) -> Tensor:
        mask, note = tensors.mask_of(value), logits.note_on(value)
        return Tensor(
            tf.TensorSpec(value.shape, value.dtype),
            Tensor.of(mask) if is_tensor(mask) else None,
            note is not None,
            note is None or note.is_there is not None,
        )

    def joined(self, other: Tensor) -> Tensor | None:
        if self.spec.dtype != other.spec.dtype or (self.mask is None) != (other.mask is None):
            return None
        return Tensor(
            common_spec(self.spec, other.spec),
            self.mask and other.mask and self.mask.joined(other.mask),
            self.may_have_logits or other.may_have_logits,
            self.may_lack_logits or other.may_lack_logits,
        )

    def specs(self) -> list[Any]:
        noted = [self.spec, _FLAG][: self._leaves_of_note]
        return [self.spec, *noted, *(self.mask.specs() if self.mask else ())]

    @property
    def _leaves_of_note(self) -> int:
        return 1 + self.may_lack_logits if self.may_have_logits else 0

    def matches(self, value: Any) -> bool:
        return is_tensor(value) and self.joined(Tensor.of(value)) is not None

    def build(self, leaves: Iterator[Any]) -> Any:
        tensor = next(leaves)
        tensor.set_shape(self.spec.shape)
        if self.may_have_logits:
            logits.attach(tensor, logits.Note(*itertools.islice(leaves, self._leaves_of_note)))
        return tensors.set_mask(tensor, self.mask.build(leaves)) if self.mask else tensor

    def leaves_of(self, value: Any) -> list[Any]:
        leaves = [tf.convert_to_tensor(value)]
        if self.may_have_logits:
            note = logits.note_on(value) or logits.Note(leaves[0], tf.constant(False))
            leaves.append(tf.ensure_shape(note.logits, value.shape))
            if self.may_lack_logits:
                leaves.append(tf.constant(True) if note.is_there is None else note.is_there)
        return leaves + (self.mask.leaves_of(tensors.mask_of(value)) if self.mask else [])


@dataclasses.dataclass(frozen=True)
class Composite(Form):
    spec: Any

    def specs(self) -> list[Any]:
        return tensors.component_specs(self.spec)

    def matches(self, value: Any) -> bool:
        is_bundle = tensors.is_composite(value) or tensors.is_array(value)
        return is_bundle and common_spec(self.spec, tensors.spec_of(value)) is not None

    def build(self, leaves: Iterator[Any]) -> Any:
        value = tensors.from_components(self.spec, [next(leaves) for _ in self.specs()])
        return current().made(value)

    def leaves_of(self, value: Any) -> list[Any]:
        return tensors.components(value)

    def dummies(self) -> list[Any]:
        if isinstance(self.spec, tf.TensorArraySpec):
            return [tensors.empty_flow(self.spec)]
        return super().dummies()


def common_spec(left: Any, right: Any) -> Any:
    return left.most_specific_common_supertype([right]) if type(left) is type(right) else None


@dataclasses.dataclass(frozen=True)
class Number(Form):
    kind: type

    def specs(self) -> list[Any]:
        return [tf.TensorSpec([], scalars.dtype_of(self.kind))]

    def matches(self, value: Any) -> bool:
        return scalars.type_of(value) is self.kind

    def build(self, leaves: Iterator[Any]) -> Any:
        return Dynamic(next(leaves), self.kind)

    def leaves_of(self, value: Any) -> list[Any]:
        return [scalars.exact_tensor(value, self.kind)]


TUPLE = Recipe(tuple.__new__, (tuple,))
LONG_TUPLE = Recipe(lambda children: tuple(children[0]), ())
"""A tuple whose length varies. Its one child is its entries, as those of a list."""


@dataclasses.dataclass(frozen=True)
class Struct(Form):
    recipe: Recipe
    children: tuple[Form, ...]
    is_copy: bool = False
    """Whether the value may be a copy of an item in a run, and so must not be changed."""
    may_be_old: bool = False
    """Whether a last tensor holds the `id` of the old object that this is a copy of, or else 0."""

    def specs(self) -> list[Any]:
        specs = [spec for child in self.children for spec in child.specs()]
        return [*specs, _IDENTITY] if self.may_be_old else specs

    def matches(self, value: Any) -> bool:
        parts = self._parts(value)
        return bool(parts and parts[0] == self.recipe and len(parts[1]) == len(self.children))

    def build(self, leaves: Iterator[Any]) -> Any:
        children = [child.build(leaves) for child in self.children]
        if self.recipe.is_wrapper:
            # A wrapper needs a real container inside, so it is the wrappers that are chosen from.
            return choices.mapped(children[0], lambda held: self._assemble([held], leaves))
        return self._assemble(children, leaves)

    def _assemble(self, children: list[Any], leaves: Iterator[Any]) -> Any:
        value = self.recipe.assemble(children)
        if self.is_copy or self.may_be_old:
            copying.frozen.get().add(id(value))
        if self.may_be_old:
            copying.identities.get()[id(value)] = next(leaves)
        return value if self.recipe.slots is None else current().made(value)

    def leaves_of(self, value: Any) -> list[Any]:
        parts = self._parts(value)
        leaves = flatten_all(self.children, parts[1] if parts else [])
        if self.may_be_old:
            identity = copying.identities.get().get(id(value))
            leaves.append(_dummy(_IDENTITY) if identity is None else identity)
        return leaves

    def _parts(self, value: Any) -> tuple[Recipe, list[Any]] | None:
        if self.recipe == LONG_TUPLE and type(value) is tuple:
            return LONG_TUPLE, [Entries(value)]
        return parts_of(value)

    def dummies(self) -> list[Any]:
        leaves = [leaf for child in self.children for leaf in child.dummies()]
        return [*leaves, _dummy(_IDENTITY)] if self.may_be_old else leaves


def flatten_all(forms: Sequence[Form], values: Sequence[Any]) -> list[Any]:
    return [leaf for form, value in zip(forms, values, strict=True) for leaf in form.flatten(value)]


@dataclasses.dataclass(frozen=True)
class Repeated:
    """The end of a list, of any length."""

    item: Form
    backward: bool = False
    keeps_newest: bool = False
    growth: Growth = dataclasses.field(default_factory=Growth, compare=False)
    wants: set[str] = dataclasses.field(default_factory=set, compare=False)

    as_stacks: bool = False
    """Whether the lists cross as stacks, as they must to leave XLA."""

    def specs(self) -> list[Any]:
        lists = [tf.TensorSpec([], tf.variant)] * len(self.item.specs())
        return [_TAG, *lists, *(self.item.specs() if self.keeps_newest else [])]

    def build(self, leaves: Iterator[Any]) -> ItemRun:
        count, specs = next(leaves), self.item.specs()
        lists = [next(leaves) for _ in specs]
        if self.as_stacks:
            pairs = zip(lists, specs, strict=True)
            lists = [tensors.list_from_tensor(stack[:count], spec.shape) for stack, spec in pairs]
        newest = [next(leaves) for _ in specs] if self.keeps_newest else None
        return ItemRun(self.item, count, lists, self.backward, self.growth, newest, self.wants)

    def flatten(self, entries: Sequence[Any]) -> list[Any]:
        run = fold(entries, self.item, self.backward, self.growth.most)
        lists = run.lists
        if self.as_stacks:
            pairs = zip(lists, self.item.specs(), strict=True)
            lists = [
                tensors.stack_list(h, spec.dtype, element_shape=spec.shape) for h, spec in pairs
            ]
        return [run.count, *lists, *(self._newest(run) if self.keeps_newest else [])]

    def _newest(self, run: ItemRun) -> list[Any]:
        if run.newest is not None:
            return list(run.newest)
        if run.static_count == 0:
            return self.item.dummies()
        last = 0 if run.backward else run.count - 1
        return list(
            graphs.stock_cond(
                run.count > 0, lambda: self.item.flatten(run.get(last)), self.item.dummies
            )
        )


@dataclasses.dataclass(frozen=True)
class Items(Form):
    """A list's entries: perhaps its old items, then some fixed ones, then perhaps any number."""

    head: tuple[Form, ...]
    tail: Repeated | None = None
    prefix: Any = None
    may_drop_prefix: bool = False

    def specs(self) -> list[Any]:
        kept = [tf.TensorSpec([], tf.bool)] if self.may_drop_prefix else []
        head = [spec for form in self.head for spec in form.specs()]
        return kept + head + (self.tail.specs() if self.tail else [])

    def matches(self, value: Any) -> bool:
        return type(value) is Entries

    def build(self, leaves: Iterator[Any]) -> Entries:
        entries: list[Any] = []
        if self.prefix is not None:
            entries.append(Prefix(self.prefix, next(leaves) if self.may_drop_prefix else None))
        entries += [form.build(leaves) for form in self.head]
        return Entries([*entries, self.tail.build(leaves)] if self.tail else entries)

    def leaves_of(self, value: Any) -> list[Any]:
        prefix, head, tail = self.divide(value)
        leaves = []
        if self.may_drop_prefix:
            known = prefix is None or prefix.kept is None
            leaves.append(tf.constant(prefix is not None) if known else prefix.kept)
        leaves += flatten_all(self.head, head)
        return leaves + (self.tail.flatten(tail) if self.tail else [])

    def divide(self, value: Any) -> tuple[Any, Sequence[Any], Sequence[Any]]:
        prefix: Prefix | None
        if value and type(value[0]) is Prefix and value[0].source is self.prefix:
            # The old items may have been read since this form was found.
            prefix, entries = value[0], split_prefix([None, *value[1:]])[1][1:]
        else:
            prefix, entries = split_prefix(value)
        if prefix is not None and prefix.source is not self.prefix:
            entries = [*prefix.source.open(prefix.kept), *entries]
            prefix = None
        return prefix, entries[: len(self.head)], entries[len(self.head) :]

    def dummies(self) -> list[Any]:
        kept = [tf.constant(False)] if self.may_drop_prefix else []
        head = [leaf for form in self.head for leaf in form.dummies()]
        return kept + head + (self.tail.flatten([]) if self.tail else [])


def split_prefix(entries: Sequence[Any]) -> tuple[Prefix | None, list[Any]]:
    """The leading old items if nothing has read them, and the other entries."""
    prefix, rest = None, []
    for index, entry in enumerate(entries):
        if type(entry) is not Prefix:
            rest.append(entry)
        elif index == 0 and entry.source.entries is None:
            prefix = entry
        else:
            rest.extend(entry.source.open(entry.kept))
    return prefix, rest


@dataclasses.dataclass(frozen=True)
class Union(Form):
    alternatives: tuple[Form, ...]

    def specs(self) -> list[Any]:
        return [_TAG, *(spec for form in self.alternatives for spec in form.specs())]

    def build(self, leaves: Iterator[Any]) -> Choice:
        tag = next(leaves)
        return Choice(tag, {i: form.build(leaves) for i, form in enumerate(self.alternatives)})

    def indexes_within(self, other: Form | None) -> list[int]:
        """The alternatives that a value of the form `other` may belong to."""
        options = other.alternatives if type(other) is Union else [other]
        if any(type(form) is Same and type(form.value) is Choice for form in options):
            return list(range(len(self.alternatives)))
        known = {self.index_of(form.value) for form in options if type(form) is Same}
        kinds = {type(form) for form in options} - {Same}
        return [i for i, form in enumerate(self.alternatives) if i in known or type(form) in kinds]

    def index_of(self, value: Any) -> int:
        found = [i for i, form in enumerate(self.alternatives) if form.matches(value)]
        exact = [i for i in found if type(self.alternatives[i]) is Same]
        poisoned = [i for i, form in enumerate(self.alternatives) if form == Same(Poison("", ""))]
        return (exact or found or poisoned)[0]

    def flatten(self, value: Any) -> list[Any]:
        value = choices.narrow(current().original_of(value))
        if type(value) is not Choice:
            return self.leaves_of(value)
        if any(type(option) is Choice for option in value.options.values()):
            return super().flatten(value)
        table = {i: self.index_of(option) for i, option in value.options.items()}
        with_tensors = [j for j in table.values() if self.alternatives[j].specs()]
        if len(set(with_tensors)) < len(with_tensors):
            return super().flatten(value)
        held = {table[i]: option for i, option in value.options.items()}
        return [choices.retag(value.tag, table), *self._payloads(held)]

    def leaves_of(self, value: Any) -> list[Any]:
        index = self.index_of(value)
        return [tf.constant(index), *self._payloads({index: value})]

    def _payloads(self, held: dict[int, Any]) -> list[Any]:
        return [
            leaf
            for index, form in enumerate(self.alternatives)
            for leaf in (form.flatten(held[index]) if index in held else form.dummies())
        ]

    def dummies(self) -> list[Any]:
        return [tf.constant(0), *self._payloads({})]


def children_of(form: Form) -> tuple[Form, ...]:
    if type(form) is Items:
        return (*form.head, form.tail.item) if form.tail else form.head
    if type(form) is Union:
        return form.alternatives
    return form.children if type(form) is Struct else ()


def with_tails(form: Form, change: Callable[[Repeated], Repeated]) -> Form:
    """`form` with `change` applied to the end of every list in it."""

    def each(forms: Sequence[Form]) -> tuple[Form, ...]:
        return tuple(with_tails(child, change) for child in forms)

    if type(form) is Struct:
        return dataclasses.replace(form, children=each(form.children))
    if type(form) is Union:
        return Union(each(form.alternatives))
    if type(form) is not Items:
        return form
    tail = form.tail and change(dataclasses.replace(form.tail, item=each([form.tail.item])[0]))
    return dataclasses.replace(form, head=each(form.head), tail=tail)
