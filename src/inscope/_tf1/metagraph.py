"""One MetaGraphDef: its graph, and what its collections and signatures say about it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.files import ModelFile
from inscope._tf1.graph import FEEDABLE_OPS, Node, Ref, parse_graph
from inscope._tf1.lowering import Library
from inscope._tf1.program import Program, unknown_ops
from inscope.errors import LoadError

_INIT_SIGNATURE = "__saved_model_init_op"
_NOT_SIGNATURES = (_INIT_SIGNATURE, "__saved_model_train_op")
# The last is a session bundle's.
_MAIN_OP_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "serving_init_op")
_VARIABLE_COLLECTIONS = ("variables", "trainable_variables", "local_variables")
# Up to this version of GraphDef, a placeholder's empty shape meant that nothing was known.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21


class MetaGraph:
    def __init__(self, file: ModelFile, proto: Any) -> None:
        if proto.HasField("object_graph_def"):
            raise LoadError(f"{file.folder} is a TensorFlow 2 model: use tf.saved_model.load.")
        self.file, self.proto = file, proto
        self.graph = parse_graph(proto.graph_def)
        ops.modernize(self.graph)
        self.library = Library(proto.graph_def.library)
        self.unknown_ops = unknown_ops(self.graph, self.library)

    def program(
        self, feeds: Sequence[Ref] = (), fetches: Sequence[Ref] = (), targets: Sequence[str] = ()
    ) -> Program:
        return Program(self.graph, self.library, feeds, fetches, targets, self._no_back_prop)

    def _collection(self, name: str) -> Any:
        collections = self.proto.collection_def
        return collections[name] if name in collections else compat.CollectionDef()

    def listed_nodes(self, collection: str) -> list[str]:
        return [Ref.parse(name).node for name in self._collection(collection).node_list.value]

    def _listed_protos(self, collection: str, kind: Any) -> list[Any]:
        return [kind.FromString(data) for data in self._collection(collection).bytes_list.value]

    @property
    def signatures(self) -> dict[str, Any]:
        return {
            k: v for k, v in sorted(self.proto.signature_def.items()) if k not in _NOT_SIGNATURES
        }

    @functools.cached_property
    def variable_defs(self) -> dict[str, Any]:
        return {n: d for name in _VARIABLE_COLLECTIONS for n, d in self.variables_in(name).items()}

    def variables_in(self, collection: str) -> dict[str, Any]:
        """VariableDefs by the name of their node."""
        listed = self._listed_protos(collection, compat.VariableDef)
        return {Ref.parse(variable.variable_name).node: variable for variable in listed}

    @functools.cached_property
    def variables(self) -> list[Node]:
        """In the order in which the model made them."""
        names = dict.fromkeys([*self.variable_defs, *self.graph])
        nodes = (self.graph[name] for name in names if name in self.graph)
        return [node for node in nodes if node.op in ops.VARIABLE_OPS]

    @functools.cached_property
    def trainable(self) -> set[str]:
        if self.variable_defs:
            return set(self.variables_in("trainable_variables"))
        # The exporter cleared the collections, so only the type is left to go by.
        return {
            n.name for n in self.variables if tf.as_dtype(ops.attr(n, "dtype").type).is_floating
        }

    @functools.cached_property
    def assets(self) -> dict[str, str]:
        """The file name that each asset's node is to be given."""
        declared = list(self.proto.asset_file_def) or [
            compat.AssetFileDef.FromString(packed.value)
            for packed in self._collection("saved_model_assets").any_list.value
        ]
        return {Ref.parse(asset.tensor_info.name).node: asset.filename for asset in declared}

    @property
    def main_ops(self) -> list[str]:
        """What the exporter asked to have run after the variables are restored."""
        if _INIT_SIGNATURE in self.proto.signature_def:
            outputs = self.proto.signature_def[_INIT_SIGNATURE].outputs
            return [Ref.parse(info.name).node for info in outputs.values()]
        return next(filter(None, map(self.listed_nodes, _MAIN_OP_COLLECTIONS)), [])

    @functools.cached_property
    def _no_back_prop(self) -> set[str]:
        loops = self._listed_protos("while_context", compat.WhileContextDef)
        contexts = loops + self._listed_protos("cond_context", compat.CondContextDef)
        for context in contexts:
            for nested in context.nested_contexts:
                is_loop = nested.HasField("while_ctxt")
                contexts.append(nested.while_ctxt if is_loop else nested.cond_ctxt)
                loops += [nested.while_ctxt] if is_loop else []
        return {Ref.parse(loop.pivot_name).node for loop in loops if not loop.back_prop}

    def output_dtypes(self, node: Node) -> list[Any] | None:
        """None if the op is unknown."""
        if signature := self.library.signature(node.op):
            return [tf.as_dtype(t) for t in ops.argument_types(node, signature.output_arg)]
        return None if node.op in self.unknown_ops else ops.output_dtypes(node)

    def shape_of(self, ref: Ref) -> Any:
        node = self.graph[ref.node]
        recorded = ops.recorded_shape(node, ref.port)
        if node.op not in FEEDABLE_OPS or "shape" not in node.attrs:
            return recorded
        declared = tf.TensorShape(node.attrs["shape"].shape)
        is_old = self.proto.graph_def.versions.producer <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS
        if is_old and node.op == "Placeholder" and declared.rank == 0:
            return recorded
        return declared.merge_with(recorded)
