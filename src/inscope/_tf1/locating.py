"""Find a model's graph and its weights from whichever of its paths the user gave."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from inscope._tf1 import checkpoint_files
from inscope._tf1.checkpoint_files import entries
from inscope._tf1.graph import listing
from inscope.errors import LoadError

AnyPath = str | bytes | os.PathLike[str]

SAVED_MODEL_NAMES = ("saved_model.pb", "saved_model.pbtxt")
HUB_MARKER = "tfhub_module.pb"

_URL = re.compile(r"[a-z][a-z0-9+]+://")
_STEP = re.compile(r"-(\d+)$")


@dataclass(frozen=True)
class Location:
    graph: Path
    # The prefix of the weights, where the path chose them. Otherwise they are the graph's own.
    checkpoint: Path | None = None
    # Every numbered folder of a Serving model, of which the last holds `graph`.
    versions: tuple[Path, ...] = ()
    # A choice that was made for the user, who should be told.
    notice: str | None = None


def local_path(path: AnyPath) -> Path:
    text = os.fsdecode(path)
    if _URL.match(text):
        raise LoadError(f"{text} is not a local path, and only those are read or written.")
    return Path(os.path.expanduser(text)).absolute()


def locate(path: Path) -> Location:
    if path.is_file() and not checkpoint_files.is_part(path):
        if path.name in (checkpoint_files.STATE_FILE, HUB_MARKER):
            return _in_folder(path.parent)
        return Location(path)
    prefix = checkpoint_files.prefix_of(path)
    # A prefix may also be the name of a folder, in which case the folder is meant if it can be.
    if path.is_dir() and (_search(path) or not checkpoint_files.files_of(prefix)):
        return _in_folder(path)
    if checkpoint_files.files_of(prefix) or _meta_of(prefix).is_file():
        return _with_graph(prefix)
    if path.is_symlink():
        raise LoadError(f"{path} is a link to {path.readlink()}, which does not exist.")
    nearby = f" {path.parent} holds: {_contents(path.parent)}." if path.parent.is_dir() else ""
    raise LoadError(f"{path} does not exist.{nearby}")


def saved_model_in(folder: Path) -> Path | None:
    return next((folder / name for name in SAVED_MODEL_NAMES if (folder / name).is_file()), None)


def _in_folder(folder: Path) -> Location:
    if found := _search(folder):
        return found
    if latest := checkpoint_files.latest_in(folder):
        return _with_graph(latest)
    raise LoadError(
        f"{folder} has no saved_model.pb, .meta file or GraphDef. It holds: {_contents(folder)}."
    )


def _search(folder: Path) -> Location | None:
    if saved := saved_model_in(folder):
        return Location(saved)
    if _graph_files(folder, ".meta") and (latest := checkpoint_files.latest_in(folder)):
        return _with_graph(latest)
    return (
        _only_graph(folder, ".meta")
        or _only_graph(folder, ".pb")
        or _highest_version(folder)
        or _only_graph(folder, ".pbtxt")
        or _in_top_folder(folder)
    )


def _graph_files(folder: Path, suffix: str) -> list[Path]:
    return [file for file in entries(folder) if file.suffix == suffix and file.is_file()]


def _only_graph(folder: Path, suffix: str) -> Location | None:
    found = _graph_files(folder, suffix)
    if len(found) > 1:
        names = listing(file.name for file in found)
        raise LoadError(f"{folder} holds several models. Name one of: {names}.")
    return Location(found[0]) if found else None


def _highest_version(folder: Path) -> Location | None:
    """The version that TensorFlow Serving would serve. An older one never stands in for it."""
    numbered = (entry for entry in entries(folder) if entry.name.isdecimal() and entry.is_dir())
    versions = sorted(numbered, key=lambda version: int(version.name))
    if versions and (found := _search(versions[-1])):
        notice = f"Taking version {versions[-1].name}, the highest in {folder}."
        return replace(found, versions=tuple(versions), notice=notice)
    if whole := [version.name for version in versions[:-1] if _search(version)]:
        raise LoadError(
            f"The highest version, {versions[-1]}, holds no model. Name another: {listing(whole)}."
        )
    return None


def _in_top_folder(folder: Path) -> Location | None:
    """An archive often wraps the model in one folder. An export beside checkpoints is not that."""
    inner = [entry for entry in entries(folder) if entry.is_dir()]
    return (
        _search(inner[0]) if len(inner) == 1 and not checkpoint_files.prefixes_in(folder) else None
    )


def _meta_of(prefix: Path) -> Path:
    return Path(f"{prefix}.meta")


def _with_graph(prefix: Path) -> Location:
    """A checkpoint's own graph, or the one that its run wrote with another step."""
    if _meta_of(prefix).is_file():
        return Location(_meta_of(prefix), prefix)
    if prefix.parent.name == "variables" and (saved := saved_model_in(prefix.parent.parent)):
        return Location(saved, prefix)
    run, step = _run_and_step(prefix.name)
    metas = {meta: _run_and_step(meta.stem) for meta in _graph_files(prefix.parent, ".meta")}
    if steps := {at: meta for meta, (name, at) in metas.items() if name == run}:
        return Location(steps[max((at for at in steps if at <= step), default=min(steps))], prefix)
    if len(metas) == 1:
        (meta,) = metas
        return Location(meta, prefix, notice=f"Taking the graph of {prefix} from {meta.name}.")
    hint = f" Copy its graph to that name: {listing(meta.name for meta in metas)}." if metas else ""
    raise LoadError(
        f"The checkpoint {prefix} holds no graph, and {prefix.name}.meta is missing.{hint}"
    )


def _run_and_step(name: str) -> tuple[str, int]:
    step = _STEP.search(name)
    return (name[: step.start()], int(step[1])) if step else (name, -1)


def _contents(folder: Path) -> str:
    return listing(sorted(entry.name for entry in folder.iterdir()))
