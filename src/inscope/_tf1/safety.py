"""What loading a model may do: compute, fill variables and tables, and read the model's files."""

from __future__ import annotations

import os
import re
from pathlib import Path

from inscope._tf1 import ops
from inscope._tf1.files import ModelFile, refuse_lfs_pointer
from inscope._tf1.graph import Graph, Node
from inscope._tf1.handles import ARRAY_OPS, READS_VARIABLE
from inscope.errors import LoadError

# The position of the file name among each op's inputs.
READS_FILE = {
    "InitializeTableFromTextFileV2": 1,
    "ReadFile": 0,
    "Restore": 0,
    "RestoreSlice": 0,
    "RestoreV2": 0,
}
RANDOM = re.compile(r"Random|TruncatedNormal|Multinomial|CandidateSampler|SampleDistorted")

_HARMLESS = frozenset(
    {"Assert", "CheckNumerics", "Empty", "Print", *READS_FILE, *READS_VARIABLE, *ARRAY_OPS}
    | {"TensorArrayGradWithShape", *ops.VARIABLE_OPS, *ops.TABLE_OPS}
)
_CHANGES_MODEL = ("Assign", "LookupTable", "InitializeTable", "Resource")
# These touch files, or the network, without being marked as stateful in every version.
_UNMARKED = ("Debug", "ImmutableConst", "MatchingFiles", "WriteFile", "Save", "GenerateVocab")


def reaches_outside(node: Node) -> bool:
    """Whether this op may have an effect beyond the model's own state. Unknown effects count."""
    if node.op in _HARMLESS or node.op.startswith(_CHANGES_MODEL) or RANDOM.search(node.op):
        return False
    return ops.is_stateful(node) or node.op.startswith(_UNMARKED)


def check_runs_at_load(graph: Graph, given: set[str]) -> None:
    """`given` are the nodes whose values we supply, and so the only file names allowed."""
    for node in graph.values():
        if reaches_outside(node):
            raise LoadError(
                f"Loading would run {node}, which can act outside the model, so it is refused."
            )
        if (name := file_name_node(graph, node)) and name.name not in given:
            raise LoadError(f"Loading would run {node} on a file that is not one of the model's.")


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
