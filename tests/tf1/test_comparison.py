"""The inputs on which `inscope upgrade` compares, and what it keeps for Serving."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from inscope._tf1 import emit
from tf1.support import export, v1, v1_graph, weights

FEATURES = {
    "size": tf.io.FixedLenFeature([2], tf.float32),
    "count": tf.io.FixedLenFeature([], tf.int64),
    "words": tf.io.VarLenFeature(tf.string),
}


def score(features):
    words = tf.strings.length(features["words"].values)
    extra = tf.cast(tf.reduce_sum(features["count"]), tf.float32) + tf.cast(words[0], tf.float32)
    return tf.tanh(features["size"] * weights("gain", 2) + extra / 10)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "m"
    with v1_graph(), v1.Session() as session:
        records = v1.placeholder(tf.string, [None])
        scores = score(tf.io.parse_example(records, FEATURES))
        signatures = {
            "classify": v1.saved_model.classification_signature_def(records, None, scores),
            "regress": v1.saved_model.regression_signature_def(records, scores[:, 0]),
            "predict": v1.saved_model.predict_signature_def({"examples": records}, {"y": scores}),
        }
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    return folder


def test_example_signatures_are_compared_and_keep_their_methods(run, served, tmp_path):
    assert run("upgrade", served, tmp_path)[1].count("matches the original") == 3
    saved = SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    for method in ("classify", "regress", "predict"):
        signature = saved.meta_graphs[0].signature_def[method]
        assert signature.method_name == f"tensorflow/serving/{method}"
    assert set(saved.meta_graphs[0].signature_def["classify"].inputs) == {"inputs"}


def test_a_wrong_conversion_behind_an_example_is_found(run, served, tmp_path, monkeypatch):
    monkeypatch.setitem(emit.REWRITES, "Tanh", lambda node, x: [tf.sin(x)])
    assert "differs from the original" in run("upgrade", served, tmp_path)[2]


def sequence(x):
    lists = {"steps": tf.io.FixedLenSequenceFeature([3], tf.float32)}
    context, found = tf.io.parse_single_sequence_example(x, FEATURES, lists)
    return score(context) + found["steps"][0, 0]


def mapped(x):
    return v1.map_fn(lambda one: tf.io.parse_single_example(one, FEATURES)["size"], x, tf.float32)


def convolved(x):
    return tf.nn.conv2d(x / 2, weights("filter", 5, 5, 7, 2), 1, "VALID")


def batched_if_need_be(x):
    return convolved(v1.cond(tf.equal(tf.rank(x), 3), lambda: tf.expand_dims(x, 0), lambda: x))


def another_rank_in_the_untaken_arm(x):
    kernel = weights("kernel", 2, 2)
    return v1.cond(
        v1.placeholder_with_default(True, []),
        lambda: tf.raw_ops.MatMul(a=x, b=kernel),
        lambda: tf.raw_ops.MatMul(a=tf.expand_dims(x, 0), b=kernel),
    )


@pytest.mark.parametrize(
    ("dtype", "shapes", "model"),
    [
        (tf.string, [None], lambda x: score(tf.io.parse_example(x, FEATURES))),
        (tf.string, [[]], sequence),
        (tf.string, [[None]], mapped),
        (tf.float32, [None], convolved),
        (tf.float32, [None], batched_if_need_be),
        (tf.float32, [None], another_rank_in_the_untaken_arm),
        (tf.float32, [None], lambda x: tf.nn.max_pool2d(x, 2, 1, "SAME")),
        (tf.float32, [None], lambda x: tf.reshape(x, [-1, 7, 7])),
        (tf.float32, [[None, None]], lambda x: x @ weights("kernel", 11, 2)),
        (
            tf.float32,
            [None, None, None],
            lambda x, y, keep: (
                v1.nn.dropout(tf.raw_ops.MatMul(a=x, b=weights("a", 13, 2)), keep)
                + tf.raw_ops.MatMul(a=y, b=weights("b", 5, 2))
            ),
        ),
    ],
)
def test_inputs_are_made_from_the_graph(run, tmp_path, dtype, shapes, model):
    with v1_graph():
        inputs = {f"x{index}": v1.placeholder(dtype, shape) for index, shape in enumerate(shapes)}
        export(tmp_path / "old", inputs, {"y": model(*inputs.values())})
    assert "matches the original" in run("upgrade", tmp_path / "old", tmp_path / "new")[1]


def test_a_sample_of_the_wrong_rank_is_not_run(run, tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32)
        old = export(tmp_path / "old", {"x": x}, {"y": convolved(x)})
    np.savez(tmp_path / "s.npz", x=np.ones([5, 5, 7]))
    status, _, err = run("upgrade", old, tmp_path / "new", "--sample", tmp_path / "s.npz")
    assert (status, "must be rank 4 but is rank 3" in err) == (1, True), err


@pytest.fixture(scope="module")
def fussy(tmp_path_factory):
    with v1_graph():
        row, gain = v1.placeholder(tf.string, [None]), v1.placeholder(tf.float32, [])
        y = tf.add_n(tf.io.decode_csv(row, [[], [], []], ";")) * gain
        return export(tmp_path_factory.mktemp("fussy") / "m", {"row": row, "gain": gain}, {"y": y})


def test_a_sample_gives_what_cannot_be_made_up(run, fussy, tmp_path):
    assert "give inputs with --sample" in run("upgrade", fussy, tmp_path / "a")[1]
    np.savez(tmp_path / "s.npz", row=["1;2;3"], gain=2)
    out = run("upgrade", fussy, tmp_path / "b", "--sample", tmp_path / "s.npz")[1]
    assert "matches the original on the given sample" in out


def test_a_sample_of_an_example_that_ends_in_zeros(run, served, tmp_path):
    def serialized(key, **values):
        features = tf.train.Features(feature={key: tf.train.Feature(**values)})
        return tf.train.Example(features=features).SerializeToString()

    record = serialized("words", bytes_list={"value": [b"a"]})
    record += serialized("count", int64_list={"value": [1]})
    record += serialized("size", float_list={"value": [1, 0]})
    np.savez(tmp_path / "s.npz", examples=[record])
    out = run("upgrade", served, tmp_path / "new", "--sample", tmp_path / "s.npz")[1]
    assert "predict: matches the original on the given sample" in out


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (
            {"rows": ["1;2;3"]},
            "'rows', <U5 (1,), fits no input. The inputs are: 'gain: float32 ()'",
        ),
        ({"row": [1.0]}, "fits no input"),
        ({"row": ["1,2"]}, "The original cannot run on the sample"),
        ({"row": np.array([b"1;2;3"], object)}, "Cannot read the sample"),
    ],
)
def test_a_sample_that_does_not_fit_writes_nothing(run, fussy, tmp_path, arrays, message):
    np.savez(tmp_path / "s.npz", **arrays)
    status, _, err = run("upgrade", fussy, tmp_path / "new", "--sample", tmp_path / "s.npz")
    assert (status, message in err) == (1, True), err
    assert [path.name for path in tmp_path.iterdir()] == ["s.npz"]
