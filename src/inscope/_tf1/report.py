"""What `inscope inspect` says about a model, as data and as text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._tf1 import checkpoints, endpoints, ops
from inscope._tf1.computation import Computation
from inscope._tf1.damage import blaming
from inscope._tf1.endpoints import Endpoint, Interface, Names
from inscope._tf1.files import Tags, open_model
from inscope._tf1.graph import FEED, Node, Ref
from inscope._tf1.locating import AnyPath
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.model import wanted_interfaces
from inscope._tf1.signatures import trace_signature
from inscope._tf1.state import State
from inscope._tf1.values import is_real
from inscope.errors import LoadError

Report = dict[str, Any]


def describe(path: AnyPath, tags: Tags, inputs: Names, outputs: Names) -> Report:
    """Without `tags`, every graph in the file is described.

    The model is converted inside a graph that no session is given, so none of its ops runs.
    """
    with open_model(path) as file, blaming(file.path, "inspect"), tf.Graph().as_default():
        protos = file.meta_graphs if tags is None else [file.select(tags)]
        graphs = [_describe_graph(MetaGraph(file, proto), inputs, outputs) for proto in protos]
        return {
            "path": file.shown(file.path),
            "kind": file.kind,
            "checkpoint": file.shown(file.checkpoint) if file.weights else None,
            "notice": file.notice,
            "graphs": graphs,
        }


def _describe_graph(meta: MetaGraph, inputs: Names, outputs: Names) -> Report:
    report: Report = {
        "tags": sorted(meta.proto.meta_info_def.tags),
        "tensorflow_version": meta.proto.meta_info_def.tensorflow_version,
        "nodes": len(meta.graph),
        "variables": [_describe_variable(meta, node) for node in meta.variables],
        "loops": _loops(meta),
        "unknown_ops": list(meta.unknown_ops),
        "signatures": {},
    }
    state = _state_or_refusal(meta)
    if meta.signatures or inputs or outputs:
        for key, interface in wanted_interfaces(meta, inputs, outputs).items():
            report["signatures"][key] = _describe_signature(state, interface)
        return report
    likely = endpoints.likely_inputs(meta)
    report["likely_inputs"] = {n: _describe_tensor(endpoints.from_name(meta, n)) for n in likely}
    report["likely_outputs"] = _describe_outputs(meta, state, endpoints.likely_outputs(meta))
    return report


def _state_or_refusal(meta: MetaGraph) -> State | LoadError:
    """A model that cannot start is still worth describing, unless its weights are damaged."""
    try:
        return State(meta, {})
    except LoadError as refusal:
        if (prefix := meta.file.checkpoint) and checkpoints.is_needed(meta):
            with blaming(f"the variables in {prefix}", "read"), checkpoints.opened(prefix) as path:
                checkpoints.stored_shapes(meta, path)
        return LoadError(meta.file.shown(refusal))


def _loops(meta: MetaGraph) -> list[str]:
    enters = (node for node in meta.graph.values() if node.op == "Enter")
    frames = {ops.attr(node, "frame_name").s.decode(errors="replace") for node in enters}
    whiles = {node.name for node in meta.graph.values() if node.op in ("While", "StatelessWhile")}
    return sorted({frame.removesuffix("/while_context") for frame in frames} | whiles)


def _describe_variable(meta: MetaGraph, node: Node) -> Report:
    return {
        "name": node.name,
        "dtype": tf.as_dtype(ops.attr(node, "dtype").type).name,
        "shape": _sizes(tf.TensorShape(ops.attr(node, "shape").shape)),
        "trainable": node.name in meta.trainable,
    }


def _sizes(shape: Any) -> list[int | None] | None:
    return None if shape.rank is None else list(shape.as_list())


def _describe_tensor(endpoint: Endpoint) -> Report:
    spec = endpoint.composite or endpoint.specs[0]
    return {
        "tensor": ", ".join(map(str, endpoint.refs)),
        "dtype": spec.dtype.name if spec else None,
        "shape": _sizes(spec.shape) if spec else None,
    }


def _describe_outputs(meta: MetaGraph, state: State | LoadError, names: list[str]) -> Report:
    """They are traced together, for speed, and apart only to find which of them is refused."""
    if not names:
        return {}
    signature = _describe_signature(
        state, lambda: endpoints.from_names(meta, None, {name: name for name in names})
    )
    if signature["refusal"] and (half := len(names) // 2):
        first, second = (_describe_outputs(meta, state, n) for n in (names[:half], names[half:]))
        return first | second
    unread = {"dtype": None, "shape": None, "differentiable": False, "reason": signature["refusal"]}
    return {name: signature["outputs"].get(name, {"tensor": name} | unread) for name in names}


def _describe_signature(state: State | LoadError, resolve: Callable[[], Interface]) -> Report:
    report: Report = {"inputs": {}, "outputs": {}, "refusal": None}
    try:
        interface = resolve()
        report["inputs"] = {name: _describe_tensor(e) for name, e in interface.inputs.items()}
        report["outputs"] = {name: _describe_tensor(e) for name, e in interface.outputs.items()}
        if isinstance(state, LoadError):
            raise state
        with blaming("the signature"):
            traced = trace_signature(state, interface).structured_outputs
    except LoadError as refusal:
        report["refusal"] = str(refusal)
        for output in report["outputs"].values():
            output.update(differentiable=False, reason=str(refusal))
        return report
    computation = Computation(state, interface.feeds, interface.fetches)
    fetches = dict(zip(interface.fetches, computation.program.fetches, strict=True))
    for name, endpoint in interface.outputs.items():
        reason = _why_no_gradient(computation, interface, [fetches[ref] for ref in endpoint.refs])
        shape = _sizes(traced[name].shape)
        report["outputs"][name].update(shape=shape, differentiable=reason is None, reason=reason)
    return report


def _why_no_gradient(computation: Computation, interface: Interface, refs: list[Ref]) -> str | None:
    graph, state = computation.program.graph, computation.state
    specs = dict(zip(map(str, interface.feeds), interface.input_specs.values(), strict=True))

    def is_wanted(node: Node) -> bool:
        if node.op == FEED:
            return is_real(specs[node.name])
        return bool(state.variable(node).trainable)

    dependences = [computation.gradients.dependence(ref) for ref in refs]
    for dependence in dependences:
        for name, reason in sorted(dependence.blocked.items()):
            if is_wanted(graph[name]):
                return f"not with respect to {name!r}: {reason}"
    if any(is_wanted(graph[name]) for each in dependences for name in each.sources):
        return None
    return "it does not vary smoothly with any input or trainable variable"


def as_text(report: Report) -> str:
    lines = [f"{report['kind']}: {report['path']}"]
    lines += [f"weights: {report['checkpoint']}"] if report["checkpoint"] else []
    lines += [report["notice"]] if report["notice"] else []
    for graph in report["graphs"]:
        lines += _graph_lines(graph)
    return "\n".join(lines)


def _graph_lines(graph: Report) -> Iterator[str]:
    yield f"\ntags: {', '.join(graph['tags']) or 'none'}"
    yield f"nodes: {graph['nodes']:,}"
    yield f"loops: {', '.join(graph['loops']) or 'none'}"
    yield f"unknown ops: {', '.join(graph['unknown_ops']) or 'none'}"
    for key, signature in graph["signatures"].items():
        yield f"signature {key}:"
        yield from _tensor_lines("input", signature["inputs"])
        yield from _tensor_lines("output", signature["outputs"])
        if signature["refusal"] and not signature["outputs"]:
            yield f"  cannot be converted: {signature['refusal']}"
    if "likely_inputs" in graph:
        yield "no signatures; likely inputs and outputs:"
        yield from _tensor_lines("input", graph["likely_inputs"])
        yield from _tensor_lines("output", graph["likely_outputs"])
    yield f"variables: {len(graph['variables'])}"
    for variable in graph["variables"]:
        role = "trainable" if variable["trainable"] else "not trainable"
        yield f"  {variable['name']}  {_type_text(variable)}  {role}"


def _tensor_lines(role: str, tensors: Report) -> Iterator[str]:
    for name, tensor in tensors.items():
        label = name if name == tensor["tensor"] else f"{name} = {tensor['tensor']}"
        line = f"  {role:6} {label}  {_type_text(tensor)}"
        if "differentiable" in tensor:
            line += f"  differentiable: {'yes' if tensor['differentiable'] else 'no'}"
            line += f" ({tensor['reason']})" if tensor["reason"] else ""
        yield line


def _type_text(tensor: Report) -> str:
    shape = "[...]" if tensor["shape"] is None else str(tensor["shape"]).replace("None", "?")
    return f"{tensor['dtype'] or '?'}{shape}"
