"""`inscope inspect` and `inscope upgrade`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from inscope._tf1 import emit, upgrade
from tf1.support import (
    Recorded,
    check_model,
    export,
    snapshot,
    v1,
    v1_graph,
    v1_results,
    weights,
    write_graph,
)


def test_inspect_a_saved_model(run):
    status, out, _ = run("inspect", Recorded("map_fn").path, "--json")
    (graph,) = json.loads(out)["graphs"]
    outputs = graph["signatures"]["serving_default"]["outputs"]
    assert (status, graph["tags"], graph["loops"]) == (0, ["serve"], ["map/while"])
    assert {name: y["differentiable"] for name, y in outputs.items()} == {"y": True, "best": False}
    assert graph["variables"][0].keys() == {"name", "dtype", "shape", "trainable"}


def test_inspect_guesses_the_ends_of_a_frozen_graph_and_names_unknown_ops(run, tmp_path):
    graph_def = v1.GraphDef.FromString(Recorded("frozen").path.read_bytes())
    graph_def.node.add(name="extra", op="Exotic", input=["concat"])
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    status, out, _ = run("inspect", tmp_path / "g.pb")
    assert status == 0
    assert "unknown ops: Exotic" in out
    assert "input  x:0  float32[?, ?, 3]" in out
    assert "output rnn/transpose_1:0  float32[?, ?, 4]  differentiable: yes" in out
    assert "differentiable: no (TensorFlow does not know the op 'Exotic'" in out


@pytest.mark.parametrize(
    "name",
    ["defun_in_loop", "gradient_override", "hub_module", "meta_checkpoint", "batch_norm_in_place"],
)
def test_an_upgraded_model_has_the_same_outputs_and_gradients(run, tmp_path, name):
    recorded = Recorded(name)
    names = [
        f"--{role[:-1]}={key}={tensor}"
        for role, tensors in recorded.names.items()
        for key, tensor in tensors.items()
    ]
    status, out, _ = run("upgrade", recorded.path, tmp_path / "new/é out", *names)
    assert (status, "matches the original" in out) == (0, True)
    recorded.check(tf.saved_model.load(tmp_path / "new/é out"))


TRAIN = """
import sys
import tensorflow as tf

model = tf.saved_model.load(sys.argv[1])
for _ in range(2):
    with tf.GradientTape() as tape:
        y = model.signatures["serving_default"](tokens=tf.constant([["a", "b"]]))["y"]
        loss = tf.reduce_sum(y**2)
    variables = list(model.trainable_variables)
    for variable, gradient in zip(variables, tape.gradient(loss, variables)):
        variable.assign_sub(0.05 * tf.convert_to_tensor(gradient))
    print(float(loss))
assert "inscope" not in sys.modules
"""


def test_an_upgraded_model_trains_without_inscope_or_the_original(run, tmp_path):
    original = shutil.copytree(Recorded("lookup_asset").path, tmp_path / "old")
    assert run("upgrade", original, tmp_path / "new")[0] == 0
    shutil.rmtree(original)
    command = [sys.executable, "-c", TRAIN, tmp_path / "new"]
    before, after = map(float, subprocess.check_output(command, text=True).split())
    assert after < before


def test_an_upgraded_model_keeps_its_keys_and_its_refusals(run, tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [1, 1, 3])
        y = tf.raw_ops.AdjustHue(images=x, delta=0.1) * weights("gain", 3) + x
        export(tmp_path / "old", {"x:0": x, "in/put": v1.placeholder(tf.int32, [])}, {"y:0": y})
    out = run("upgrade", tmp_path / "old", tmp_path / "new")[1]
    assert "'x:0' is saved as 'x_0'" in out and "some gradients are refused" in out
    with tf.Graph().as_default(), v1.Session() as session:
        meta = v1.saved_model.load(session, ["serve"], str(tmp_path / "new"))
    assert set(meta.signature_def["serving_default"].inputs) == {"x_0", "in/put"}
    model, x = tf.saved_model.load(tmp_path / "new"), tf.ones([1, 1, 3])

    def gradient(source):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model.signatures["serving_default"](**{"x:0": x, "in/put": tf.constant(0)})["y:0"]
        return tape.gradient(y, source)

    assert np.all(tf.function(lambda: gradient(model.variables[0]))() == 1)
    for refused in (lambda: gradient(x), tf.function(lambda: gradient(x))):
        with pytest.raises(tf.errors.InvalidArgumentError, match="no gradient for AdjustHue"):
            refused()


def test_an_upgraded_loop_over_strings_is_differentiated_eagerly(run, tmp_path):
    def embed(word):
        return tf.sin(gain * tf.cast(tf.strings.length(word), tf.float32))

    feeds = [{"words": np.array([b"a", b"bcd"])}]
    with v1_graph():
        gain, inputs = weights("gain", 3), {"words": v1.placeholder(tf.string, [None])}
        outputs = {"y": v1.map_fn(embed, inputs["words"], tf.float32)}
        export(tmp_path / "old", inputs, outputs)
        expected = v1_results(inputs, outputs, feeds)
    assert run("upgrade", tmp_path / "old", tmp_path / "new")[0] == 0
    check_model(tf.saved_model.load(tmp_path / "new"), feeds, expected)


def test_upgrade_says_when_it_cannot_compare(run, tmp_path):
    with v1_graph() as graph:
        x = v1.placeholder(tf.float32, [4], name="x")
        tf.add(x, tf.random.normal([4]), name="y")
    path = write_graph(tmp_path / "g.pb", graph)
    status, out, _ = run("upgrade", path, tmp_path / "out", "--output", "y")
    assert (status, "not compared with the original: its outputs are random" in out) == (0, True)


def test_a_wrong_conversion_writes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setitem(emit.REWRITES, "Tanh", lambda node, x: [tf.sin(x)])
    earlier = shutil.copytree(Recorded("scan").path, tmp_path / "earlier")
    before = snapshot(tmp_path)
    for target in (earlier, tmp_path / "new/nested"):
        status, _, err = run("upgrade", Recorded("lstm").path, target, "--force")
        assert (status, "differs from the original" in err) == (1, True)
    assert snapshot(tmp_path) == before


def test_inspect_lists_every_likely_output(run, tmp_path):
    with v1_graph() as graph:
        x = v1.placeholder(tf.float32, [2], name="x")
        names = {tf.negative(x).name for _ in range(20)}
    out = run("inspect", write_graph(tmp_path / "g.pb", graph), "--json")[1]
    assert json.loads(out)["graphs"][0]["likely_outputs"].keys() == names


@pytest.mark.parametrize("name", ["lookup_asset", "hub_module"])
def test_inspect_reports_damaged_weights(run, tmp_path, name):
    folder = shutil.copytree(Recorded(name).path, tmp_path / "m")
    status, out, _ = run("inspect", folder)
    assert (status, "differentiable: yes" in out) == (0, True)
    (folder / "variables/variables.data-00000-of-00001").write_bytes(b"cut")
    status, _, err = run("inspect", folder)
    assert (status, "Cannot read the variables" in err) == (1, True)


def test_upgrade_shows_progress_on_a_big_model(run, tmp_path, monkeypatch):
    path = Recorded("guarded_branch").path
    assert "nodes done" not in run("upgrade", path, tmp_path / "small")[2]
    monkeypatch.setattr(upgrade, "_NODES_PER_REPORT", 10)
    assert "10 nodes done" in run("upgrade", path, tmp_path / "big")[2]


def test_an_error_in_the_shell_is_one_line(tmp_path):
    command = [sys.executable, "-m", "inscope", "inspect", tmp_path / "absent"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("inscope: ") and result.stderr.count("\n") == 1


def test_help_does_not_import_tensorflow():
    code = "import sys, inscope._cli, inscope._model_commands; print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
