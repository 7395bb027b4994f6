"""`tf.saved_model.load`, adapted: the stock object, with gradients."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from inscope._tf1 import adapt_saved_model_load
from inscope.errors import FallbackWarning
from tf1.support import Recorded, assert_close, export, v1, v1_graph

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
