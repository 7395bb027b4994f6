"""A model's variables, tables and assets: made, restored and initialised."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._compat.tf1_resources import Initializer, MutableTable, Table
from inscope._tf1 import checkpoints, ops, safety, startup, variables
from inscope._tf1.damage import blaming
from inscope._tf1.emit import Emitter
from inscope._tf1.graph import Graph, Node, Ref, prune
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.old_names import OldNames
from inscope._tf1.program import Program, flat_subgraph
from inscope._tf1.values import Resource
from inscope.errors import LoadError


def state_key(node: Node) -> str:
    """Nodes with one shared name are one variable or table."""
    shared = ops.attr(node, "shared_name").s.decode(errors="replace")
    return f"{ops.attr(node, 'container').s.decode(errors='replace')}/{shared or node.name}"


class State:
    """`adopted` are existing variables, by name, to use in place of new ones.

    Made inside a `tf.Graph`, it passes the same checks but holds no values, and no op is run.
    """

    def __init__(self, meta: MetaGraph, adopted: Mapping[str, Any]) -> None:
        self.meta, self._adopted = meta, adopted
        self._variables: dict[str, Any] = {}
        self.tables: dict[str, Table] = {}
        self.assets: dict[str, Any] = {}
        self.asset_files: list[Path] = []
        self.initializer: Initializer | None = None
        # Why each table or local variable that has no contents could not be given them.
        self._unready: dict[str, LoadError] = {}
        if checkpoints.is_needed(meta):
            self.restore(meta.file.checkpoint)
        self.setup = meta.main_ops + self._runnable(startup.implied_initializers(meta))
        self._initialize()

    @property
    def variables(self) -> list[Any]:
        keys = dict.fromkeys(map(state_key, self.meta.variables))
        return [self._variables[key] for key in keys if key in self._variables]

    @property
    def owned(self) -> list[Any]:
        return [*self._variables.values(), *self.tables.values(), *self.assets.values()]

    def variable(self, node: Node) -> Any:
        if state_key(node) in self._variables:
            return self._variables[state_key(node)]
        self._check_ready(node)
        if self.meta.file.checkpoint is None:
            raise LoadError(
                f"{self.meta.file.path} is not frozen: it has no value for the variable "
                f"{node.name!r}. Load the .meta file and its checkpoint, or the SavedModel."
            )
        raise LoadError(f"The checkpoint has no value for the variable {node.name!r}.")

    def _check_ready(self, node: Node) -> None:
        if refusal := self._unready.get(state_key(node)):
            raise LoadError(f"{node} cannot be initialised. {refusal}")

    def prepare(self, program: Program) -> None:
        """Make the tables and assets that `program` uses. This runs eagerly, before tracing."""
        for node in program.graph.values():
            if node.op in ops.TABLE_OPS:
                self._check_ready(node)
                if state_key(node) not in self.tables:
                    with blaming(node):
                        self.tables[state_key(node)] = _make_table(node, program.graph)
            elif node.name in self.meta.assets and node.name not in self.assets:
                path = safety.declared_asset(self.meta.file, self.meta.assets[node.name])
                self.assets[node.name] = self._asset(path)

    def _asset(self, path: Path) -> Any:
        self.asset_files.append(path)
        asset = tf.saved_model.Asset(str(path))
        asset.unpacked = self.meta.file.unpacked  # or its file would go before it does
        return asset

    def emitter(
        self, program: Program, feeds: Sequence[Any], names: OldNames | None = None
    ) -> Emitter:
        """One that is ready to add `program` to the graph that is being traced."""
        given = {ref.node: tensor for ref, tensor in zip(program.feeds, feeds, strict=True)}
        written = {state_key(program.graph[name]) for name in program.handles.written}
        for node in program.graph.values():
            if node.op in ops.VARIABLE_OPS:
                changes = state_key(node) in written
                given[node.name] = variables.bind(node, self.variable(node), changes)
            elif node.op in ops.TABLE_OPS:
                given[node.name] = Resource(self.tables[state_key(node)].resource_handle)
            elif node.name in self.assets:
                given[node.name] = self.assets[node.name].asset_path
        return Emitter(program, given, names)

    def _check_runs_at_load(self, program: Program) -> None:
        self.prepare(program)
        given = {*self.assets, *(feed.node for feed in program.feeds)}
        if trespass := safety.trespass(program.graph, given):
            raise LoadError(f"Loading would run {trespass}, so it is refused.")

    def _for_loading(self, program: Program) -> Any:
        self._check_runs_at_load(program)
        function = compat.stock_function(lambda *feeds: self.emitter(program, feeds).run(), "load")
        return function.get_concrete_function(
            *(tf.TensorSpec([], tf.string) for _ in program.feeds)
        )

    def restore(self, prefix: Path | None) -> None:
        if prefix is None:
            return
        with blaming(f"the variables in {prefix}", "restore"), checkpoints.opened(prefix) as path:
            nodes = checkpoints.restoring_nodes(self.meta)
            values = (
                self._run_saver(nodes, path) if nodes else checkpoints.read_by_name(self.meta, path)
            )
            if not tf.executing_eagerly():
                for name, shape in checkpoints.stored_shapes(self.meta, path).items():
                    values[name] = tf.raw_ops.Placeholder(dtype=values[name].dtype, shape=shape)
            for node in self.meta.variables:
                if node.name in values:
                    self._assign(node, values.pop(node.name))

    def _run_saver(self, nodes: list[Node], path: str) -> dict[str, Any]:
        """The graph's own restore ops know the keys and slices that the model was saved under."""
        graph = self.meta.graph
        assigns = [node for node in nodes if node.op in checkpoints.ASSIGNS]
        program = self.meta.program(
            feeds=[self.checkpoint_feed],
            fetches=[node.inputs[1] for node in assigns],
            targets=[node.name for node in nodes if node.op not in checkpoints.ASSIGNS],
        )
        values = self._for_loading(program)(tf.constant(path))
        names = [ops.origin(graph, node.inputs[0]).node for node in assigns]
        return dict(zip(names, values, strict=True))

    @property
    def checkpoint_feed(self) -> Ref:
        return Ref.parse(self.meta.proto.saver_def.filename_tensor_name)

    def _assign(self, node: Node, value: Any) -> None:
        key = state_key(node)
        if key not in self._variables and node.name in self._adopted:
            self._variables[key] = self._adopted[node.name]
        if key in self._variables:
            self._variables[key].assign(value)
            return
        shape = tf.TensorShape(ops.attr(node, "shape").shape)
        if shape.rank == 0:
            shape = value.shape  # old graphs also write an unknown shape this way
        dtype = tf.as_dtype(ops.attr(node, "dtype").type)
        if value.dtype != dtype or not shape.is_compatible_with(value.shape):
            raise LoadError(
                f"The variable {node.name!r} is {dtype.name} {shape} in the graph, but "
                f"{value.dtype.name} {value.shape} in the checkpoint."
            )
        # The trailing slash keeps the caller's name scope out of the name.
        self._variables[key] = tf.Variable(
            value, node.name in self.meta.trainable, name=f"{node.name}/", shape=shape
        )

    def _runnable(self, initializers: list[str]) -> list[str]:
        """One that cannot run, such as an input pipeline's, matters only to what uses its state."""
        try:
            self._setup_program(initializers)
        except LoadError as refusal:
            if half := len(initializers) // 2:
                return self._runnable(initializers[:half]) + self._runnable(initializers[half:])
            for node in prune(self.meta.graph, initializers).values():
                if node.op in ops.TABLE_OPS or node.op in ops.VARIABLE_OPS:
                    self._unready.setdefault(state_key(node), refusal)
            return []
        return initializers

    def _setup_program(self, targets: list[str]) -> Program:
        program = self.meta.program(targets=targets)
        for node in program.graph.values():
            name = safety.file_name_node(program.graph, node)
            if name and name.op == "Const" and name.name not in self.meta.assets:
                recorded = tf.make_ndarray(ops.attr(name, "value").tensor).item().decode()
                path = safety.undeclared_asset(self.meta.file, recorded)
                self.assets[name.name] = self._asset(path)
        self._check_runs_at_load(program)
        return program

    def _initialize(self) -> None:
        if not self.setup:
            return
        program = self._setup_program(self.setup)
        self._make_assigned_variables(program.graph)
        with blaming("the model's tables and local variables", "initialise"):
            self._for_loading(program)()
        # A saved copy has its variables in its checkpoint, and must only fill its tables again.
        if fillers := startup.table_fillers(program.graph):
            flat = flat_subgraph(self.meta.graph, self.meta.library, self.setup)
            refill = self._for_loading(Program(flat, self.meta.library, targets=fillers))
            used = [*self.tables.values(), *self.assets.values()]
            self.initializer = Initializer(refill, used)

    def _make_assigned_variables(self, graph: Graph) -> None:
        """Local variables are in no checkpoint, and must exist before their initializers run."""
        for node in graph.values():
            if node.op not in checkpoints.ASSIGNS:
                continue
            target = graph[ops.origin(graph, node.inputs[0]).node]
            if target.op in ops.VARIABLE_OPS and state_key(target) not in self._variables:
                sizes = tf.TensorShape(ops.attr(target, "shape").shape).dims or []
                dtype = tf.as_dtype(ops.attr(target, "dtype").type)
                self._assign(target, tf.zeros([size.value or 0 for size in sizes], dtype))


def _make_table(node: Node, graph: Graph) -> Table:
    # Under its old name, a table would be shared with every other copy of the model.
    attrs = ops.public_attrs(node) | {"shared_name": compat.AttrValue(s=uuid.uuid4().hex.encode())}
    markers = [graph[ops.origin(graph, ref).node] for ref in node.inputs]
    if any(marker.op != "Const" for marker in markers):
        raise LoadError(f"{node} cannot be converted: its empty key is not a constant.")

    def create() -> Any:
        if tf.executing_eagerly():
            return compat.stock_function(create, "create_table").get_concrete_function()()
        inputs = [
            tf.raw_ops.Const(value=m.attrs["value"].tensor, dtype=m.attrs["dtype"].type)
            for m in markers
        ]
        return compat.create_op(node.op, inputs, attrs).outputs[0]

    if node.op == "HashTableV2":
        return Table(create)
    dtypes = (tf.as_dtype(ops.attr(node, name).type) for name in ("key_dtype", "value_dtype"))
    return MutableTable(create, *dtypes)
