"""Loading, inspecting and upgrading run only the ops that stay inside the model."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from inscope._tf1 import ops
from inscope._tf1.harmless_ops import HARMLESS_OPS
from tf1.support import export, v1, v1_graph, write_graph

raw = tf.raw_ops


def fill_table(cache=None):
    kinds = {"output_types": [tf.int64, tf.int64], "output_shapes": [[], []]}
    pairs = raw.TensorSliceDataset(
        components=[np.int64([1]), np.int64([5])], output_shapes=[[], []]
    )
    if cache:
        pairs = raw.CacheDataset(input_dataset=pairs, filename=cache, **kinds)
    table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, shared_name="table")
    return table, raw.InitializeTableFromDataset(table_handle=table, dataset=pairs)


def dump(tensor, target):
    return raw.DebugIdentity(input=tensor, tensor_name="x:0", debug_urls=[f"file://{target}"])


MAIN_OPS = {
    "WriteFile": lambda target: tf.io.write_file(target, "text"),
    "PrintV2": lambda target: tf.print("text", output_stream=f"file://{target}"),
    "PyFuncStateless": lambda target: v1.py_func(print, [], tf.float32, stateful=False).op,
    "SaveV2": lambda target: raw.SaveV2(
        prefix=target, tensor_names=["a"], shape_and_slices=[""], tensors=[1.0]
    ),
    "ReadFile": lambda target: tf.io.read_file(tf.strings.join([target, ".txt"])).op,
    "CacheDataset": lambda target: fill_table(target)[1],
    "DebugIdentity": lambda target: dump(1.0, target).op,
}


@pytest.mark.parametrize("op", MAIN_OPS)
def test_a_main_op_touches_nothing_outside_the_model(run, tmp_path, op):
    with v1_graph():
        x = v1.placeholder(tf.float32, [])
        export(tmp_path / "m", {"x": x}, {"y": -x}, main_op=MAIN_OPS[op](str(tmp_path / "outside")))
    with pytest.raises(inscope.LoadError, match=op):
        inscope.load_v1(tmp_path / "m")
    status, out, _ = run("inspect", tmp_path / "m")
    assert (status, op in out) == (0, True)
    assert op in run("upgrade", tmp_path / "m", tmp_path / "new")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_table_is_filled_from_a_dataset_of_tensors(tmp_path):
    with v1_graph():
        (table, fill), x = fill_table(), v1.placeholder(tf.int64, [])
        y = raw.LookupTableFindV2(table_handle=table, keys=x, default_value=np.int64(0))
        export(tmp_path / "m", {"x": x}, {"y": y}, main_op=fill)
    assert inscope.load_v1(tmp_path / "m").signatures["serving_default"](np.int64(1))["y"] == 5


def test_inspect_does_not_run_even_a_harmless_main_op(run, tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [])
        export(
            tmp_path / "m", {"x": x}, {"y": -x}, main_op=raw.Assert(condition=False, data=["ran"])
        )
    assert "differentiable: yes" in run("inspect", tmp_path / "m")[1]
    with pytest.raises(inscope.LoadError, match="ran"):
        inscope.load_v1(tmp_path / "m")


def test_upgrade_does_not_run_an_op_whose_attribute_names_a_file(run, tmp_path):
    (tmp_path / "words.csv").write_text("a,1\nb,2\n")
    with v1_graph():
        x = v1.placeholder(tf.int64, [1, 1])
        drawn = tf.random.fixed_unigram_candidate_sampler(
            x, 1, 1, True, 2, vocab_file=str(tmp_path / "words.csv")
        )
        export(tmp_path / "m", {"x": x}, {"y": drawn.true_expected_count})
    out = run("upgrade", tmp_path / "m", tmp_path / "new")[1]
    assert "not compared with the original: that would run FixedUnigramCandidateSampler" in out


def test_an_op_is_not_run_to_learn_a_shape(run, tmp_path):
    with v1_graph() as graph:
        sizes = tf.negative(tf.constant([-2, -2]), name="sizes")
        tf.negative(tf.reshape(v1.placeholder(tf.float32, [4]), sizes, name="square"), name="y")
    graph_def = graph.as_graph_def()
    (node,) = (node for node in graph_def.node if node.name == "sizes")
    node.op = "DebugIdentity"
    node.attr["tensor_name"].s = b"sizes:0"
    node.attr["debug_urls"].list.s.append(f"file://{tmp_path}/outside".encode())
    graph_def.node[0].attr["value"].tensor.CopyFrom(tf.make_tensor_proto([2, 2]))
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    assert run("inspect", tmp_path / "g.pb")[0] == 0
    for index, inputs in enumerate([[], ["--input=square"]]):
        out = run("upgrade", tmp_path / "g.pb", tmp_path / f"new{index}", "--output=y", *inputs)[1]
        assert "run DebugIdentity" in out
    assert not (tmp_path / "outside").exists()


def test_a_called_function_is_vetted_whole(run, tmp_path):
    @tf.function
    def noisy(x):
        tf.io.write_file(str(tmp_path / "outside"), "text")
        return -x

    with v1_graph() as graph:
        tf.identity(noisy(v1.placeholder(tf.float32, [])), name="y")
    out = run("upgrade", write_graph(tmp_path / "g.pb", graph), tmp_path / "new", "--output=y")[1]
    assert "would run WriteFile" in out and not (tmp_path / "outside").exists()


def test_the_list_holds_only_real_ops_that_take_no_function():
    for name in HARMLESS_OPS - {"_Feed", "_CustomGradient", "GatherTree"}:
        assert not {attr.type for attr in ops.op_def(name).attr} & {"func", "list(func)"}, name
