"""Slots, the journal and recipes, none of which need TensorFlow."""

import collections
import dataclasses
import types

import pytest

from inscope._context import MISSING
from inscope._state import containers, settings
from inscope._state.journal import Journal
from inscope._state.paths import Paths
from inscope._state.slots import Cell, ClassAttribute, Content, Item, Member


@dataclasses.dataclass(slots=True)
class Slotted:
    value: int


class Plain:
    value = 1


@pytest.mark.parametrize(
    "slot",
    [
        Item({"value": 1}, "value"),
        Item({}, "absent"),
        Cell(types.CellType(1)),
        Cell(types.CellType()),
        Member(Slotted(1), Slotted.value),
        ClassAttribute(Plain, "value"),
    ],
    ids=lambda slot: type(slot).__name__,
)
@pytest.mark.parametrize("value", [2, MISSING])
def test_closing_a_region_undoes_its_writes(slot, value):
    journal, before = Journal(), slot.get()
    region = journal.open(None)
    journal.write(slot, value)
    assert (slot.get(), journal.original(slot)) == (value, before)
    journal.close(region)
    assert slot.get() is before


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict])
def test_rolling_back_restores_the_order_of_keys(cls):
    journal, table = Journal(), cls(a=1, b=2, c=3)
    journal.open(None)
    journal.write(Item(table, "a"), MISSING)
    journal.open(None)
    journal.write(Item(table, "d"), 4)
    journal.write(Item(table, "a"), 5)
    journal.close_all()
    assert list(table.items()) == [("a", 1), ("b", 2), ("c", 3)]


def test_a_region_does_not_record_what_it_made():
    journal, items = Journal(), []
    outer = journal.open(None)
    journal.mark_born(items, None)
    journal.write(Content(items), [1])
    inner = journal.open(None)
    journal.write(Content(items), [1, 2])
    assert (len(outer.before), len(inner.before)) == (0, 1)
    journal.close_all()
    assert items == [1]


@pytest.mark.parametrize(
    "value",
    [
        [1, 2],
        {"a": 1},
        {1},
        collections.deque([1], maxlen=2),
        collections.defaultdict(list, a=[1]),
        collections.namedtuple("Pair", "a b")(1, 2),
        types.SimpleNamespace(a=1),
        Slotted(3),
        slice(1, 2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_recipe_makes_an_equal_object(value):
    recipe, children = containers.take_apart(value)
    assert repr(recipe.assemble(children)) == repr(value)


def test_a_second_path_to_an_object_is_guarded():
    paths, shared = Paths(), []
    first, second = (paths.node("args[{0}]", i, example=shared, label=f"arg{i}") for i in (0, 1))
    paths.register(shared, first)
    paths.register(shared, second)
    assert (paths.find(shared), paths.steps[-1].label) == (first, "arg1 is arg0")


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        (lambda owner: setattr(owner, "unread", 1), True),
        (lambda owner: setattr(owner, "rate", 0.25), False),
        (lambda owner: setattr(owner, "child", Plain()), False),
        (lambda owner: owner.layers.append(1), False),
        (lambda owner: setattr(owner, "call", 1), False),
    ],
)
def test_the_bulk_guard_sees_only_what_was_read(change, holds):
    owner = Plain()
    owner.rate, owner.child, owner.layers = 0.5, Plain(), [Plain()]
    names = {"rate": False, "child": False, "layers": True}
    guard = settings.Settings([settings.Row.of(owner, names, lambda name, _: name != "call")])
    assert guard.hold()
    change(owner)
    assert guard.hold() is holds
