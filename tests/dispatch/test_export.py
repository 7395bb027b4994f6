"""A saved model holds what it would hold under plain `tf.function`."""

import pytest
import tensorflow as tf
from support import assert_close, floats
from tensorflow.core.protobuf import saved_model_pb2

import inscope
from inscope._dispatch import saving


@pytest.fixture(autouse=True)
def switched_on():
    with inscope.enable(strict=True):
        yield


def round_trip(module, folder):
    tf.saved_model.save(module, str(folder))
    return tf.saved_model.load(str(folder))


class Autoencoder(tf.Module):
    def __init__(self):
        self.gain = tf.Variable(2.0)

    @tf.function
    def encode(self, x):
        return x * self.gain

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def serve(self, x):
        return self.encode(x) / self.gain


def test_second_instance_without_variables_exports_the_calls_made_on_it(tmp_path):
    class Preprocess(tf.Module):
        @tf.function
        def apply(self, x):
            return x / 255.0

    first, second = Preprocess(), Preprocess()
    first.apply(tf.ones([3]))
    second.apply(tf.ones([3]))
    assert round_trip(second, tmp_path).apply(tf.fill([3], 510.0)).numpy().tolist() == [2, 2, 2]


def test_second_instance_with_tensor_attributes_exports_the_calls_made_on_it(tmp_path):
    class Standardise(tf.Module):
        def __init__(self, mean):
            self.mean = tf.constant(mean)

        @tf.function
        def apply(self, x):
            return x - self.mean

    first, second = Standardise(1.0), Standardise(4.0)
    first.apply(tf.ones([2]))
    second.apply(tf.ones([2]))
    assert round_trip(second, tmp_path).apply(tf.ones([2])).numpy().tolist() == [-3, -3]


def test_second_instance_counts_its_own_graphs():
    class Negate:
        @tf.function
        def apply(self, x):
            return -x

    first, second = Negate(), Negate()
    for each in (first, second):
        each.apply(tf.ones([2]))
    assert second.apply.experimental_get_tracing_count() == 1


def test_a_helper_called_many_times_is_exported_once():
    @tf.function
    def block(x):
        for _ in range(5):
            x = tf.tanh(x) + 1.0
        return x

    @tf.function
    def tower(x):
        for _ in range(10):
            x = block(x)
        return x

    graph = tower.get_concrete_function(tf.TensorSpec([4])).graph.as_graph_def()
    assert len(graph.node) + sum(len(f.node_def) for f in graph.library.function) < 50


def test_helper_traced_by_get_concrete_function_is_callable_after_loading(tmp_path):
    model = Autoencoder()
    model.serve.get_concrete_function()
    assert round_trip(model, tmp_path).encode(tf.ones([2])).numpy().tolist() == [2, 2]


def test_helper_traced_only_by_saving_is_callable_after_loading(tmp_path):
    assert round_trip(Autoencoder(), tmp_path).encode(tf.ones([2])).numpy().tolist() == [2, 2]


def test_function_alias_names_a_function_that_the_signature_calls(tmp_path):
    model = Autoencoder()
    model.serve(tf.ones([3]))
    options = tf.saved_model.SaveOptions(function_aliases={"accelerated": model.encode})
    tf.saved_model.save(model, str(tmp_path), {"serving_default": model.serve}, options)
    (meta,) = saved_model_pb2.SavedModel.FromString(
        (tmp_path / "saved_model.pb").read_bytes()
    ).meta_graphs
    library = meta.graph_def.library.function
    called = {n.attr["f"].func.name for f in library for n in f.node_def if "f" in n.attr}
    assert called & set(meta.meta_info_def.function_aliases)


def test_variable_made_from_an_argument_of_open_shape_can_be_resized():
    class Memory(tf.Module):
        keys = None

        @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
        def remember(self, keys):
            if self.keys is None:
                self.keys = tf.Variable(keys)
            self.keys.assign(keys)

    memory = Memory()
    memory.remember([4, 5])
    memory.remember([4, 5, 6])
    assert memory.keys.numpy().tolist() == [4, 5, 6]


def test_variable_creator_that_collects_during_export_keeps_its_list():
    names = []

    def collect(make, **options):
        variable = make(**options)
        names.append(variable.name)
        return variable

    class Lazy(tf.Module):
        bias = None

        @tf.function
        def __call__(self, x):
            if self.bias is None:
                with tf.variable_creator_scope(collect):
                    self.bias = tf.Variable(1.0, name="bias")
            return x + self.bias

    model = Lazy()
    model.__call__.get_concrete_function(tf.TensorSpec([]))
    assert names == ["bias:0"]


def functions_in(concrete):
    return [f.signature.name for f in concrete.graph.as_graph_def().library.function]


def test_inner_calls_share_a_function_only_if_they_do_the_same():
    first, second = tf.Variable(2.0), tf.Variable(3.0)
    state = {"shift": 0.0}

    @tf.function
    def halve_until_small(x, weight):
        while x > 1:
            x /= 2
        return x * weight + state["shift"]

    def outer(x):
        results = [halve_until_small(x, first), halve_until_small(x + 1, second)]
        state["shift"] = 10.0
        results.append(halve_until_small(x, first))
        state["shift"] = start
        return results

    start = state["shift"]
    concrete = tf.function(outer).get_concrete_function(tf.TensorSpec([]))
    assert_close(concrete(6.0), [tf.constant(v) for v in (1.5, 2.625, 11.5)])
    assert sum("halve_until_small" in name for name in functions_in(concrete)) == 2


def test_an_inner_function_is_traced_with_the_state_of_this_export():
    settings = {"scale": 2.0}
    helper = tf.function(lambda x: x * settings["scale"])
    helper.get_concrete_function(tf.TensorSpec([]))
    settings["scale"] = 5.0
    assert tf.function(lambda x: helper(x)).get_concrete_function(tf.TensorSpec([]))(1.0) == 5


def test_what_cannot_stay_a_call_is_traced_in_line():
    @tf.function
    def sizes():
        return tf.constant([2, 3])

    @tf.function
    def pick(key):
        return {"known": 1.0}[key]

    @tf.function
    def rows(x):
        try:
            pick("other")
        except KeyError:
            return tf.unstack(tf.reshape(x, sizes()))

    assert_close(
        rows.get_concrete_function(tf.range(6))(tf.range(6)), [tf.range(3), tf.range(3, 6)]
    )


def test_an_inner_function_may_make_variables_and_gradients_pass_through_it(tmp_path):
    class Lazy(tf.Module):
        weight = None

        @tf.function
        def scale(self, x):
            if self.weight is None:
                self.weight = tf.Variable(3.0)
            return x * self.weight

        @tf.function(input_signature=[tf.TensorSpec([])])
        def __call__(self, x):
            return self.scale(self.scale(x))

    model = Lazy()
    model.__call__.get_concrete_function()
    loaded = round_trip(model, tmp_path)
    with tf.GradientTape() as tape:
        y = loaded(2.0)
    assert (y, tape.gradient(y, loaded.weight)) == (18, 12)


def test_inner_calls_draw_different_numbers():
    noise = tf.function(lambda: tf.random.normal([3]))
    tf.random.set_seed(1)
    try:
        first, second = tf.function(lambda: (noise(), noise())).get_concrete_function()()
    finally:
        tf.random.set_seed(None)
    assert not tf.reduce_any(first == second)


class Scaler(tf.Module):
    @tf.function
    def __call__(self, x, factor=1):
        return tf.reduce_sum(x) * factor


def test_every_shape_and_option_is_saved_though_one_graph_has_served_them(tmp_path):
    model = Scaler()
    calls = [(tf.ones(size), 1) for size in range(1, 9)] + [(tf.ones(1), k) for k in range(9)]
    wanted = [model(*call) for call in calls]
    assert model.__call__.experimental_get_tracing_count() < 12
    loaded = round_trip(model, tmp_path)
    assert_close([loaded(*call) for call in calls[-12:]], wanted[-12:])


def test_a_long_list_is_saved(tmp_path):
    model, items = Scaler(), [1.0] * 1500
    model(items)
    assert round_trip(model, tmp_path)(items) == 1500


def test_saving_says_so_when_it_leaves_out_the_values_of_a_counter(tmp_path):
    model = Scaler()
    for step in range(2 * saving.MOST_OPTIONS):
        model(tf.ones(2), step)
    with pytest.warns(inscope.RetraceWarning, match="get_concrete_function"):
        loaded = round_trip(model, tmp_path)
    assert loaded(tf.ones(2), 3) == 6
    assert len(loaded.__call__.concrete_functions) < 10


@pytest.mark.filterwarnings("ignore::inscope.FallbackWarning")
def test_calls_that_fell_back_are_saved(tmp_path):
    class Stamped(tf.Module):
        @inscope.function(strict=False)
        def __call__(self, x):
            return x * eval_twice(2.0)

        @inscope.function(strict=False)
        def on_host(self, x):
            return sorted(x.numpy().tolist())

    eval_twice, model = eval("lambda value: 2 * value"), Stamped()
    for size in (1, 2, 3):
        model(tf.ones(size))
        model.on_host(tf.ones(size))
    with pytest.warns(inscope.FallbackWarning, match="on_host is saved without"):
        loaded = round_trip(model, tmp_path)
    assert_close([loaded(floats(1)), loaded(floats(1, 2, 3))], [floats(4), floats(4, 8, 12)])


def test_calls_made_before_disabling_are_saved_as_they_ran(tmp_path):
    class Positives(tf.Module):
        @tf.function
        def double(self, x):
            return 2 * x

        @tf.function
        def total(self, xs):
            kept = [tf.constant(0.0)]
            for x in xs:
                if x > 0:
                    kept.append(self.double(x))
            return tf.reduce_sum(tf.stack(kept))

    module = Positives()
    module.total(floats(1, -2, 3))
    inscope.disable()
    stock_call = type(module.double).__call__
    module.double(floats(1, 2))
    loaded = round_trip(module, tmp_path)
    assert not inscope.is_enabled() and type(module.double).__call__ is stock_call
    assert loaded.total(floats(4, 5, -6)) == 18
    assert loaded.double(tf.constant(3.0)) == 6
    assert_close(loaded.double(floats(3, 4)), floats(6, 8))


def test_function_that_awaits_export_is_compiled_again_when_enabled_again():
    seen = []
    note = tf.function(lambda x: seen.append(x))
    note(tf.constant(1))
    inscope.disable()
    inscope.enable(strict=True)
    note(tf.constant(2))
    assert seen == [1, 2]
