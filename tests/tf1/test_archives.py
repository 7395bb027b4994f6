"""Models that are shipped as tar or zip files."""

import gc
import io
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

import inscope
from inscope import LoadError
from inscope._tf1 import archives
from tf1.support import Recorded, gain_of, save_gain, save_run

needs_safe_tar = pytest.mark.skipif(
    not hasattr(tarfile, "data_filter"), reason="this Python has no safe extraction of tar files"
)
GZTAR, TAR, XZTAR = (pytest.param(kind, marks=needs_safe_tar) for kind in ("gztar", "tar", "xztar"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: list(folder.glob("inscope-*"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_gain(tmp_path_factory.mktemp("top") / "my model", 4)


def pack(tmp_path, kind, folder):
    return tmp_path / shutil.make_archive(str(tmp_path / "packed"), kind, folder)


@pytest.mark.parametrize("kind", [GZTAR, TAR, "zip", XZTAR])
def test_an_archive_loads_whatever_it_is_called(tmp_path, model, scratch, kind):
    archive = pack(tmp_path, kind, model).rename(tmp_path / "1?tf-hub-format=compressed")
    assert gain_of(inscope.load_v1(archive)) == 4
    assert not scratch()


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_top_folder_and_the_litter_of_a_desktop(tmp_path, model, separator):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        for file in filter(lambda path: path.is_file(), model.rglob("*")):
            name = separator.join(file.relative_to(model.parent).parts)
            archive.writestr(name, file.read_bytes())
        for litter in ("__MACOSX/my model/._saved_model.pb", "._my model", ".DS_Store", "README"):
            archive.writestr(litter, b"\0\5\26\7")
    assert gain_of(inscope.load_v1(tmp_path / "m.zip")) == 4


@needs_safe_tar
def test_assets_last_as_long_as_the_model(tmp_path, scratch):
    recorded = Recorded("lookup_asset")
    model = inscope.load_v1(pack(tmp_path, "gztar", recorded.path))
    gc.collect()
    assert Path(model.asset_paths[0].asset_path.numpy().decode()).is_file()
    del model
    gc.collect()
    assert not scratch()


def test_the_commands_speak_of_the_archive(run, tmp_path, model, scratch):
    archive = pack(tmp_path, "zip", model.parent)
    assert f"{archive}/my model/saved_model.pb" in run("inspect", archive)[1]
    assert f"{archive}/my model" in run("inspect", archive, "--tags", "absent")[2]
    assert "matches the original" in run("upgrade", archive, tmp_path / "new")[1]
    assert not scratch()


@pytest.mark.parametrize("kind", [GZTAR, "zip"])
def test_a_download_that_broke_off(tmp_path, model, scratch, kind):
    archive = pack(tmp_path, kind, model)
    archive.write_bytes(archive.read_bytes()[:-6])
    with pytest.raises(LoadError, match="Cannot unpack"):
        inscope.load_v1(archive)
    assert not scratch()


@pytest.mark.parametrize("kind", [GZTAR, "zip"])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_MEMBERS"])
def test_the_limits(tmp_path, model, monkeypatch, kind, limit):
    monkeypatch.setattr(archives, limit, 2)
    with pytest.raises(LoadError, match="which is the limit"):
        inscope.load_v1(pack(tmp_path, kind, model))


@pytest.mark.parametrize("is_link", [False, True])
@needs_safe_tar
def test_a_member_cannot_leave_the_folder(tmp_path, is_link):
    member = tarfile.TarInfo("link" if is_link else "../../escaped")
    if is_link:
        member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "m.tar", "w") as archive:
        archive.addfile(member, io.BytesIO())
    with pytest.raises(LoadError, match="Cannot unpack"):
        inscope.load_v1(tmp_path / "m.tar")
    assert not (tmp_path / "escaped").exists()


@needs_safe_tar
def test_an_archive_cannot_name_weights_outside_it(tmp_path):
    (tmp_path / "pointer").mkdir()
    shutil.copy(save_run(tmp_path / "run", [3]) / "checkpoint", tmp_path / "pointer")
    with pytest.raises(LoadError, match="does not hold"):
        inscope.load_v1(pack(tmp_path, "tar", tmp_path / "pointer"), outputs="y")


def test_a_python_without_safe_extraction_unpacks_no_tar_file(tmp_path, model, monkeypatch):
    archive = pack(tmp_path, "tar", model)
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    with pytest.raises(LoadError, match="safely"):
        inscope.load_v1(archive)
