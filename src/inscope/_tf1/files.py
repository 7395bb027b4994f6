"""Open a model's files, and parse its graph."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from inscope._compat import tf1 as compat
from inscope._tf1 import checkpoint_files
from inscope._tf1.archives import Unpacked, is_archive
from inscope._tf1.damage import blaming, one_line, refuse_lfs_pointer
from inscope._tf1.graph import listing
from inscope._tf1.locating import (
    HUB_MARKER,
    SAVED_MODEL_NAMES,
    AnyPath,
    Location,
    local_path,
    locate,
)
from inscope.errors import LoadError

Tags = str | Collection[str] | None


@dataclass
class ModelFile:
    location: Location
    kind: str  # "SavedModel", "Hub module", "MetaGraph" or "GraphDef"
    meta_graphs: list[Any]
    unpacked: Unpacked | None = None
    # Whether something outlives `open_model` that reads the files, and holds `unpacked`.
    is_in_use: bool = False

    @property
    def path(self) -> Path:
        return self.location.graph

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def checkpoint(self) -> Path | None:
        """The prefix of the files that hold the variables."""
        if self.kind == "GraphDef":
            return None
        if self.location.checkpoint:
            return self.location.checkpoint
        if self.kind == "MetaGraph":
            return self.path.with_name(re.sub(r"\.meta(\.\w+)?$", "", self.path.name))
        return self.folder / "variables" / "variables"

    @property
    def weights(self) -> list[Path]:
        return checkpoint_files.files_of(self.checkpoint) if self.checkpoint else []

    @property
    def notice(self) -> str | None:
        return self.location.notice and self.shown(self.location.notice)

    def shown(self, text: object) -> str:
        """`text`, with the archive's path in place of the temporary folder's."""
        return _shown(text, self.unpacked)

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


@contextlib.contextmanager
def open_model(path: AnyPath) -> Iterator[ModelFile]:
    """The model at `path`. An archive's files are removed afterwards, unless they are in use."""
    given, unpacked, is_in_use = local_path(path), None, False
    try:
        with blaming(given, "read"):
            if given.is_file() and is_archive(given):
                unpacked = Unpacked(given)
                unpacked.fill()
            file = _read(locate(unpacked.folder if unpacked else given), unpacked)
        yield file
        is_in_use = file.is_in_use
    except LoadError as error:
        error.args = (_shown(error, unpacked),)
        raise
    finally:
        if unpacked and not is_in_use:
            unpacked.remove()


def _shown(text: object, unpacked: Unpacked | None) -> str:
    return str(text).replace(str(unpacked.folder), str(unpacked.archive)) if unpacked else str(text)


def _read(location: Location, unpacked: Unpacked | None) -> ModelFile:
    path = location.graph
    if unpacked and not path.resolve().is_relative_to(unpacked.folder.resolve()):
        raise LoadError(f"{unpacked.archive} names a checkpoint that it does not hold: {path}.")
    message = parse(path)
    if isinstance(message, compat.GraphDef):
        return ModelFile(location, "GraphDef", [compat.MetaGraphDef(graph_def=message)], unpacked)
    if isinstance(message, compat.MetaGraphDef):
        file = ModelFile(location, "MetaGraph", [message], unpacked)
    else:
        kind = "Hub module" if (path.parent / HUB_MARKER).exists() else "SavedModel"
        file = ModelFile(location, kind, list(message.meta_graphs), unpacked)
    if path.is_symlink() and not file.weights and not location.checkpoint:
        # A link to the graph alone leaves the weights beside what it points to.
        linked = _read(Location(path.parent / path.readlink()), unpacked)
        return linked if linked.weights else file
    return file


def parse(file: Path) -> Any:
    """Names are only a hint: `write_graph` writes text by default, whatever the file is called."""
    refuse_lfs_pointer(file)
    data = file.read_bytes()
    kinds = [compat.GraphDef, compat.MetaGraphDef, compat.SavedModel]
    if file.name in SAVED_MODEL_NAMES or ".meta" in file.suffixes:
        kinds.insert(0, kinds.pop(2 if file.name in SAVED_MODEL_NAMES else 1))
    parsers = [_parse_binary, _parse_text]
    if file.suffix.endswith("txt"):
        parsers.reverse()
    problems = []
    for parser in parsers:
        for kind in kinds:
            try:
                message = parser(data, kind())
            except (DecodeError, text_format.ParseError, ValueError, RecursionError) as error:
                problems.append(one_line(error))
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
