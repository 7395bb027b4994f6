"""Variables, tables, assets and signatures of the less usual kinds."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from tf1.support import check_against_v1, export, floats, v1, v1_graph, weights, write_graph

raw = tf.raw_ops

UPDATES = {
    "scatter_update": lambda v, x: v1.scatter_update(v, [2, 0], x),
    "scatter_add": lambda v, x: v1.scatter_add(v, [1, 1], x),
    "scatter_max": lambda v, x: v1.scatter_max(v, [2, 0], x),
    "scatter_nd_sub": lambda v, x: v1.scatter_nd_sub(v, [[2], [0]], x),
    "slice": lambda v, x: v[1:].assign(x),
    "descent": lambda v, x: raw.ApplyGradientDescent(
        var=v, alpha=0.1, delta=tf.tile(x[:1], [3, 1])
    ),
}


@pytest.mark.parametrize("update", UPDATES)
def test_updates_of_a_ref_variable_in_a_loop(tmp_path, update):
    def build():
        x = v1.placeholder(tf.float32, [2, 3])
        memory, gain = weights("memory", 3, 3, trainable=False), weights("gain", 3)

        def trip(i, h):
            with tf.control_dependencies([h]):
                total = tf.reduce_sum(UPDATES[update](memory, h), 0)
            return i + 1, tf.tanh(h * gain + tf.stop_gradient(total))

        _, y = v1.while_loop(lambda i, _: i < 3, trip, [0, x], parallel_iterations=1)
        return {"x": x}, {"y": y}

    check_against_v1(tmp_path, build, [{"x": floats(2, 3)}])


def test_a_read_after_an_update_sees_it_and_an_update_passes_no_gradient(tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [3])
        level = weights("level", 3)
        updated = level.assign_add(x)
        with tf.control_dependencies([updated]):
            return {"x": x}, {"read": x * level, "updated": x * updated}

    check_against_v1(tmp_path, build, [{"x": floats(3)}])


def test_local_variables_are_initialised(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [None])
        export(tmp_path / "m", {"x": x}, {"mean": v1.metrics.mean(x)[1]})
    signature = inscope.load_v1(tmp_path / "m").signatures["serving_default"]
    assert [signature(tf.constant(x))["mean"] for x in ([1.0, 3.0], [8.0])] == [2, 4]


def test_a_table_with_a_ref_handle(tmp_path):
    with v1_graph() as graph:
        table = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
        raw.InitializeTable(table_handle=table, keys=["a", "b"], values=np.int64([4, 5]))
        words = v1.placeholder(tf.string, [None], name="words")
        raw.LookupTableFind(table_handle=table, keys=words, default_value=np.int64(-1), name="ids")
    model = inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs="ids")
    ids = model.signatures["serving_default"](words=tf.constant(["b", "z"]))["ids"]
    assert ids.numpy().tolist() == [5, -1]


@pytest.mark.parametrize("dense", [False, True])
def test_a_mutable_table_is_restored_and_saved(tmp_path, dense):
    with v1_graph(), v1.Session() as session:
        kinds = tf.lookup.experimental
        table = (
            kinds.DenseHashTable(tf.int64, tf.int64, 0, empty_key=-1, deleted_key=-2)
            if dense
            else kinds.MutableHashTable(tf.int64, tf.int64, 0)
        )
        key = v1.placeholder(tf.int64, [1], name="key")
        count = table.lookup(key) + 1
        with tf.control_dependencies([table.insert(key, count)]):
            tf.identity(count, name="count")
        session.run("count:0", {key: [7]})
        v1.train.Saver().save(session, str(tmp_path / "ckpt"))

    def count_of(model):
        return model.signatures["serving_default"](key=tf.constant([7], tf.int64))["count"][0]

    model, other = (inscope.load_v1(tmp_path / "ckpt", outputs="count") for _ in range(2))
    assert [count_of(model), count_of(model), count_of(other)] == [2, 3, 2]
    tf.saved_model.save(model, str(tmp_path / "saved"), model.signatures)
    assert count_of(tf.saved_model.load(str(tmp_path / "saved"))) == 4


def test_sparse_inputs_and_outputs(tmp_path):
    with v1_graph():
        x = v1.sparse_placeholder(tf.float32, [None, 3])
        outputs = {
            "y": tf.sparse.sparse_dense_matmul(x, weights("kernel", 3, 2)),
            "twice": x.with_values(x.values * 2),
        }
        export(tmp_path / "m", {"x": x}, outputs)
    model = inscope.load_v1(tmp_path / "m")
    signature, dense = model.signatures["serving_default"], np.float32([[0, 1, 0], [2, 0, 3]])
    x = tf.sparse.from_dense(dense)
    with tf.GradientTape() as tape:
        outputs = signature(x=x)
    gradient = tape.gradient(outputs["y"], model.variables[0])
    np.testing.assert_allclose(gradient, dense.T @ np.ones([2, 2]))
    np.testing.assert_array_equal(tf.sparse.to_dense(outputs["twice"]), dense * 2)
    parts = signature(x_indices=x.indices, x_values=x.values, x_dense_shape=x.dense_shape)
    np.testing.assert_allclose(parts["y"], dense @ model.variables[0].numpy(), rtol=1e-6)


def test_keys_that_are_not_identifiers(tmp_path):
    keys = ["x:0", "a/b", "a_b", "class", "1st"]
    with v1_graph():
        inputs = {key: v1.placeholder(tf.int32, []) for key in keys}
        export(tmp_path / "m", inputs, {"all:0": tf.stack(list(inputs.values()))})
    signature = inscope.load_v1(tmp_path / "m").signatures["serving_default"]
    outputs = signature(**{key: tf.constant(index) for index, key in enumerate(keys)})
    assert outputs["all:0"].numpy().tolist() == [0, 1, 2, 3, 4]


def test_several_graphs_are_chosen_by_tags(tmp_path):
    builder = v1.saved_model.Builder(str(tmp_path / "m"))
    for factor, tags in ((2.0, ["serve"]), (3.0, ["serve", "gpu"])):
        with v1_graph(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [])
            y = x * factor * v1.Variable(5.0, name="gain", use_resource=False)
            signatures = {"f": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
            if "gpu" in tags:
                builder.add_meta_graph(tags, signatures)
                continue
            session.run(v1.global_variables_initializer())
            builder.add_meta_graph_and_variables(session, tags, signatures)
    builder.save()
    for tags, y in (("serve", 10), ({"gpu", "serve"}, 15), ("serve,gpu", 15)):
        assert inscope.load_v1(tmp_path / "m", tags=tags).signatures["f"](x=1.0)["y"] == y
    for tags in (None, "train"):
        with pytest.raises(inscope.LoadError, match=r"\['serve'\], \['gpu', 'serve'\]"):
            inscope.load_v1(tmp_path / "m", tags=tags)


def test_a_signature_that_cannot_be_converted_spares_the_others(tmp_path):
    with v1_graph(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [])
        outputs = {"good": -x, "bad": v1.py_func(abs, [x], tf.float32)}
        define = v1.saved_model.predict_signature_def
        signatures = {key: define({"x": x}, {"y": y}) for key, y in outputs.items()}
        builder = v1.saved_model.Builder(str(tmp_path / "m"))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    with pytest.warns(UserWarning, match="'bad' is left out.*PyFunc"):
        assert list(inscope.load_v1(tmp_path / "m").signatures) == ["good"]


@pytest.fixture
def training_checkpoint(tmp_path):
    """As a training script leaves it: with an input pipeline, and a vocabulary kept elsewhere."""
    with v1_graph(), v1.Session() as session:
        v1.train.match_filenames_once("*.records", name="files")
        words = v1.FIFOQueue(8, tf.string, []).dequeue_many(2, name="batch")
        source = tf.lookup.TextFileInitializer("/author/words.txt", tf.string, -2, tf.int64, -1)
        ids = tf.identity(v1.lookup.StaticHashTable(source, -1).lookup(words), name="ids")
        tf.identity(v1.metrics.mean(tf.gather(weights("levels", 3), ids))[1], name="average")
        session.run(v1.global_variables_initializer())
        return v1.train.Saver().save(session, str(tmp_path / "ckpt"))


def test_initializers_that_cannot_run_spare_the_outputs_that_do_not_need_them(training_checkpoint):
    model = inscope.load_v1(training_checkpoint, inputs="ids", outputs="average")
    mean = model.signatures["serving_default"](ids=tf.constant([0, 2], tf.int64))["average"]
    np.testing.assert_allclose(mean, model.trainable_variables[0].numpy()[::2].mean(), rtol=1e-6)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"outputs": "average"}, "input pipeline.*'batch:0'"),
        ({"outputs": "average", "inputs": "batch"}, "cannot be initialised.*Copy 'words.txt'"),
        ({"outputs": "files"}, "cannot be initialised.*MatchingFiles"),
        ({}, "Likely inputs: 'batch:0'"),
    ],
)
def test_outputs_that_need_the_training_script(training_checkpoint, names, message):
    with pytest.raises(inscope.LoadError, match=message):
        inscope.load_v1(training_checkpoint, **names)
