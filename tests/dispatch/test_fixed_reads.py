"""Many globals and class attributes are guarded in one step, and each change is still seen."""

import types

import pytest
from support import assert_close, compiled, floats

import inscope
from inscope._dispatch.caller import caller_of

NAMES = [f"flag_{index}" for index in range(20)]


@pytest.mark.parametrize("make", [types.ModuleType, lambda name: type(name, (), {})])
def test_a_change_to_any_one_is_seen_and_named(make):
    holder = make("holder")
    for name in NAMES:
        setattr(holder, name, False)

    def weigh(x):
        return x + sum(2.0**i for i, name in enumerate(NAMES) if getattr(holder, name, True))

    function = compiled(weigh)
    function(floats(0))
    for name in (NAMES[0], NAMES[9], NAMES[-1]):
        setattr(holder, name, True)
        assert_close(function(floats(0)), weigh(floats(0)))
        assert name in inscope.explain(function).functions[0].causes[-1]
    delattr(holder, NAMES[4])
    assert_close(function(floats(0)), weigh(floats(0)))


def test_a_method_that_a_subclass_gains_is_seen():
    base = type("Base", (), dict.fromkeys(NAMES, staticmethod(lambda x: x + 1)))
    model = type("Model", (base,), {})()

    def chain(x):
        for name in NAMES:
            x = getattr(model, name)(x)
        return x

    function = compiled(chain)
    assert_close(function(floats(0)), floats(20))
    setattr(type(model), NAMES[-1], staticmethod(lambda x: -x))
    assert_close(function(floats(0)), floats(-19))


def test_a_tuple_of_switches_is_told_from_an_equal_one():
    def describe(x, a=None, b=False, c=True, d=None):
        return x, repr((a, b, c, d))

    function = compiled(lambda x: describe(x))
    for describe.__defaults__ in ((None, False, True, None), (None, 0, 1, None), (True,) * 4):
        assert_close(function(floats(0)), describe(floats(0)))


def test_the_keys_of_a_dict_are_guarded_once_however_often_they_are_read():
    table = {"a": 1.0, "b": 2.0}

    def size_of_entry(reads):
        function = compiled(lambda x: x + sum(len(list(table)) for _ in range(reads)))
        assert_close(function(floats(0)), floats(2 * reads))
        return len(caller_of(function).entries[0].call.__code__.co_code)

    assert size_of_entry(2) == size_of_entry(20)
