"""What `inscope upgrade` may write to, and what it must leave alone."""

import errno
import shutil
from pathlib import Path

import pytest
import tensorflow as tf

from tf1.support import Recorded, gain_of, save_gain, save_run, snapshot


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    save_run(root / "run", [2])
    for name in ("old", "earlier", "annotated", "served/1", "served/2"):
        save_gain(root / name, 3 if name == "old" else 1)
    for name in ("annotated/notes.txt", "papers/thesis.tex"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("precious")
    (root / "frozen").mkdir()
    shutil.copy(Recorded("frozen").path, root / "frozen/saved_model.pb")
    (root / "borrower").mkdir()
    shutil.copy(root / "old/saved_model.pb", root / "borrower")
    (root / "borrower/variables").symlink_to("../earlier/variables")
    for name in ("papers", "old", "earlier"):
        (root / f"to_{name}").symlink_to(name)
    return root


@pytest.fixture
def root(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "root", symlinks=True))
    return tmp_path / "root"


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("run/model.ckpt-2", "run/model.ckpt-2.index", "destroy the original"),
        ("run/model.ckpt-2", "run/model.ckpt-2.data-00000-of-00001", "destroy the original"),
        ("run/model.ckpt-2", "run/model.ckpt-2", "destroy the original"),
        ("run", "run/checkpoint", "is not a folder"),
        ("old", "old/variables/variables.index", "destroy the original"),
        ("old", "old/variables/new", "destroy the original"),
        ("old", "to_old/", "destroy the original"),
        ("old", ".", "destroy the original"),
        ("borrower", "earlier", "destroy the original"),
        ("served", "served/1", "destroy the original"),
        ("old", "papers", "'thesis.tex'"),
        ("old", "to_papers", "'thesis.tex'"),
        ("old", "papers/thesis.tex", "is not a folder"),
        ("old", "papers/thesis.tex/new", "is not a folder"),
        ("old", "annotated", "'notes.txt'"),
        ("old", "frozen", "nothing but a SavedModel"),
        ("old", "gs://bucket/new", "not a local path"),
    ],
)
def test_force_changes_nothing_else(run, root, source, target, message):
    before = snapshot(root)
    status, _, err = run("upgrade", source, target, "--force", "--output=y")
    assert (status, message in err) == (1, True), err
    assert snapshot(root) == before


def test_a_saved_model_is_replaced_only_with_force(run, root):
    (root / "earlier/assets").mkdir()
    (root / "earlier/assets/stale.txt").touch()
    assert "Pass --force" in run("upgrade", "old", "to_earlier")[2]
    assert run("upgrade", "old", "to_earlier", "--force")[0] == 0
    assert gain_of(tf.saved_model.load("earlier")) == 3
    assert (root / "to_earlier").is_symlink() and not (root / "earlier/assets/stale.txt").exists()


def test_a_mount_point_is_filled_where_it_is(run, root, monkeypatch):
    volume, rename = root / "volume", Path.rename
    (volume / "lost+found").mkdir(parents=True)

    def rename_within(start, end):
        if volume not in start.parents or volume not in end.parents:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(start, end)

    monkeypatch.setattr(Path, "rename", rename_within)
    assert [run("upgrade", "old", volume, *force)[0] for force in ([], ["--force"])] == [0, 0]
    assert gain_of(tf.saved_model.load(volume)) == 3
    assert (volume / "lost+found").is_dir() and not list(volume.glob(".*"))


def test_an_interrupted_replacement_is_undone(run, root, monkeypatch):
    before, rename = snapshot(root), Path.rename

    def interrupted(start, end):
        if start.match("new/saved_model.pb"):
            raise KeyboardInterrupt
        return rename(start, end)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("upgrade", "old", "earlier", "--force")
    assert snapshot(root) == before


def test_a_path_with_a_tilde_spaces_and_pattern_characters(run, root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    (root / "new [v2]").mkdir()
    out = run("upgrade", "~/old/", "~/new [v2]/")[1]
    assert "matches the original" in out and "move it before loading" in out
    assert gain_of(tf.saved_model.load((root / "new [v2]").rename("plain"))) == 3
