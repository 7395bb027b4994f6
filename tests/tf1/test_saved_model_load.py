"""`tf.saved_model.load`, adapted: the stock object, with gradients."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import inscope
from inscope._tf1 import adapt_saved_model_load
from inscope.errors import FallbackWarning
from tf1.support import Recorded, assert_close, export, loss_of, save_gain, v1, v1_graph

load = adapt_saved_model_load(tf.saved_model.load)


@pytest.mark.parametrize(
    "name", ["lookup_asset", "resource_variables", "hub_module", "beam_search_gather_tree"]
)
def test_signatures_give_gradients(name):
    recorded = Recorded(name)
    recorded.check(load(recorded.path))


def test_enable_installs_it():
    recorded = Recorded("scan")
    with inscope.enable():
        recorded.check(tf.saved_model.load(recorded.path))


def test_it_keeps_what_the_stock_object_offers():
    path = Recorded("resource_variables").path
    stock, model = tf.saved_model.load(path), load(path)
    assert {name for name in dir(stock) if not name.startswith("_")} <= set(dir(model))
    assert [v.name for v in model.variables] == [v.name for v in stock.variables]
    assert model.variables[0] is model.graph.variables[0]


def test_prune_gives_gradients_and_sees_training():
    recorded = Recorded("lstm")
    model = load(str(recorded.path), tags="serve")
    x, length = recorded.inputs["x"], recorded.inputs["length"]
    feeds = [model.graph.get_tensor_by_name("x:0"), "length:0"]
    pruned = model.prune(feeds, {"y": "rnn/transpose_1:0", "state": ("concat:0",)})
    with tf.GradientTape() as tape:
        tape.watch(x)
        outputs = pruned(x, length)
        loss = tf.reduce_sum(tf.sin(outputs["y"])) + tf.reduce_sum(tf.sin(outputs["state"][0]))
    assert_close(tape.gradient(loss, x), recorded.expected[0]["grad_input/x"])
    for variable in model.trainable_variables:
        variable.assign(tf.zeros_like(variable))
    assert not np.any(pruned(length=length, x=x)["y"])
    model.restore(str(recorded.path / "variables/variables"))
    assert_close(pruned(x, length)["y"], recorded.expected[0]["output/y"])


def test_prune_runs_an_op_for_its_effect(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [], name="x")
        total = v1.Variable(1.0, name="total", use_resource=False)
        tf.group(total.assign_add(x), name="bump")
        export(tmp_path / "m", {"x": x}, {"y": x * total})
    model = load(tmp_path / "m")
    assert model.prune("x:0", ["bump"])(tf.constant(2.0)) == [None]
    assert model.signatures["serving_default"](tf.constant(2.0))["y"] == 6


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    """The stock signature and the adapted one, of a model whose keys are not in feed order."""
    with v1_graph():
        first, second = (v1.placeholder(tf.float32, [None], name) for name in ("first", "second"))
        product = tf.multiply(first, v1.Variable(3.0, name="w", use_resource=True), name="product")
        score = tf.identity(product, name="hidden") - second
        outputs = {"score": score, "order": tf.math.top_k(score, 2).indices, "echo": second}
        folder = export(tmp_path_factory.mktemp("m") / "m", {"z": first, "a:0": second}, outputs)
    models = tf.saved_model.load(folder), load(folder)
    yield [model.signatures["serving_default"] for model in models]


A, Z = tf.constant([1.0, 1.0]), tf.constant([2.0, 4.0])


@pytest.mark.parametrize(
    "use",
    [
        lambda f: f(A, Z),
        lambda f: f(A, z=Z),
        lambda f: f(**{"a:0": A, "z": Z}),
        lambda f: f(z=Z),
        lambda f: [tensor.name for tensor in (*f.inputs[:2], *f.outputs)],
        lambda f: (f.structured_input_signature, f.output_dtypes, f.output_shapes),
        lambda f: {key: tensor.name for key, tensor in f.structured_outputs.items()},
        lambda f: f.graph.get_operation_by_name("product").type,
        lambda f: f.prune("first:0", "product:0")(Z),
        lambda f: f.prune(f.inputs, f.outputs)(A, Z),
        lambda f: f.prune(f.inputs[1], {"h": f.graph.get_tensor_by_name("hidden:0")})(first=Z),
        lambda f: f.prune(f.inputs, f.outputs).prune(["hidden:0", "second:0"], "sub:0")(Z, A),
        lambda f: f.prune("first:0", "absent:0"),
    ],
)
def test_a_signature_is_used_as_the_stock_one_is(ranking, use):
    def outcome(signature):
        try:
            return repr(use(signature))
        except (TypeError, KeyError) as error:
            return type(error)

    stock, adapted = ranking
    assert outcome(adapted) == outcome(stock)


def test_a_pruned_signature_gives_gradients_through_a_loop():
    recorded = Recorded("lstm")
    signature = load(recorded.path).signatures["serving_default"]
    pruned, x = (
        signature.prune(signature.inputs, signature.structured_outputs),
        recorded.inputs["x"],
    )
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = loss_of(pruned(recorded.inputs["length"], x))
    assert_close(tape.gradient(loss, x), recorded.expected[0]["grad_input/x"])


def test_a_frozen_signature_has_the_old_names_and_the_trained_weights(tmp_path):
    model = load(save_gain(tmp_path / "m", 2))
    model.variables[0].assign(5.0)
    frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(frozen.graph.as_graph_def(), name="")
        assert session.run("y:0", {"x:0": 2.0}) == 10


def test_a_pruned_graph_refuses_a_gradient_that_it_cannot_make(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [1, 1, 3], name="x")
        export(tmp_path / "m", {"x": x}, {"y": tf.add(tf.image.adjust_hue(x, 0.1), x, name="y")})
    pruned, x = load(tmp_path / "m").prune("x:0", "y:0"), tf.ones([1, 1, 3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = pruned(x)
    with pytest.raises(LookupError, match="no gradient for AdjustHue"):
        tape.gradient(y, x)


def test_the_result_can_be_saved_again(tmp_path):
    recorded = Recorded("lookup_asset")
    model = load(recorded.path)
    tf.saved_model.save(model, str(tmp_path), model.signatures)
    recorded.check(tf.saved_model.load(tmp_path))


def test_a_model_that_cannot_be_converted_loads_as_ever(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.int64, [])
        total = tf.data.Dataset.range(x).reduce(np.int64(0), tf.add)
        export(tmp_path / "m", {"x": x}, {"y": total})
    with pytest.warns(FallbackWarning, match="ReduceDataset"):
        model = load(tmp_path / "m")
    assert model.signatures["serving_default"](tf.constant(4, tf.int64))["y"] == 6


def test_tensorflow_2_models_and_errors_are_untouched(tmp_path):
    module = tf.Module()
    module.gain = tf.Variable(2.0)
    tf.saved_model.save(module, str(tmp_path))
    assert set(dir(load(tmp_path))) == set(dir(tf.saved_model.load(tmp_path)))
    with pytest.raises(OSError, match="SavedModel file does not exist"):
        load(tmp_path / "absent")
