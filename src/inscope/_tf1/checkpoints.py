"""Find where each variable's value is in a checkpoint."""

from __future__ import annotations

import contextlib
import glob
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from inscope._tf1 import checkpoint_files, ops
from inscope._tf1.graph import Graph, Node, Ref, prune
from inscope._tf1.metagraph import MetaGraph
from inscope.errors import LoadError

ASSIGNS = ("Assign", "AssignVariableOp")
RESTORES = ("Restore", "RestoreSlice", "RestoreV2")


def restoring_nodes(meta: MetaGraph) -> list[Node]:
    """The nodes of the graph's own restore op that put a value in a variable or a table."""
    if not meta.proto.saver_def.restore_op_name:
        return []
    restore = prune(meta.graph, [meta.proto.saver_def.restore_op_name.removesuffix(":0")])
    return [node for node in restore.values() if node.op in (*ASSIGNS, "LookupTableImportV2")]


def is_needed(meta: MetaGraph) -> bool:
    local = meta.variables_in("local_variables")
    return any(node.name not in local for node in meta.variables) or bool(restoring_nodes(meta))


def read_by_name(meta: MetaGraph, prefix: str) -> dict[str, Any]:
    """For a graph without a Saver, such as a Hub module's."""
    values = {}
    for name, (key, part) in _stored_under(meta, dict(tf.train.list_variables(prefix))).items():
        dtype = tf.as_dtype(ops.attr(meta.graph[name], "dtype").type)
        (values[name],) = tf.raw_ops.RestoreV2(
            prefix=prefix, tensor_names=[key], shape_and_slices=[part], dtypes=[dtype]
        )
    return values


def _key_and_slice(node: Node, variable_def: Any) -> tuple[str, str]:
    if variable_def is None or not variable_def.HasField("save_slice_info_def"):
        return node.name, ""
    part = variable_def.save_slice_info_def
    extents = ":".join(f"{o},{n}" for o, n in zip(part.var_offset, part.var_shape, strict=True))
    return part.full_name, " ".join([*map(str, part.full_shape), extents])


def stored_shapes(meta: MetaGraph, prefix: str) -> dict[str, list[int]]:
    """The shape of each restored variable that is not a slice, found without running an op.

    A value that is missing or damaged is an error, as it would be for the restore op.
    """
    reader = tf.train.load_checkpoint(prefix)
    stored, shapes = reader.get_variable_to_shape_map(), {}
    for name, (key, part) in _stored_under(meta, stored).items():
        if key not in stored:
            raise LoadError(f"The checkpoint has no value for the variable {key!r}.")
        if Path(f"{prefix}.index").is_file():  # the first format has nothing outside its table
            reader.get_tensor(key)
        if not part:
            shapes[name] = stored[key]
    return shapes


def _stored_under(meta: MetaGraph, stored: Collection[str]) -> dict[str, tuple[str, str]]:
    """The key and the slice of each variable that is restored, by its node's name."""
    if nodes := restoring_nodes(meta):
        assigns = [node.inputs for node in nodes if node.op in ASSIGNS]
        return {
            ops.origin(meta.graph, variable).node: place
            for variable, value in assigns
            if (place := _restored_key_and_slice(meta.graph, value))
        }
    places = {n.name: _key_and_slice(n, meta.variable_defs.get(n.name)) for n in meta.variables}
    return {name: place for name, place in places.items() if place[0] in stored}


def _restored_key_and_slice(graph: Graph, value: Ref) -> tuple[str, str] | None:
    source = ops.origin(graph, value)
    node = graph[source.node]
    arguments = [ops.constant(graph, ref) for ref in node.inputs[1:3]]
    if node.op not in RESTORES or any(argument is None for argument in arguments):
        return None
    key, *part = (argument.flat[source.port].decode() for argument in arguments)
    return key, "".join(part)


@contextlib.contextmanager
def opened(prefix: Path) -> Iterator[str]:
    """Check the checkpoint's files, and give a name under which TensorFlow can read them."""
    name = checkpoint_files.readable_name(prefix)
    if is_literal(prefix):
        yield str(prefix.with_name(name))
        return
    with tempfile.TemporaryDirectory() as folder:
        for file in checkpoint_files.files_of(prefix):
            Path(folder, "weights" + file.name.removeprefix(prefix.name)).symlink_to(file)
        yield str(Path(folder, "weights" + name.removeprefix(prefix.name)))


def is_literal(path: Path) -> bool:
    """TensorFlow reads a prefix both as a pattern and as a name, so no escaping suits it."""
    return glob.escape(str(path)) == str(path) and "\\" not in path.as_posix()
