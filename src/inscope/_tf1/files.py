"""Find a model's files from whichever of its paths the user gave, and parse them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from inscope._compat import tf1 as compat
from inscope._tf1.damage import blaming, one_line
from inscope._tf1.graph import listing
from inscope.errors import LoadError

AnyPath = str | bytes | os.PathLike[str]
Tags = str | Collection[str] | None

_SAVED_MODEL_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_CHECKPOINT_SUFFIX = re.compile(r"\.(index|data-\d+-of-\d+)$")
_URL = re.compile(r"[a-z][a-z0-9+]+://")
_LFS_POINTER = b"version https://git-lfs"
_ARCHIVE_STARTS = (b"\x1f\x8b", b"PK\x03\x04")


@dataclass
class ModelFile:
    path: Path
    kind: str  # "SavedModel", "Hub module", "MetaGraph" or "GraphDef"
    meta_graphs: list[Any]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def checkpoint(self) -> Path | None:
        """The prefix of the files that hold the variables."""
        if self.kind == "MetaGraph":
            return self.path.with_name(re.sub(r"\.meta(\.\w+)?$", "", self.path.name))
        return None if self.kind == "GraphDef" else self.folder / "variables" / "variables"

    @property
    def tag_sets(self) -> list[list[str]]:
        return [sorted(meta_graph.meta_info_def.tags) for meta_graph in self.meta_graphs]

    def select(self, tags: Tags) -> Any:
        if tags is None and len(self.meta_graphs) == 1:
            return self.meta_graphs[0]
        if tags is None and self.kind == "Hub module":
            tags = ()  # a module's graph for inference has no tags
        choices = listing(self.tag_sets)
        if tags is None:
            raise LoadError(f"{self.path} holds several graphs. Choose by tags: {choices}.")
        wanted = re.findall(r"[^,\s]+", tags) if isinstance(tags, str) else list(tags)
        for meta_graph, offered in zip(self.meta_graphs, self.tag_sets, strict=True):
            if set(offered) == set(wanted):
                return meta_graph
        raise LoadError(f"{self.path} has no graph tagged {wanted}. Its tags are: {choices}.")


def read_model(path: AnyPath) -> ModelFile:
    if _URL.match(os.fsdecode(path)):
        raise LoadError(f"{os.fsdecode(path)} is not a local path. Download the model first.")
    given = Path(os.path.expanduser(os.fsdecode(path))).absolute()
    with blaming(given, "read"):
        file = _locate(given)
        refuse_lfs_pointer(file)
        message = _parse(file, file.read_bytes())
    if isinstance(message, compat.GraphDef):
        return ModelFile(file, "GraphDef", [compat.MetaGraphDef(graph_def=message)])
    if isinstance(message, compat.MetaGraphDef):
        return ModelFile(file, "MetaGraph", [message])
    kind = "Hub module" if (file.parent / "tfhub_module.pb").exists() else "SavedModel"
    return ModelFile(file, kind, list(message.meta_graphs))


def refuse_lfs_pointer(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise LoadError(f"{file} is a Git LFS pointer, not the data. Run `git lfs pull`.")


def _locate(path: Path) -> Path:
    if path.is_dir():
        return _locate_in(path)
    if path.is_file() and path.name in ("checkpoint", "tfhub_module.pb"):
        return _locate_in(path.parent)
    meta = Path(_CHECKPOINT_SUFFIX.sub("", str(path)) + ".meta")
    if meta.is_file():
        return meta
    if path.is_file() and not _CHECKPOINT_SUFFIX.search(path.name):
        return path
    if path.is_file() or Path(f"{path}.index").is_file():
        if path.parent.name == "variables" and (saved := _saved_model_in(path.parent.parent)):
            return saved
        raise LoadError(f"The checkpoint {path} holds no graph, and {meta.name} is missing.")
    nearby = f" {path.parent} holds: {_contents(path.parent)}." if path.parent.is_dir() else ""
    raise LoadError(f"{path} does not exist.{nearby}")


def _saved_model_in(folder: Path) -> Path | None:
    return next((folder / name for name in _SAVED_MODEL_NAMES if (folder / name).is_file()), None)


def _locate_in(folder: Path) -> Path:
    if saved := _saved_model_in(folder):
        return saved
    if (folder / "checkpoint").is_file() and (state := tf.train.get_checkpoint_state(str(folder))):
        # The recorded path is often one on the machine that trained the model.
        latest = folder / (re.split(r"[\\/]", state.model_checkpoint_path)[-1] + ".meta")
        if latest.is_file():
            return latest
    for pattern in ("*.meta", "*.pb", "*.pbtxt"):
        found = [file for file in folder.glob(pattern) if not file.name.startswith(".")]
        if len(found) == 1:
            return found[0]
        if found:
            raise LoadError(f"{folder} holds several models. Name one of: {_contents(folder)}.")
    raise LoadError(
        f"{folder} has no saved_model.pb, .meta file or GraphDef. It holds: {_contents(folder)}."
    )


def _contents(folder: Path) -> str:
    return listing(sorted(entry.name for entry in folder.iterdir()))


def _parse(file: Path, data: bytes) -> Any:
    """Names are only a hint: `write_graph` writes text by default, whatever the file is called."""
    if data.startswith(_ARCHIVE_STARTS):
        raise LoadError(f"{file} is an archive. Unpack it, and name the model inside.")
    kinds = [compat.GraphDef, compat.MetaGraphDef, compat.SavedModel]
    if file.name in _SAVED_MODEL_NAMES or ".meta" in file.suffixes:
        kinds.insert(0, kinds.pop(2 if file.name in _SAVED_MODEL_NAMES else 1))
    parsers = [_parse_binary, _parse_text]
    if file.suffix.endswith("txt"):
        parsers.reverse()
    problems = []
    for parser in parsers:
        for kind in kinds:
            try:
                message = parser(data, kind())
            except (DecodeError, text_format.ParseError, ValueError, RecursionError) as error:
                problems.append(one_line(error, 200))
                continue
            if _has_nodes(message):
                return message
            problems.append("it holds no graph")
    raise LoadError(f"{file} is truncated, damaged or not a TensorFlow model: {problems[0]}")


def _parse_binary(data: bytes, message: Any) -> Any:
    message.ParseFromString(data)
    return message


def _parse_text(data: bytes, message: Any) -> Any:
    return text_format.Parse(data.decode("utf-8-sig"), message)


def _has_nodes(message: Any) -> bool:
    if isinstance(message, compat.SavedModel):
        return bool(message.meta_graphs) and all(map(_has_nodes, message.meta_graphs))
    graph_def = message.graph_def if isinstance(message, compat.MetaGraphDef) else message
    return any(node.name and node.op for node in graph_def.node)
