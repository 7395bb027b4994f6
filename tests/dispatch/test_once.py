"""Set-up happens once, and only if the call reaches it."""

import random
import types
import warnings

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, check, compiled, floats

import inscope


def falling_back(function):
    lenient = inscope.function(function, strict=False)

    def call(*args):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", inscope.FallbackWarning)
            return lenient(*args)

    return call


@pytest.mark.filterwarnings("ignore::inscope.RetraceWarning")
def test_each_expert_is_built_by_the_first_call_that_picks_it():
    experts = [tf.keras.layers.Dense(1, kernel_initializer="ones") for _ in range(3)]

    @compiled
    def route(x, choice):
        for index, expert in enumerate(experts):
            if choice == index:
                x = expert(x)
        return x

    built = []
    for choice in (5, 5, 1, 1, 0, 2, 1):
        route(tf.ones([1, 1]), tf.constant(choice))
        built.append("".join(str(len(expert.weights)) for expert in experts))
    assert built == ["000", "000", "020", "020", "220", "222", "222"]
    assert inscope.explain(route).functions[0].eager_calls == 0


def test_a_loop_of_no_trips_makes_no_variable_and_earlier_writes_happen_once():
    state, calls = types.SimpleNamespace(total=None), tf.Variable(0)

    @compiled
    def add_up(count):
        for _ in tf.range(count + 0 * calls.assign_add(1)):
            if state.total is None:
                state.total = tf.Variable(0)
            state.total.assign_add(1)

    for _ in range(2):
        add_up(tf.constant(0))
    assert state.total is None
    add_up(tf.constant(2))
    assert (state.total, calls) == (2, 3)


def test_a_variable_starts_from_what_the_call_has_written():
    weight, copies = tf.Variable(1.0), []

    @compiled
    def step():
        weight.assign(3.0)
        copies.append(tf.Variable(weight))

    step()
    assert copies[0] == 3


def test_a_first_call_that_fails_builds_once():
    layers = []

    @compiled
    def step(x):
        if not layers:
            layers.append(tf.keras.layers.Dense(1))
        return tf.debugging.check_numerics(layers[0](x), "x")

    before = tf.keras.layers.Dense(1).name
    with pytest.raises(tf.errors.InvalidArgumentError):
        step(tf.constant([[np.nan]]))
    numbers = [int(name.partition("_")[2] or 0) for name in (before, layers[0].name)]
    assert numbers[1] == numbers[0] + 1


def test_what_an_init_scope_has_written_is_taken_back():
    events, state = [], types.SimpleNamespace(builds=0)

    @falling_back
    def step():
        with tf.init_scope():
            state.builds += 1
            events.append("build")
        return random.random()

    step()
    assert (state.builds, events) == (1, ["build"])


@pytest.mark.parametrize("is_refused", [False, True])
def test_the_finally_of_a_generator_that_is_left_runs_once_a_call(is_refused):
    state = {"closed": 0}

    def numbers():
        try:
            yield from (1, 2)
        finally:
            state["closed"] += 1

    @falling_back
    def step():
        for number in numbers():
            return random.random() if is_refused else number

    for _ in range(3):
        step()
    assert state == {"closed": 3}


def test_a_fallback_changes_the_callers_list_and_converts_only_its_own_results():
    array = np.ones(2)

    @falling_back
    def step(items):
        items.append(isinstance(items[0], tf.Tensor))
        return {"draw": [random.random()]}

    items = [array]
    assert isinstance(step(items)["draw"][0], tf.Tensor)
    assert items[0] is array and items[1] is True


def test_a_loop_over_a_dict_takes_keys_in_the_order_that_tensors_gave_them():
    def order(xs):
        seen = {}
        for x in xs:
            seen["high" if x > 0 else "low"] = x
        return tf.stack([seen[key] for key in seen.copy()])

    twin = check(order, (floats(-1, 1),), (floats(1, -1),), (floats(1, 2),))
    assert inscope.explain(twin).functions[0].eager_calls == 0


def test_a_list_that_a_loop_stores_and_the_call_returns_is_refused():
    state = types.SimpleNamespace(items=[tf.constant(5)])

    @compiled
    def restart(n):
        items = [tf.constant(7)]
        for i in tf.range(n):
            state.items = items = [i]
        return items

    with pytest.raises(inscope.CompileError) as refusal:
        restart(tf.constant(2))
    assert refusal.value.kind == "aliasing"
    assert_close(state.items, [tf.constant(5)])


def test_is_on_a_wrapper_that_a_loop_stores_anew_is_refused():
    module, items = tf.Module(), [1]
    module.items = items

    @compiled
    def count_new(trips):
        new = 0
        for _ in tf.range(trips):
            before, module.items = module.items, items
            new += before is not module.items
        return new

    with pytest.raises(inscope.CompileError) as refusal:
        count_new(tf.constant(3))
    assert refusal.value.kind == "aliasing"
