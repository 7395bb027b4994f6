"""`inscope.function` stands in for `tf.function`."""

import copy
import dataclasses
import functools
import gc
import pickle
import traceback
import weakref

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, compiled
from tensorflow.python.framework import op_callbacks

import inscope


def scale(x, factor=2.0):
    return x * factor


@pytest.fixture(params=["function", "enable"])
def function(request):
    if request.param == "function":
        yield compiled
    else:
        with inscope.enable(strict=True):
            yield tf.function


def test_results_become_tensors_and_other_objects_do_not(function):
    marker, variable = object(), tf.Variable(3)
    result = function(lambda n: {"n": n + 1, "rest": ["a", np.ones(2), None, marker, variable]})(2)
    assert result["n"].numpy() == 3
    text, array, nothing, same, read = result["rest"]
    assert (text.numpy(), array.dtype, nothing, same) == (b"a", tf.float64, None, marker)
    assert isinstance(read, tf.Tensor)


def test_numpy_arguments_become_tensors(function):
    kinds = function(lambda a, b: [tf.is_tensor(a), tf.is_tensor(b["x"][0])])
    assert_close(kinds(np.ones(2), {"x": [np.float32(1)]}), [True, True])


def test_one_trace_serves_positions_keywords_and_defaults(function):
    f, x = function(scale), tf.constant(1.0)
    assert_close([f(x), f(x, 2.0), f(factor=2.0, x=x)], [2.0] * 3)
    assert f.experimental_get_tracing_count() == 1
    f(tf.ones(2))
    assert f.experimental_get_tracing_count() == 2
    f.get_concrete_function(x)
    f.get_concrete_function(tf.ones(3))
    assert f.experimental_get_tracing_count() == 3


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((), {}),
        ((1.0, 2.0, 3.0), {}),
        ((1.0,), {"other": 1}),
        ((tf.ones(3),), {}),
        ((tf.ones(2, tf.int32),), {}),
    ],
)
def test_bad_arguments_raise_the_same_errors(function, args, kwargs):
    signature = [tf.TensorSpec([2])]
    with pytest.raises(TypeError) as ours:
        function(scale, input_signature=signature)(*args, **kwargs)
    inscope.disable()
    with pytest.raises(TypeError) as theirs:
        tf.function(scale, input_signature=signature)(*args, **kwargs)
    assert str(ours.value) == str(theirs.value)


def test_input_signature_converts_and_shows_sizes(function):
    f = function(lambda x: (x + 1, x.shape[0] is None), input_signature=[tf.TensorSpec([None])])
    assert_close(
        [f([1, 2]), f(np.zeros(3, np.float32))],
        [([2.0, 3.0] * tf.ones(2), False), (tf.ones(3), False)],
    )
    assert f.experimental_get_tracing_count() == 1


def test_reduce_retracing_relaxes_shapes(function):
    f = function(scale, reduce_retracing=True)
    for size in range(1, 6):
        assert_close(f(tf.ones(size)), 2 * tf.ones(size))
    assert f.experimental_get_tracing_count() == 2


def test_graph_only_constructs_keep_their_meaning(function):
    outside = {"value": 1.0}

    def body(x):
        with tf.init_scope():
            is_eager = tf.executing_eagerly()
        graph = tf.compat.v1.get_default_graph()
        late = graph.capture_call_time_value(
            lambda: tf.constant(outside["value"]), tf.TensorSpec([])
        )
        return tf.gradients(x * x, x)[0], tf.executing_eagerly(), is_eager, late

    f = function(body)
    assert_close(f(tf.constant(3.0)), (6.0, False, True, 1.0))
    outside["value"] = 5.0
    assert f(tf.constant(3.0))[3] == 5.0


def test_a_saved_model_holds_the_signatures_that_were_called(function, tmp_path):
    class Scaler(tf.Module):
        @function
        def __call__(self, x, double=False):
            return tf.stack([row * 2 if double else row for row in x])

    module = Scaler()
    module(tf.ones(2))
    module(tf.ones([3, 1]), double=True)
    tf.saved_model.save(module, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close(
        [loaded(tf.ones(2)), loaded(tf.ones([3, 1]), True)], [tf.ones(2), 2 * tf.ones([3, 1])]
    )


def test_a_concrete_function_refuses_state_that_is_read_and_written():
    state = {"count": 0}

    def tick():
        state["count"] += 1
        return state["count"]

    with pytest.raises(inscope.CompileError) as refusal:
        compiled(tick).get_concrete_function()
    assert (refusal.value.kind, state["count"]) == ("foreign-graph", 0)
    with pytest.warns(inscope.FallbackWarning, match="plain TensorFlow"):
        concrete = inscope.function(tick).get_concrete_function()
    assert_close([concrete(), concrete()], [1, 1])


def test_a_concrete_function_makes_its_variables_once(function):
    holder = tf.Module()

    def lazily(x):
        if not hasattr(holder, "weight"):
            holder.weight = tf.Variable(3.0)
        return holder.weight * x

    concrete = function(lazily).get_concrete_function(tf.TensorSpec([]))
    assert concrete(2.0) == 6.0
    assert holder.variables == (holder.weight,)


def test_an_exception_keeps_its_type_and_the_users_line(function):
    def fails(x):
        return {}["absent"] + x

    with pytest.raises(KeyError) as raised:
        function(fails)(tf.constant(1))
    lines = [(entry.filename, entry.line) for entry in traceback.extract_tb(raised.tb)]
    assert (__file__, 'return {}["absent"] + x') in lines


def test_an_exception_under_a_tensor_condition_has_the_users_line(function):
    def positive(x):
        if x < 0:
            raise ArithmeticError(f"{int(x)} is negative")
        return x

    with pytest.raises(ArithmeticError, match=r"^-2 is negative$") as raised:
        function(positive)(tf.constant(-2))
    assert any("raise ArithmeticError" in entry.line for entry in traceback.extract_tb(raised.tb))


def test_any_callable_can_be_compiled(function):
    class Adder:
        def __call__(self, x):
            return x + 1

    targets = [
        Adder(),
        functools.partial(scale, factor=3.0),
        Adder().__call__,
        tf.square,
        function(scale),
    ]
    assert_close(
        [function(target)(tf.constant(2.0)) for target in targets], [3.0, 6.0, 3.0, 4.0, 4.0]
    )


def test_a_method_of_an_unhashable_object():
    @dataclasses.dataclass
    class Tally:
        total: int = 0

        @compiled
        def add(self, n):
            self.total += n

    tally = Tally()
    tally.add(2)
    assert tally == Tally(2)


def test_a_copy_starts_afresh(function):
    f = function(scale)
    f(tf.constant(1.0))
    state = pickle.loads(pickle.dumps(vars(f)["_inscope_caller"]))
    assert state is None
    assert copy.copy(f)(tf.constant(2.0)) == 4.0


def test_run_functions_eagerly_is_obeyed(function):
    tf.config.run_functions_eagerly(True)
    try:
        assert function(tf.executing_eagerly)() is True
    finally:
        tf.config.run_functions_eagerly(False)


def test_forward_mode_and_jacobians(function):
    f, x = function(lambda x: x**3), tf.constant([1.0, 2.0])
    with tf.autodiff.ForwardAccumulator(x, tf.ones(2)) as forward, tf.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    assert_close([forward.jvp(y), tf.linalg.diag_part(tape.jacobian(y, x))], [3 * x**2] * 2)


def test_disable_restores_everything():
    cls = type(tf.function(scale))
    before = dict(vars(cls)), tf.saved_model.load
    with inscope.enable():
        assert inscope.is_enabled()
        tf.function(scale)(tf.constant(1.0))
    assert not inscope.is_enabled()
    assert (dict(vars(cls)), tf.saved_model.load) == before


def test_a_captured_tensor_makes_shapes_known(function):
    shape = tf.constant([2, 3])

    def run(x):
        rows = tf.unstack(tf.reshape(x, shape))
        return rows[1] * int(tf.get_static_value(shape)[0]), tf.reshape(x, shape).shape[1]

    assert_close(function(run)(tf.range(6)), (tf.constant([6, 8, 10]), tf.constant(3)))


def test_a_captured_tensor_that_gave_a_shape_is_guarded():
    shapes = [tf.constant([2, 3])]
    run = compiled(lambda x: len(tf.unstack(tf.reshape(x, shapes[0]))))
    size = compiled(lambda: tf.get_static_value(shapes[0])[0])
    assert (run(tf.range(6)), size()) == (2, 2)
    shapes[0] = tf.constant([3, 2])
    assert size() == 3
    assert run(tf.range(6)) == 3


def test_symbolic_gradients_in_a_python_loop_whose_length_varies(function):
    @function
    def derivative(x, order):
        y = tf.exp(2 * x)
        for _ in range(order):
            (y,) = tf.gradients(y, [x])
        return y

    assert [float(derivative(tf.constant(0.0), n)) for n in range(7)] == [2**n for n in range(7)]


def test_arguments_are_freed_without_a_collection(function):
    class Owner:
        @function
        def triple(self, x):
            return x * 3

    owner, variable = Owner(), tf.Variable(1.0)
    references = [weakref.ref(owner), weakref.ref(variable)]
    gc.disable()
    try:
        owner.triple(variable)
        del owner, variable
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def test_op_callbacks_see_the_call(function):
    seen, root = [], function(lambda x: tf.sqrt(x))

    def note(kind, *_, **__):
        seen.append(str(kind))

    op_callbacks.add_op_callback(note)
    try:
        root(tf.constant(1.0))
    finally:
        op_callbacks.remove_op_callback(note)
    assert any("__inference" in kind for kind in seen)


def test_ops_in_a_jit_scope(function):
    @function
    def run(x):
        with tf.xla.experimental.jit_scope():
            return x * 2 + 1 - x

    assert run(tf.ones([2])).numpy().tolist() == [2, 2]


def test_a_saved_model_holds_nested_calls_and_variable_arguments(function, tmp_path):
    class Model(tf.Module):
        @function
        def total(self, pieces):
            return tf.add_n(pieces)

        @function
        def bump(self, variable):
            pieces = []
            pieces += [variable + 1, variable + 2]
            variable.assign(self.total(pieces))

    model, variable = Model(), tf.Variable(5.0)
    model.bump(tf.Variable(1.0))
    tf.saved_model.save(model, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    loaded.bump(variable)
    assert (variable, loaded.total([tf.constant(1.0), tf.constant(2.0)])) == (13, 3)


def test_reduce_retracing_keeps_the_rank(function):
    rank = function(lambda x: len(x.shape), reduce_retracing=True)
    assert [rank(tf.ones([2] * count)) for count in (1, 2, 3)] == [1, 2, 3]
