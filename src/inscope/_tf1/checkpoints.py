"""Find where each variable's value is in a checkpoint, and check that its files are whole."""

from __future__ import annotations

import contextlib
import glob
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from inscope._tf1 import ops
from inscope._tf1.files import refuse_lfs_pointer
from inscope._tf1.graph import Node, listing, prune
from inscope._tf1.metagraph import MetaGraph
from inscope.errors import LoadError

ASSIGNS = ("Assign", "AssignVariableOp")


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
    stored = dict(tf.train.list_variables(prefix))
    values = {}
    for node in meta.variables:
        key, part = _key_and_slice(node, meta.variable_defs.get(node.name))
        if key in stored:
            dtype = tf.as_dtype(ops.attr(node, "dtype").type)
            (values[node.name],) = tf.raw_ops.RestoreV2(
                prefix=prefix, tensor_names=[key], shape_and_slices=[part], dtypes=[dtype]
            )
    return values


def _key_and_slice(node: Node, variable_def: Any) -> tuple[str, str]:
    if variable_def is None or not variable_def.HasField("save_slice_info_def"):
        return node.name, ""
    part = variable_def.save_slice_info_def
    extents = ":".join(f"{o},{n}" for o, n in zip(part.var_offset, part.var_shape, strict=True))
    return part.full_name, " ".join([*map(str, part.full_shape), extents])


@contextlib.contextmanager
def opened(prefix: Path) -> Iterator[str]:
    """Check the checkpoint's files, and give a prefix under which TensorFlow can read them."""
    files = _files(prefix)
    for file in files:
        refuse_lfs_pointer(file)
    if glob.escape(str(prefix)) == str(prefix):
        yield str(prefix)
        return
    # TensorFlow reads a prefix both as a pattern and as a name, so no escaping suits it.
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            Path(folder, "checkpoint" + file.name.removeprefix(prefix.name)).symlink_to(file)
        yield str(Path(folder, "checkpoint"))


def _files(prefix: Path) -> list[Path]:
    index = Path(f"{prefix}.index")
    if not index.is_file():
        if prefix.is_file() and prefix.suffix != ".meta":
            return [prefix]  # the single-file format of early versions
        raise LoadError(f"The model's variables are missing: there is no {index}.")
    pattern = re.compile(re.escape(prefix.name) + r"\.data-\d{5}-of-(\d{5})")
    counts = [int(m[1]) for file in prefix.parent.iterdir() if (m := pattern.fullmatch(file.name))]
    count = max(counts, default=1)
    shards = [Path(f"{prefix}.data-{shard:05}-of-{count:05}") for shard in range(count)]
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        raise LoadError(f"Variable shards are missing from {prefix.parent}: {listing(missing)}.")
    return [index, *shards]
