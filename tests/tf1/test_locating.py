"""Which graph and which weights a path stands for."""

import shutil

import pytest
import tensorflow as tf

import inscope
from inscope import LoadError
from tf1.support import gain_of, save_gain, save_run, v1, v1_graph


def gain_at(path):
    return gain_of(inscope.load_v1(path, outputs="y"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_run(tmp_path_factory.mktemp("run"), [2, 9, 1000], graphs=[2])


@pytest.fixture
def folder(original, tmp_path):
    """A copy, whose state file still names the original by its absolute path."""
    return shutil.copytree(original, tmp_path / "my run [é]*")


@pytest.mark.parametrize(
    ("ending", "gain"),
    [
        ("", 1000),
        ("checkpoint", 1000),
        ("model.ckpt-1000", 1000),
        ("model.ckpt-9.index", 9),
        ("model.ckpt-9.data-00000-of-00001", 9),
        ("model.ckpt-2.meta", 2),
    ],
)
def test_a_run_that_wrote_its_graph_once(folder, ending, gain):
    assert gain_at(f"{folder}/{ending}") == gain


def test_upgrade_takes_the_latest_weights_and_says_which(run, folder, tmp_path):
    out = run("upgrade", folder, tmp_path / "new", "--output", "y")[1]
    assert f"weights: {folder / 'model.ckpt-1000'}" in out
    assert gain_of(tf.saved_model.load(tmp_path / "new")) == 1000


def test_a_checkpoint_takes_the_last_graph_that_was_written_before_it(run, tmp_path):
    save_run(tmp_path, [2, 10, 11, 30], graphs=[2, 10, 30])
    assert "model.ckpt-10.meta" in run("inspect", tmp_path / "model.ckpt-11")[1]


def test_a_graph_under_another_name_is_taken_if_it_is_the_only_one(folder):
    (folder / "model.ckpt-2.meta").rename(folder / "network.meta")
    with pytest.warns(UserWarning, match="from network.meta"):
        assert gain_at(folder) == 1000
    shutil.copy(folder / "network.meta", folder / "critic.meta")
    with pytest.raises(LoadError, match=r"holds no graph.*'critic.meta', 'network.meta'"):
        gain_at(folder)


@pytest.mark.parametrize(
    "state",
    [
        'model_checkpoint_path: "model.ckpt-9"',
        'model_checkpoint_path: "./old/place/model.ckpt-9"\n',
        '\ufeffmodel_checkpoint_path: "C:\\\\Users\\\\Zoë\\\\run\\\\model.ckpt-9"\r\n',
        'model_checkpoint_path: "gs://bucket/run/model.ckpt-9"',
        'model_checkpoint_path: "/gone/r\\303\\251/model.ckpt-9"',
    ],
)
def test_the_state_file_of_a_folder_that_was_moved(folder, state):
    (folder / "checkpoint").write_bytes(state.encode())
    assert gain_at(folder) == 9


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ('model_checkpoint_path: "model.ckpt-2000"', "model.ckpt-2000, is missing"),
        ('model_checkpoint_path: "model.ck', "is damaged"),
        ("", "says which is the latest"),
    ],
)
def test_the_latest_is_never_guessed(folder, state, message):
    (folder / "checkpoint").write_text(state)
    with pytest.raises(LoadError, match=f"{message}.*'model.ckpt-1000'"):
        gain_at(folder)


def test_what_an_interrupted_save_leaves_is_ignored(folder):
    (folder / "model.ckpt-2000_temp").mkdir()
    for name in ("-2000.data-00000-of-00001", "-1000.data-00000-of-00002", "-1000.meta.tmp1f"):
        (folder / f"model.ckpt{name}").write_bytes(b"part")
    (folder / "._model.ckpt-1000.meta").write_bytes(b"\0\5\26\7")
    assert gain_at(folder) == 1000


def test_home_relative_and_linked_paths(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(folder)
    (tmp_path / "linked").symlink_to(folder)
    (tmp_path / "best.meta").symlink_to("linked/model.ckpt-2.meta")
    assert [gain_at(path) for path in ("~/linked/", ".", "../best.meta")] == [1000, 1000, 2]


@pytest.mark.parametrize("ending", ["", "export", "export-?????-of-00002", "export-00001-of-00002"])
def test_a_session_bundle(tmp_path, ending):
    (tmp_path / "a").mkdir()
    config = v1.ConfigProto(device_count={"CPU": 2})
    with v1_graph(), v1.Session(config=config) as session:
        factors = []
        for device, value in enumerate([2.0, 3.0]):
            with tf.device(f"/cpu:{device}"):
                factors.append(v1.Variable(value, use_resource=False))
        tf.multiply(v1.placeholder(tf.float32, [], name="x"), factors[0] * factors[1], name="y")
        v1.add_to_collection("serving_init_op", factors[0].assign_add(5.0).op)
        session.run(v1.global_variables_initializer())
        v1.train.Saver(write_version=1, sharded=True).save(session, str(tmp_path / "a/export"))
    folder = (tmp_path / "a").rename(tmp_path / "bundle [1]")
    assert gain_at(folder / ending) == 21
    (folder / "export-00000-of-00002").unlink()
    with pytest.raises(LoadError, match=r"shards are missing.*export-00000-of-00002"):
        gain_at(folder / ending)


@pytest.mark.parametrize("sharded", [False, True])
def test_a_run_in_the_first_format(run, tmp_path, sharded):
    folder = save_run(tmp_path / "run", [2, 7], graphs=[2], write_version=1, sharded=sharded)
    assert [gain_at(folder), gain_at(folder / "model.ckpt-7")] == [7, 7]
    assert "differentiable: yes" in run("inspect", folder)[1]
    assert "matches the original" in run("upgrade", folder, tmp_path / "new", "--output=y")[1]


def test_a_serving_folder_gives_its_highest_version(run, tmp_path):
    for version in ("9", "10", "temp-11"):
        save_gain(tmp_path / version, version.removeprefix("temp-"))
    with pytest.warns(UserWarning, match="version 10, the highest"):
        assert gain_at(tmp_path) == 10
    assert "version 10" in run("inspect", tmp_path)[1]
    (tmp_path / "12/variables").mkdir(parents=True)
    with pytest.raises(LoadError, match=r"12, holds no model. Name another: '9', '10'"):
        gain_at(tmp_path)
