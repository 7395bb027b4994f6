"""Run an upgraded model beside the original, which TensorFlow's v1 runtime can still run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import checkpoints, ops, rank_guards, safety
from inscope._tf1.damage import one_line
from inscope._tf1.endpoints import Interface
from inscope._tf1.graph import Graph, Ref, prune
from inscope._tf1.harmless_ops import RANDOM_OPS
from inscope._tf1.lowering import flatten
from inscope._tf1.samples import NoSample, Sample, Sampler
from inscope._tf1.state import State
from inscope.errors import LoadError

TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 2e-2
# A made-up input may keep a loop from ever ending.
_PATIENCE_MS = 30_000
_REPEATS = 8


class _NotComparable(Exception):
    pass


def compare(state: State, interface: Interface, upgraded: Any, given: Sample) -> str:
    """Say how the two compare, or why they cannot. A difference is a LoadError.

    The inputs that are not `given` are made up.
    """
    try:
        inputs, expected = _run_original(state, interface, given)
    except NoSample as reason:
        if given:
            raise LoadError(f"The original cannot run on the sample: {reason}.") from None
        return f"not compared with the original: {reason}; give inputs with --sample"
    except _NotComparable as reason:
        return f"not compared with the original: {reason}"
    try:
        outputs = upgraded(**{name: tf.constant(value) for name, value in inputs.items()})
    except tf.errors.OpError as error:
        raise LoadError(
            f"The upgraded model fails where the original runs: {one_line(error)}"
        ) from error
    actual = tf.nest.flatten([outputs[name] for name in interface.outputs], expand_composites=True)
    names = [part for name, each in interface.outputs.items() for part in each.part_names(name)]
    worst = max(map(_difference, names, expected, (tensor.numpy() for tensor in actual)), default=0)
    source = "the given sample" if given else "sample inputs"
    return f"matches the original on {source} (largest relative difference {worst:.1e})"


def _run_original(state: State, interface: Interface, given: Sample) -> tuple[Sample, list[Any]]:
    graph = _vetted(state, [ref.node for ref in interface.fetches], interface.feeds)
    with _original(state, interface) as session:
        samples = Sampler(graph, session.graph, interface).samples(given)
        inputs = _first_accepted(session, interface, samples)
    # Started afresh, because the runs so far may have changed the variables.
    with _original(state, interface) as session:
        expected = _run(session, interface, inputs)
        # Dropout that is switched off leaves a random op, but the outputs repeat.
        for _ in range(_REPEATS if any(node.op in RANDOM_OPS for node in graph.values()) else 0):
            if not all(map(np.array_equal, expected, _run(session, interface, inputs))):
                raise _NotComparable("its outputs are random")
    return inputs, expected


def _vetted(
    state: State, roots: list[str], feeds: Sequence[Ref] = (), files: Sequence[Ref] = ()
) -> Graph:
    """With every node of the functions that are called: the old runtime may run them all."""
    graph = flatten(prune(state.meta.graph, roots, [*feeds, *files]), state.meta.library)
    if trespass := safety.trespass(graph, {*state.assets, *map(str, files)}):
        raise _NotComparable(f"that would run {trespass}")
    return graph


def _first_accepted(
    session: tf.compat.v1.Session, interface: Interface, samples: Iterator[Sample]
) -> Sample:
    tries, reason = 0, ""
    for sample in samples:
        tries += 1
        try:
            _run(session, interface, sample)
        except (tf.errors.OpError, ValueError) as error:
            reason = reason or _reason(error, session.graph, interface, sample)
        else:
            return sample
    tried = "it" if tries == 1 else f"the {tries} inputs that were tried"
    raise NoSample(f"it rejects {tried} ({reason})")


def _reason(error: Exception, graph: tf.Graph, interface: Interface, sample: Sample) -> str:
    failed = error.op if isinstance(error, tf.errors.OpError) else None
    if failed is None or failed.type != rank_guards.GUARD:
        return one_line(error)
    feeds = zip(interface.feeds, sample.values(), strict=True)
    ranks = {str(feed): value.ndim for feed, value in feeds}
    return rank_guards.objection(graph, ranks) or one_line(error)


def _run(session: tf.compat.v1.Session, interface: Interface, sample: Sample) -> list[Any]:
    feeds = dict(zip(map(str, interface.feeds), sample.values(), strict=True))
    options = tf.compat.v1.RunOptions(timeout_in_ms=_PATIENCE_MS)
    try:
        return list(session.run([str(ref) for ref in interface.fetches], feeds, options=options))
    except tf.errors.DeadlineExceededError:
        raise _NotComparable(f"it did not finish in {_PATIENCE_MS // 1000} s") from None


@contextlib.contextmanager
def _original(state: State, interface: Interface) -> Iterator[Any]:
    """A session that is restored and initialised by ops that stay inside the model."""
    meta = state.meta
    restoring = [node.name for node in checkpoints.restoring_nodes(meta)]
    _vetted(state, restoring, files=[state.checkpoint_feed] if restoring else [])
    _vetted(state, state.setup)
    ends = [ref.node for ref in (*interface.feeds, *interface.fetches)]
    needed = prune(meta.graph, [*ends, *restoring, *state.setup])
    _check_importable(state, needed)
    with tf.Graph().as_default() as graph, contextlib.ExitStack() as stack:
        try:
            tf.import_graph_def(_graph_def(state, needed), name="")
            session = stack.enter_context(tf.compat.v1.Session(graph=graph))
            _restore(session, state, restoring, needed)
            session.run(state.setup)
        except (tf.errors.OpError, ValueError) as error:
            raise _NotComparable(f"this TensorFlow cannot run it ({one_line(error)})") from None
        yield session


def _check_importable(state: State, needed: Graph) -> None:
    """To learn a shape, importing may run a stateless op, even one from before the inputs."""
    for node in needed.values():
        if ops.is_stateful(node) or state.meta.library.callees(node) or not ops.is_known(node.op):
            continue
        if trespass := safety.trespass_of(needed, node, state.assets):
            raise _NotComparable(f"that could run {trespass}")


def _graph_def(state: State, needed: Graph) -> Any:
    source = state.meta.proto.graph_def
    graph_def = compat.GraphDef(library=source.library, versions=source.versions)
    graph_def.node.extend(node for node in source.node if node.name in needed)
    for node in graph_def.node:
        node.device = ""
        if "_class" in node.attr:
            del node.attr["_class"]
        if node.name in state.assets:
            path = tf.make_tensor_proto(state.assets[node.name].asset_path)
            node.op = "Const"
            node.attr.clear()
            node.attr["dtype"].type = tf.string.as_datatype_enum
            node.attr["value"].tensor.CopyFrom(path)
    rank_guards.add_guards(graph_def)
    return graph_def


def _restore(session: Any, state: State, restoring: list[str], needed: Graph) -> None:
    prefix = state.meta.file.checkpoint
    if prefix is None or not checkpoints.is_needed(state.meta):
        return
    with checkpoints.opened(prefix) as path:
        if restoring:
            session.run(restoring, {str(state.checkpoint_feed): path})
            return
        for name, value in checkpoints.read_by_name(state.meta, path).items():
            if name in needed:
                variable = session.graph.get_tensor_by_name(str(Ref(name)))
                if needed[name].op == "VarHandleOp":
                    session.run(tf.raw_ops.AssignVariableOp(resource=variable, value=value))
                else:
                    session.run(tf.raw_ops.Assign(ref=variable, value=value))


def _difference(name: str, expected: Any, actual: Any) -> float:
    """The largest difference, as a fraction of the largest magnitude."""
    expected, actual = np.asarray(expected), np.asarray(actual)
    dtype = tf.as_dtype(expected.dtype)
    worst, allowed = 0.0, _HALF_PRECISION_TOLERANCE if dtype.size <= 2 else TOLERANCE
    if expected.shape == actual.shape and (dtype.is_floating or dtype.is_complex):
        expected, actual = expected.astype(np.complex128), actual.astype(np.complex128)
        finite = np.isfinite(expected)
        scale = np.abs(expected[finite]).max(initial=1e-2)
        worst = float(np.abs(expected[finite] - actual[finite]).max(initial=0) / scale)
        agrees = worst <= allowed and np.array_equal(expected[~finite], actual[~finite], True)
    else:
        agrees = np.array_equal(expected, actual)
    if not agrees:
        raise LoadError(
            f"The upgraded output {name!r} differs from the original's on sample inputs."
        )
    return worst
