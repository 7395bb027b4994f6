"""`inscope upgrade`: write a TensorFlow 1 model as a standard TensorFlow 2 SavedModel."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import checkpoints, emit, samples
from inscope._tf1.comparison import compare
from inscope._tf1.damage import blaming
from inscope._tf1.destination import Destination
from inscope._tf1.endpoints import Interface, Names
from inscope._tf1.files import Tags, open_model
from inscope._tf1.locating import AnyPath
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.model import Model, restored_state, wanted_interfaces
from inscope._tf1.signatures import saved_keys, trace_signature
from inscope._tf1.state import State

_NODES_PER_REPORT = 5_000
_LARGE_BYTES = 20_000_000
_NEEDS_A_GRAPH = (
    "some gradients are refused (`inscope inspect` says which), "
    "so train the rest with the tape inside tf.function"
)


def upgrade(
    path: AnyPath,
    destination: AnyPath,
    *,
    tags: Tags = None,
    inputs: Names = None,
    outputs: Names = None,
    sample: AnyPath | None = None,
    force: bool = False,
    progress: Callable[[str], None],
) -> list[str]:
    """Returns a report: which files were taken, and how each signature compared."""
    with open_model(path) as file, blaming(file.path, "upgrade"):
        target = Destination(destination, file, force)
        target.check()
        meta = MetaGraph(file, file.select(tags))
        say = progress if _is_large(meta) else lambda message: None
        interfaces = {key: get() for key, get in wanted_interfaces(meta, inputs, outputs).items()}
        given = {} if sample is None else samples.read(sample, interfaces)
        say(f"restoring {len(meta.variables):,} variables")
        state = restored_state(meta, {})
        model = _convert(state, interfaces, say)
        report = [file.notice] if file.notice else []
        report += [f"weights: {file.shown(file.checkpoint)}"] if file.weights else []
        with blaming(target.folder, "write"), target.draft(state.asset_files) as draft:
            say("writing")
            tf.saved_model.save(model, str(draft), dict(model.signatures))
            if inputs is None and outputs is None:
                _keep_method_names(draft, meta)
            for key, interface in interfaces.items():
                say(f"comparing {key} with the original")
                report.append(
                    f"{key}: {_verdict(draft, state, key, interface, given.get(key, {}))}"
                )
                if model.signatures[key].route:
                    report.append(f"{key}: {_NEEDS_A_GRAPH}")
    if not checkpoints.is_literal(target.folder):
        report.append(f"TensorFlow takes {target.folder} for a pattern: move it before loading it")
    return report


def _convert(
    state: State, interfaces: Mapping[str, Interface], say: Callable[[str], None]
) -> Model:
    signatures = {}
    for key, interface in interfaces.items():
        say(f"converting {key}, from a graph of {len(state.meta.graph):,} nodes")
        with _counting_nodes(say):
            signatures[key] = trace_signature(state, interface)
    return Model(state, signatures)


def _keep_method_names(folder: Path, meta: MetaGraph) -> None:
    """TensorFlow 2 saves every signature as "predict", and Serving's Classify and Regress check."""
    file = folder / "saved_model.pb"
    saved = compat.SavedModel.FromString(file.read_bytes())
    for key, old in meta.signatures.items():
        new = saved.meta_graphs[0].signature_def[key]
        new.method_name = old.method_name or new.method_name
    file.write_bytes(saved.SerializeToString(deterministic=True))
    compat.write_fingerprint(str(folder))


def _verdict(
    draft: Path, state: State, key: str, interface: Interface, given: samples.Sample
) -> str:
    # Loaded afresh each time, because a signature may change the variables.
    with _literal_path(draft) as path:
        reloaded = tf.saved_model.load(str(path))
        verdict = compare(state, interface, reloaded.signatures[key], given)
    for old, new in saved_keys(list(interface.input_specs)).items():
        verdict += f"; the input {old!r} is saved as {new!r}" if old != new else ""
    return verdict


@contextlib.contextmanager
def _literal_path(folder: Path) -> Iterator[Path]:
    if checkpoints.is_literal(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model").symlink_to(folder, target_is_directory=True)
        yield Path(scratch, "model")


def _is_large(meta: MetaGraph) -> bool:
    size = sum(file.stat().st_size for file in (meta.file.path, *meta.file.weights))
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
