"""The tensors that a signature takes and gives, from a SignatureDef or from the user's names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Ref, listing, prune, similar_names
from inscope._tf1.metagraph import MetaGraph
from inscope.errors import LoadError

Names = Mapping[str, str] | Iterable[str] | None

_SPARSE_PARTS = ("indices", "values", "dense_shape")
# Left dangling by training, saving or a loop, but never what a model is for.
_NEVER_OUTPUTS = ("Const", "Exit", "Switch", "VarIsInitializedOp", "ReadVariableOp", "Placeholder")
_BOOKKEEPING = ("save", "gradients", "report_uninitialized_variables", "Initializer")


@dataclass
class Endpoint:
    """One input or output: a dense tensor, or the parts of a sparse or ragged one."""

    refs: list[Ref]
    specs: list[Any]  # for each part; None where only an unknown op could say
    composite: Any = None  # the TypeSpec

    def part_names(self, name: str) -> list[str]:
        """Spelled as `tf.saved_model.load` spells them."""
        if isinstance(self.composite, tf.SparseTensorSpec):
            return [f"{name}_{part}" for part in _SPARSE_PARTS]
        if self.composite is not None:
            return [f"{name}_component_{index}" for index in range(len(self.refs))]
        return [name]


@dataclass
class Interface:
    inputs: dict[str, Endpoint]
    outputs: dict[str, Endpoint]

    @property
    def feeds(self) -> list[Ref]:
        return [ref for endpoint in self.inputs.values() for ref in endpoint.refs]

    @property
    def fetches(self) -> list[Ref]:
        return [ref for endpoint in self.outputs.values() for ref in endpoint.refs]

    @property
    def flat_fetches(self) -> list[Ref]:
        """In the order in which `tf.nest` flattens the outputs."""
        return [ref for name in sorted(self.outputs) for ref in self.outputs[name].refs]

    @property
    def input_specs(self) -> dict[str, Any]:
        """By the name of each part, in the order of `feeds`."""
        specs = {}
        for name, endpoint in self.inputs.items():
            for part, spec in zip(endpoint.part_names(name), endpoint.specs, strict=True):
                if spec is None:
                    raise LoadError(
                        f"The input {name!r} comes from an unknown op: its type is unknown."
                    )
                specs[part] = spec
        return specs


def from_signature(meta: MetaGraph, signature: Any) -> Interface:
    inputs = {name: from_info(meta, info) for name, info in sorted(signature.inputs.items())}
    outputs = {name: from_info(meta, info) for name, info in sorted(signature.outputs.items())}
    return Interface(inputs, outputs)


def from_names(meta: MetaGraph, inputs: Names, outputs: Names) -> Interface:
    """Without `inputs`, they are the placeholders that the outputs need."""
    if not outputs:
        raise LoadError(f"Name the outputs of {meta.file.path}. {_suggestions(meta)}")
    fetched = {key: from_name(meta, name) for key, name in _as_mapping(outputs).items()}
    if inputs is None:
        needed = prune(meta.graph, [endpoint.refs[0].node for endpoint in fetched.values()])
        inputs = [node.name for node in needed.values() if node.op in ops.PLACEHOLDER_OPS]
    fed = {key: from_name(meta, name) for key, name in _as_mapping(inputs).items()}
    feeds = Counter(endpoint.refs[0] for endpoint in fed.values())
    if repeated := [str(ref) for ref, count in feeds.items() if count > 1]:
        raise LoadError(f"More than one input names the tensor {listing(repeated)}.")
    return Interface(fed, fetched)


def _as_mapping(names: Mapping[str, str] | Iterable[str]) -> Mapping[str, str]:
    if isinstance(names, Mapping):
        return names
    return {n.removesuffix(":0"): n for n in ([names] if isinstance(names, str) else names)}


def from_name(meta: MetaGraph, name: str) -> Endpoint:
    if not isinstance(name, str):
        raise LoadError(f"A tensor is named by a string, such as 'x:0', not by {name!r}.")
    ref = Ref.parse(name.strip())
    if ref.node not in meta.graph:
        similar = similar_names(meta.graph, ref.node)
        hint = f"Similar names: {listing(similar)}. " if similar else ""
        raise LoadError(f"The graph has no tensor {name!r}. {hint}{_suggestions(meta)}")
    dtypes = meta.output_dtypes(meta.graph[ref.node])
    if dtypes is None:
        return Endpoint([ref], [None])
    if ref.port >= len(dtypes):
        offered = listing(str(Ref(ref.node, port)) for port in range(len(dtypes)))
        raise LoadError(f"The graph has no tensor {name!r}. That node's outputs are: {offered}.")
    return Endpoint([ref], [tf.TensorSpec(meta.shape_of(ref), dtypes[ref.port])])


def from_info(meta: MetaGraph, info: Any) -> Endpoint:
    encoding = info.WhichOneof("encoding")
    if encoding == "coo_sparse":
        names = [getattr(info.coo_sparse, f"{part}_tensor_name") for part in _SPARSE_PARTS]
        composite = tf.SparseTensorSpec(None, tf.as_dtype(info.dtype))
    elif encoding == "composite_tensor":
        names = [component.name for component in info.composite_tensor.components]
        composite = compat.decode_type_spec(info.composite_tensor.type_spec)
    else:
        names, composite = [info.name], None
    parts = [from_name(meta, name) for name in names]
    endpoint = Endpoint([p.refs[0] for p in parts], [p.specs[0] for p in parts], composite)
    if composite is None and endpoint.specs[0] is None and info.dtype:
        endpoint.specs = [tf.TensorSpec(None, tf.as_dtype(info.dtype))]
    return endpoint


def likely_inputs(meta: MetaGraph) -> list[str]:
    sources = ops.PLACEHOLDER_OPS | ops.PIPELINE_OPS
    return [
        str(Ref(node.name, port))
        for node in meta.graph.values()
        if node.op in sources
        for port in range(len(ops.output_dtypes(node)))
    ]


def likely_outputs(meta: MetaGraph) -> list[str]:
    """Results that only training reads, or nothing does."""

    def is_bookkeeping(name: str) -> bool:
        return any(part.rstrip("_0123456789") in _BOOKKEEPING for part in name.split("/"))

    model = [node for node in meta.graph.values() if not is_bookkeeping(node.name)]
    read = {name for node in model for name in node.sources()}
    varying = _downstream(meta, likely_inputs(meta)) or meta.graph.keys()
    candidates = [
        node
        for node in model
        if node.name not in read
        and node.name in varying
        and node.inputs
        and not (ops.ref_inputs(node) or ops.is_stateful(node))
        and meta.output_dtypes(node) != []
    ]
    likely = [
        node
        for node in candidates
        if node.op not in _NEVER_OUTPUTS
        and meta.graph.get(ops.origin(meta.graph, Ref(node.name)).node, node).op != "VariableV2"
        and not node.name.endswith(("/switch_t", "/switch_f", "/pred_id", "/read"))
    ]
    return [f"{node.name}:0" for node in reversed(likely or candidates)]


def _downstream(meta: MetaGraph, tensors: list[str]) -> set[str]:
    readers = defaultdict(list)
    for node in meta.graph.values():
        for ref in node.inputs:
            readers[ref.node].append(node.name)
    reached = set()
    pending = [Ref.parse(name).node for name in tensors]
    while pending:
        reached.add(name := pending.pop())
        pending += readers.pop(name, [])
    return reached


def _suggestions(meta: MetaGraph) -> str:
    return (
        f"Likely inputs: {listing(likely_inputs(meta))}. "
        f"Likely outputs: {listing(likely_outputs(meta))}."
    )
