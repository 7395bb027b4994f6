"""Run an upgraded model beside the original, which TensorFlow's v1 runtime can still run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import checkpoints, ops, safety
from inscope._tf1.damage import one_line
from inscope._tf1.endpoints import Interface
from inscope._tf1.graph import Graph, Ref, prune
from inscope._tf1.program import flat_subgraph
from inscope._tf1.state import State
from inscope.errors import LoadError

TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 2e-2
# A made-up input may keep a loop from ever ending.
_PATIENCE_MS = 30_000
_REPEATS = 8
# The size given to unknown dimensions and the value given to integers, in the order tried.
_GUESSES = ((3, 2), (2, 1), (1, 1), (1, 0), (32, 1), (224, 1))


class _NotComparable(Exception):
    pass


def compare(state: State, interface: Interface, upgraded: Any) -> str:
    """Say how the two compare, or why they cannot. A difference is a LoadError."""
    try:
        meta, roots = state.meta, [ref.node for ref in interface.fetches]
        graph = flat_subgraph(meta.graph, meta.library, roots, interface.feeds)
        _check_harmless(graph)
        inputs, expected = _run_original(state, interface, _has_random_ops(graph))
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
    return f"matches the original on sample inputs (largest relative difference {worst:.1e})"


def _check_harmless(graph: Graph) -> None:
    for node in graph.values():
        if safety.reaches_outside(node) or node.op in safety.READS_FILE:
            raise _NotComparable(f"{node} acts outside the model")


def _has_random_ops(graph: Graph) -> bool:
    return any(safety.RANDOM.search(node.op) and ops.is_stateful(node) for node in graph.values())


def _run_original(
    state: State, interface: Interface, may_be_random: bool
) -> tuple[dict[str, Any], list[Any]]:
    """Take the first sample that the original accepts."""
    if any(endpoint.composite is not None for endpoint in interface.inputs.values()):
        raise _NotComparable("samples are made only for dense inputs")
    options = tf.compat.v1.RunOptions(timeout_in_ms=_PATIENCE_MS)
    fetches = [str(ref) for ref in interface.fetches]
    problems = []
    for size, integer in _GUESSES:
        with _original(state, interface) as session:
            # The imported graph also knows the shapes that the file does not record.
            fed = [session.graph.get_tensor_by_name(str(ref)) for ref in interface.feeds]
            inputs = _sample(dict(zip(interface.input_specs, fed, strict=True)), size, integer)
            feeds = dict(zip(fed, inputs.values(), strict=True))
            try:
                expected = session.run(fetches, feeds, options=options)
            except tf.errors.DeadlineExceededError:
                raise _NotComparable("it did not finish on sample inputs") from None
            except (tf.errors.OpError, ValueError) as error:
                problems.append(one_line(error, 160))
                continue
            # Dropout that is switched off leaves a random op, but the outputs repeat.
            for _ in range(_REPEATS if may_be_random else 0):
                if not all(
                    map(np.array_equal, expected, session.run(fetches, feeds, options=options))
                ):
                    raise _NotComparable("its outputs are random")
            return inputs, expected
    raise _NotComparable(f"it rejects every sample input ({problems[0]})")


def _sample(specs: Mapping[str, Any], size: int, integer: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    sample = {}
    for name, spec in specs.items():
        shape = [size if n is None else n for n in (spec.shape if spec.shape.rank else [])]
        if spec.dtype.is_floating or spec.dtype.is_complex:
            # A scalar is often a keep probability, for which only 1 is repeatable.
            value = random.uniform(0.1, 1.0, shape) if shape else np.ones([])
        elif spec.dtype.is_integer or spec.dtype.is_bool:
            value = np.full(shape, 0 if spec.dtype.is_bool else integer)
        elif spec.dtype == tf.string:
            value = np.full(shape, b"", object)
        else:
            raise _NotComparable(f"no sample can be made of the {spec.dtype.name} input {name!r}")
        sample[name] = value.astype(spec.dtype.as_numpy_dtype)
    return sample


@contextlib.contextmanager
def _original(state: State, interface: Interface) -> Iterator[Any]:
    """A session that is restored and initialised by the ops that loading has already vetted."""
    meta = state.meta
    restoring = [node.name for node in checkpoints.restoring_nodes(meta)]
    ends = [ref.node for ref in (*interface.feeds, *interface.fetches)]
    needed = prune(meta.graph, [*ends, *restoring, *state.setup])
    with tf.Graph().as_default() as graph, contextlib.ExitStack() as stack:
        try:
            tf.import_graph_def(_graph_def(state, needed), name="")
            session = stack.enter_context(tf.compat.v1.Session(graph=graph))
            _restore(session, state, restoring, needed)
            session.run(state.setup)
        except (tf.errors.OpError, ValueError) as error:
            raise _NotComparable(
                f"this TensorFlow cannot run it ({one_line(error, 160)})"
            ) from None
        yield session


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
