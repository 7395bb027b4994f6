"""What loading a model may do: compute, fill variables and tables, and read the model's files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from inscope._tf1 import ops
from inscope._tf1.damage import refuse_lfs_pointer
from inscope._tf1.files import ModelFile
from inscope._tf1.graph import Graph, Node
from inscope._tf1.harmless_ops import HARMLESS_OPS
from inscope.errors import LoadError

# The position of the file name among each op's inputs.
READS_FILE = {
    "InitializeTableFromTextFileV2": 1,
    "ReadFile": 0,
    "Restore": 0,
    "RestoreSlice": 0,
    "RestoreV2": 0,
}


def reaches_outside(node: Node) -> bool:
    """Whether this op may read or change something beyond the model. One not on the list may."""
    return node.op not in HARMLESS_OPS


def trespass(graph: Graph, given: Collection[str]) -> str | None:
    """What in `graph` must not be run unasked. Only the nodes in `given` may name a file."""
    return next(filter(None, (trespass_of(graph, node, given) for node in graph.values())), None)


def trespass_of(graph: Graph, node: Node, given: Collection[str]) -> str | None:
    if name := file_name_node(graph, node):
        return None if name.name in given else f"{node} on a file that is not one of the model's"
    if reaches_outside(node):
        return f"{node}, which is not known to stay inside the model"
    return None


def file_name_node(graph: Graph, node: Node) -> Node | None:
    if node.op not in READS_FILE:
        return None
    return graph[ops.origin(graph, node.inputs[READS_FILE[node.op]]).node]


def declared_asset(file: ModelFile, name: str) -> Path:
    path = file.folder / "assets" / name
    if not _is_inside(file, path):
        raise LoadError(f"The asset {name!r} lies outside the model's folder, {file.folder}.")
    if not path.is_file():
        raise LoadError(f"The asset {name!r} is missing from {file.folder / 'assets'}.")
    refuse_lfs_pointer(path)
    return path


def undeclared_asset(file: ModelFile, recorded: str) -> Path:
    """A graph that was not exported with its assets names them as on its author's machine."""
    name = re.split(r"[\\/]", recorded)[-1]
    for path in (file.folder / recorded, file.folder / name, file.folder / "assets" / name):
        if _is_inside(file, path) and path.is_file():
            refuse_lfs_pointer(path)
            return path
    raise LoadError(
        f"The model reads {recorded!r}, and only files in its own folder are read. "
        f"Copy {name!r} to {file.folder}."
    )


def _is_inside(file: ModelFile, path: Path) -> bool:
    # A download cache links every file of a model, the graph too, into one store.
    roots = (os.path.realpath(file.folder), os.path.dirname(os.path.realpath(file.path)))
    return any(Path(os.path.realpath(path)).is_relative_to(root) for root in roots)
