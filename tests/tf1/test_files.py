"""Paths as people give them, and files as they arrive: damaged, incomplete or hostile."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import inscope
from inscope import LoadError
from tf1.support import MODELS, Recorded, assert_close, v1, v1_graph, write_graph

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"


def copy_of(name, folder):
    return shutil.copytree(MODELS / name, folder / "modèle [v2] final")


def assert_loads(name, path, **options):
    recorded = Recorded(name)
    model = inscope.load_v1(path, **recorded.names | options)
    outputs = model.signatures[recorded.case["signature"] or "serving_default"](**recorded.inputs)
    for key, value in outputs.items():
        assert_close(value, recorded.expected[0][f"output/{key}"])


@pytest.mark.parametrize("ending", ["model/", "model/saved_model.pb", "model/variables/variables"])
def test_ways_to_name_a_saved_model(tmp_path, ending):
    assert_loads("lookup_asset", f"{copy_of('lookup_asset', tmp_path)}/{ending}", tags="serve")


@pytest.mark.parametrize(
    "ending", ["", "model.ckpt", "model.ckpt.index", "model.ckpt.data-00000-of-00001", "checkpoint"]
)
def test_ways_to_name_a_checkpoint(tmp_path, ending):
    assert_loads("meta_checkpoint", copy_of("meta_checkpoint", tmp_path) / ending)


def test_relative_paths_and_names_without_a_port(monkeypatch):
    monkeypatch.chdir(MODELS)
    assert_loads("frozen", "frozen/frozen.pb", inputs=None, outputs={"state": "concat"})


@pytest.mark.parametrize(
    ("name", "encoding", "newline"), [("g.pbtxt", "utf-8-sig", "\r\n"), ("g.pb", "utf-8", "\n")]
)
def test_a_text_graph(tmp_path, name, encoding, newline):
    graph_def = v1.GraphDef.FromString(Recorded("frozen").path.read_bytes())
    text = text_format.MessageToString(graph_def)
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    assert_loads("frozen", tmp_path / name)


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def point_to_lfs(file):
    file.write_text(LFS_POINTER)


def remove(file):
    file.unlink()


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("saved_model.pb", truncate, "saved_model.pb is truncated"),
        ("saved_model.pb", point_to_lfs, "Git LFS pointer"),
        ("saved_model.pb", remove, "has no saved_model.pb.*'assets', 'variables'"),
        ("variables/variables.index", remove, "variables are missing"),
        ("variables/variables.index", truncate, "Cannot restore the variables"),
        ("variables/variables.data-00000-of-00001", remove, "shards are missing.*00000-of-00001"),
        ("variables/variables.data-00000-of-00001", truncate, "Cannot restore the variables"),
        ("variables/variables.data-00000-of-00001", point_to_lfs, "Git LFS pointer"),
        ("assets/vocab.txt", remove, "'vocab.txt' is missing"),
        ("assets/vocab.txt", point_to_lfs, "Git LFS pointer"),
    ],
)
def test_damaged_files(tmp_path, file, damage, message):
    folder = copy_of("lookup_asset", tmp_path) / "model"
    damage(folder / file)
    with pytest.raises(LoadError, match=message):
        inscope.load_v1(folder)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({}, "Name the outputs.*Likely inputs: 'x:0', 'length:0'.*'concat:0'"),
        ({"outputs": "rnn/transpos_1"}, "Similar names: 'rnn/transpose_1'"),
        ({"outputs": "concat:3"}, "That node's outputs are: 'concat:0'"),
        ({"outputs": "concat", "inputs": "x"}, "need the placeholder 'length'"),
        ({"outputs": "concat", "inputs": {"a": "x", "b": "x:0"}}, "More than one input.*'x:0'"),
        ({"outputs": "rnn/while/Identity"}, "is inside a loop"),
        ({"outputs": "concat", "inputs": ["x", "length", "rnn/while/Identity_3"]}, "fed inside"),
    ],
)
def test_wrong_tensor_names(names, message):
    with pytest.raises(LoadError, match=message):
        inscope.load_v1(Recorded("frozen").path, **names)


def test_an_unknown_op_matters_only_if_it_is_needed(tmp_path):
    graph_def = v1.GraphDef.FromString(Recorded("frozen").path.read_bytes())
    graph_def.node.add(name="extra", op="Exotic", input=["concat"])
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    assert_loads("frozen", tmp_path / "g.pb")
    with pytest.raises(LoadError, match=r"does not know the op 'Exotic' \(node 'extra'\)"):
        inscope.load_v1(tmp_path / "g.pb", outputs="extra")


def test_a_graph_that_was_not_frozen(tmp_path):
    with v1_graph() as graph:
        tf.negative(v1.Variable(1.0, name="gain"), name="y")
    with pytest.raises(LoadError, match=r"not frozen.*'gain'"):
        inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs="y")


def test_a_model_that_is_not_downloaded():
    with pytest.raises(LoadError, match="gs://bucket/model is not a local path"):
        inscope.load_v1("gs://bucket/model")


def test_a_hub_module_with_a_training_graph_needs_no_tags(tmp_path):
    folder = shutil.copytree(Recorded("hub_module").path, tmp_path / "module")
    saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    saved.meta_graphs.append(saved.meta_graphs[0])
    saved.meta_graphs[0].meta_info_def.tags.append("train")
    saved.meta_graphs[0].signature_def.clear()
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    assert_loads("hub_module", folder)


def test_a_tensorflow_2_model(tmp_path):
    tf.saved_model.save(tf.Module(), str(tmp_path))
    with pytest.raises(LoadError, match="TensorFlow 2 model"):
        inscope.load_v1(tmp_path)


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_an_asset_outside_the_folder_is_not_read(tmp_path, how):
    folder = copy_of("lookup_asset", tmp_path) / "model"
    outside = (folder / "assets/vocab.txt").rename(tmp_path / "vocab.txt")
    saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    name = {"relative": "../../../vocab.txt", "absolute": str(outside), "link": "vocab.txt"}[how]
    (packed,) = saved.meta_graphs[0].collection_def["saved_model_assets"].any_list.value
    asset = AssetFileDef.FromString(packed.value)
    asset.filename = name
    packed.Pack(asset)
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    if how == "link":
        (folder / "assets/vocab.txt").symlink_to(outside)
    with pytest.raises(LoadError, match="outside the model's folder"):
        inscope.load_v1(folder)


def test_a_frozen_graph_finds_its_vocabulary_beside_it(tmp_path):
    with v1_graph() as graph:
        source = tf.lookup.TextFileInitializer("/author/words.txt", tf.string, -2, tf.int64, -1)
        words = v1.placeholder(tf.string, [None], name="words")
        tf.identity(v1.lookup.StaticHashTable(source, -1).lookup(words), name="ids")
    path = write_graph(tmp_path / "g.pb", graph)
    with pytest.raises(LoadError, match=r"Copy 'words\.txt' to"):
        inscope.load_v1(path, outputs="ids")
    (tmp_path / "words.txt").write_text("un\ndeux\n")
    signature = inscope.load_v1(path, outputs="ids").signatures["serving_default"]
    np.testing.assert_array_equal(signature(tf.constant(["deux", "dix"]))["ids"], [1, -1])
