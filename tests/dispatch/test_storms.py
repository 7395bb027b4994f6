"""Calls that differ share a graph where they can, and tracing that does not pay stops."""

import warnings

import keras
import pytest
import tensorflow as tf
from rewrite.harness import load
from support import assert_close, check, compiled, floats, runner_of

import inscope
from inscope._compat import graphs
from inscope._dispatch import budget
from inscope._dispatch.caller import caller_of


def traces_of(function):
    return function.experimental_get_tracing_count()


def test_variables_of_one_kind_share_a_graph():
    @compiled
    def decay(weight, rows):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(weight**2) + tf.nn.embedding_lookup(weight, rows)
        for _ in tf.range(rows):
            weight[0].assign(weight[0] + 1)
        return weight.assign_sub(0.25 * tape.gradient(loss, weight))

    for start in range(20):
        variable = tf.Variable([start, 2.0])
        assert_close(decay(variable, tf.constant(1)), floats(start / 2 + 1, 0.75))
        assert_close(variable.numpy(), floats(start / 2 + 1, 0.75).numpy())
    assert traces_of(decay) == 1


def test_variables_of_another_kind_do_not():
    describe = compiled(lambda v: (v + v, v.shape.rank, v.trainable, hasattr(v, "tag")))
    tagged = tf.Variable(1.0)
    tagged.tag = "x"
    for variable in (
        *(tf.Variable(1.0), tf.Variable(2), tf.Variable([3.0])),
        *(tf.Variable(4.0, trainable=False), tagged),
    ):
        assert_close(describe(variable), describe.python_function(variable))


def test_a_tape_outside_sees_each_variable():
    square = compiled(lambda v, unused: v * v)
    square(tf.Variable(1.0), tf.Variable(0.0))
    for value in (2.0, 3.0, 4.0):
        variable, unused = tf.Variable(value), tf.Variable(0.0)
        with tf.GradientTape() as tape:
            y = square(variable, unused)
        assert [id(v) for v in tape.watched_variables()] == [id(variable)]
        assert tape.gradient(y, [variable, unused]) == [2 * value, None]
    assert traces_of(square) == 1


SPECIAL = tf.Variable(1.0, name="special")
RATES = {SPECIAL.ref(): 5.0}
RATES_BY_ID = {id(SPECIAL): 5.0}


@pytest.mark.parametrize(
    "function",
    [
        lambda v: v * (5.0 if v is SPECIAL else 1.0),
        lambda v: v * (5.0 if v.name.startswith("special") else 1.0),
        lambda v: v * RATES.get(v.ref(), 1.0),
        lambda v: v * RATES_BY_ID.get(id(v), 1.0),
        lambda v: v * (5.0 if type(v) is type(SPECIAL) else 1.0),
    ],
    ids=["is", "name", "ref", "id", "type"],
)
@pytest.mark.filterwarnings("ignore::inscope.FallbackWarning")
def test_a_program_can_still_tell_variables_apart(function):
    twin = inscope.function(function)
    for variable in (tf.Variable(2.0), tf.Variable(3.0), SPECIAL, tf.Variable(4.0)):
        assert twin(variable) == function(variable)


def test_an_argument_may_be_another_argument_or_a_variable_that_is_used_anyway():
    total = tf.Variable(0.0)

    def bump(a, b):
        a.assign_add(1.0)
        return b + 0, total + 0

    for aliased in (lambda v: (v, v), lambda v: (total, v)):
        twin = compiled(bump)
        twin(tf.Variable(0.0), tf.Variable(0.0))
        a, b = aliased(tf.Variable(0.0))
        assert_close(twin(a, b), (b + 0, total + 0))


def test_an_optimizer_keeps_the_slots_of_each_variable_apart():
    def train(wrap):
        variables, optimizer = [tf.Variable(1.0), tf.Variable(5.0)], keras.optimizers.SGD(0.1, 0.9)
        optimizer.build(variables)
        step = wrap(lambda v: (optimizer.apply_gradients([(2 * v, v)]), None)[1])
        for variable in variables * 3:
            step(variable)
        return [v.numpy() for v in variables]

    assert_close(train(compiled), train(lambda step: step))


def test_a_warning_names_the_argument_that_is_new_on_each_call():
    named = compiled(lambda weight: weight * len(weight.name))
    with pytest.warns(inscope.RetraceWarning, match="weight changed"):
        for _ in range(budget.TRACES_BEFORE_WARNING + 1):
            named(tf.Variable(1.0))


def test_a_variable_that_is_stored_is_the_one_that_was_passed():
    seen = []
    note = compiled(lambda v: seen.append((v, v.assign_add(1.0))))
    variables = [tf.Variable(float(start)) for start in range(3)]
    for variable in variables:
        note(variable)
    assert [id(v) for v, _ in seen] == [id(v) for v in variables]
    assert [float(after) for _, after in seen] == [1, 2, 3]


def test_shapes_relax_after_a_few_sizes():
    def describe(x):
        return x[: x.shape[0] // 2] / len(x), x.shape[0]

    assert traces_of(check(describe, *[(tf.range(float(n)),) for n in range(1, 20)])) == 5


def test_a_counter_stays_an_input_where_shapes_cannot_relax():
    state = {"step": 0}

    @compiled
    def split(x):
        state["step"] += 1
        return tf.raw_ops.Unpack(value=x, num=x.shape[0])[-1] * state["step"]

    found = [float(split(tf.ones(1 + step % 7))) for step in range(42)]
    assert (found, traces_of(split) <= 8) == (list(range(1, 43)), True)


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "FREE_TRACES", 10)


def test_tracing_that_does_not_pay_stops_until_the_calls_settle(small_budget):
    leak = compiled(lambda x, slope: tf.nn.leaky_relu(x, slope))
    with pytest.warns(inscope.RetraceWarning, match="slope changed.*run eagerly") as caught:
        for step in range(100):
            assert_close(leak(floats(-1), step / 4), floats(-step / 4))
    assert (len(caught), traces_of(leak) < 15) == (1, True)
    for _ in range(100):
        leak(floats(-1), 0.3)
    eager_calls = caller_of(leak).record.eager_calls
    assert_close(leak(floats(-1), 0.3), floats(-0.3))
    assert caller_of(leak).record.eager_calls == eager_calls


@pytest.mark.filterwarnings("ignore::inscope.RetraceWarning")
def test_traces_that_are_used_earn_more(small_budget):
    leak = compiled(lambda x, slope: tf.nn.leaky_relu(x, slope))
    for step in range(14):
        for _ in range(budget.HITS_FOR_A_TRACE + 1):
            leak(floats(-1), step / 4)
    assert caller_of(leak).record.eager_calls == 0


@pytest.mark.filterwarnings("ignore::inscope.RetraceWarning")
def test_a_function_that_needs_a_graph_is_always_traced(small_budget):
    slope_of = compiled(lambda x, slope: tf.gradients(tf.nn.leaky_relu(x, slope), x)[0])
    assert [slope_of(floats(-1), step / 4) for step in range(13)] == [s / 4 for s in range(13)]


@pytest.mark.parametrize(("calls", "warnings_wanted"), [(1, 1), (budget.HITS_FOR_A_TRACE, 0)])
def test_a_function_made_anew_on_each_step_is_warned_about(calls, warnings_wanted):
    halve = load("def halve(y): return y / 2")["halve"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(budget.FUNCTIONS_BEFORE_WARNING + 2):
            function = compiled(halve)
            for _ in range(calls):
                function(tf.ones([2]))
    said = [str(w.message) for w in caught if w.category is inscope.RetraceWarning]
    assert len(said) == warnings_wanted
    assert all("Compile it once" in text for text in said)


def depth_of(graph):
    inner = (body for op in graph.get_operations() for body in graphs.functions_called_by(op))
    return 1 + max(map(depth_of, inner), default=0)


@pytest.mark.parametrize(
    "link",
    [
        "    if x < {0}: return y\n    y += x\n",
        "    elif x < {0}: return y * {0}\n",
    ],
    ids=["if", "elif"],
)
def test_many_early_returns_do_not_nest_deeply(link):
    links = "".join(map(link.format, range(1, 34)))
    function = load(f"def f(x):\n    y = x\n    if x < 0: return x\n{links}    return -y")["f"]
    twin = check(function, *[(tf.constant(x + 0.5),) for x in range(-1, 35)])
    assert depth_of(runner_of(twin).function.graph) < 16
