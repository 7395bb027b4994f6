"""`inscope upgrade`: write a TensorFlow 1 model as a standard TensorFlow 2 SavedModel."""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import tensorflow as tf

from inscope._tf1 import emit
from inscope._tf1.comparison import compare
from inscope._tf1.damage import blaming
from inscope._tf1.endpoints import Names
from inscope._tf1.files import AnyPath, ModelFile, Tags, read_model
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.model import Model, restored_state, wanted_interfaces
from inscope._tf1.signatures import saved_keys, trace_signature
from inscope.errors import LoadError

_NODES_PER_REPORT = 5_000
_LARGE_BYTES = 20_000_000


def upgrade(
    path: AnyPath,
    destination: AnyPath,
    *,
    tags: Tags = None,
    inputs: Names = None,
    outputs: Names = None,
    force: bool = False,
    progress: Callable[[str], None],
) -> dict[str, str]:
    """Returns, for each signature, how it compared with the original."""
    file = read_model(path)
    target = Path(os.path.realpath(os.path.expanduser(os.fsdecode(destination))))
    with blaming(file.path, "upgrade"):
        _check_target(file, target, force)
        meta = MetaGraph(file, file.select(tags))
        say = progress if _is_large(meta) else lambda message: None
        interfaces = {key: get() for key, get in wanted_interfaces(meta, inputs, outputs).items()}
        say(f"restoring {len(meta.variables):,} variables")
        state = restored_state(meta, {})
        signatures = {}
        for key, interface in interfaces.items():
            say(f"converting {key}, from a graph of {len(meta.graph):,} nodes")
            with _counting_nodes(say):
                signatures[key] = trace_signature(state, interface, for_export=True)
    with blaming(target, "write"), _replacing(target) as draft:
        say("writing")
        tf.saved_model.save(Model(state, signatures), str(draft), signatures)
        verdicts = {}
        for key, interface in interfaces.items():
            say(f"comparing {key} with the original")
            # Loaded afresh each time, because a signature may change the variables.
            reloaded = tf.saved_model.load(str(draft))
            verdicts[key] = compare(state, interface, reloaded.signatures[key])
            for old, new in saved_keys(list(interface.input_specs)).items():
                verdicts[key] += f"; the input {old!r} is saved as {new!r}" if old != new else ""
    return verdicts


def _check_target(file: ModelFile, target: Path, force: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    own = [file.path, file.folder / "variables", file.folder / "assets"]
    if any(path.resolve().is_relative_to(target) for path in own):
        raise LoadError(
            f"Replacing {target} would destroy the original model. Choose another path."
        )
    if not force:
        raise LoadError(f"{target} exists. Pass --force to replace it.")
    if any(folder.resolve().is_relative_to(target) for folder in (Path.cwd(), Path.home())):
        raise LoadError(f"{target} holds the current or home folder, so it is not replaced.")


def _is_large(meta: MetaGraph) -> bool:
    files, prefix = [meta.file.path], meta.file.checkpoint
    if prefix is not None and prefix.parent.is_dir():
        files += [file for file in prefix.parent.iterdir() if file.name.startswith(prefix.name)]
    size = sum(file.stat().st_size for file in files)
    return len(meta.graph) >= _NODES_PER_REPORT or size >= _LARGE_BYTES


@contextlib.contextmanager
def _counting_nodes(say: Callable[[str], None]) -> Iterator[None]:
    counter = itertools.count(1)

    def count() -> None:
        if (done := next(counter)) % _NODES_PER_REPORT == 0:
            say(f"  {done:,} nodes done")

    token = emit.on_node.set(count)
    try:
        yield
    finally:
        emit.on_node.reset(token)


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` only if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".upgrade-") as scratch:
        draft, old = Path(scratch, "new"), Path(scratch, "old")
        yield draft
        try:
            if target.exists():
                target.rename(old)
            draft.rename(target)
        except BaseException:
            if old.exists() and not target.exists():
                old.rename(target)
            raise
