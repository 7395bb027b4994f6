"""Source that makes, once the graph has run, the real value for one that the trace holds."""

from __future__ import annotations

import itertools
import types
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import execution, gradients, graphs, tensors, variable_twins
from inscope._context import MISSING, PLAIN, Node, current, refuse
from inscope._dispatch import escapes, runtime
from inscope._dispatch.source import SourceCode, indented, tuple_of
from inscope._state import containers
from inscope._state.slots import Entries, Item, Slot
from inscope._tracing.containers import new_keys, stacks, tensor_arrays, views
from inscope._tracing.core import registers
from inscope._tracing.host import locks
from inscope._tracing.iteration import sources
from inscope._tracing.reads import old_runs, variable_inputs
from inscope._values import choices, copying, forms, logits, parts, scalars, shapes
from inscope._values.runs import ItemRun, Marker, Prefix
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, Poison

_NATIVE_STATE = (np.random.Generator, np.random.RandomState, *locks.CLASSES)
_VALUES = (tf.TensorShape, tf.TypeSpec, tf.DType, Exception)


class Rebuild:
    """Gives expressions. `definitions` must run first, and `out` must hold the `outputs`."""

    def __init__(self, source: SourceCode) -> None:
        self.source = source
        self.outputs: list[Any] = []
        self.definitions: list[str] = []
        self.lasting_slots: list[Slot] = []
        """The attributes of objects that were made in this call and cannot be made again."""
        self._known: dict[int, tuple[str, Any]] = {}
        self._memo = self._originals = ""

    def __call__(self, value: Any) -> str:
        trace = current()
        value = choices.narrow(trace.original_of(value))
        if type(value) in PLAIN or value is MISSING:
            return self.source.name_for(value)
        if id(value) in self._known:
            return self._known[id(value)][0]
        if type(value) is HostValue:
            return (value.origin or value.node).name
        if (node := trace.node_of(value)) is not None and not _is_converted(value, node):
            return node.name
        if parts.is_tensor(value):
            return self._tensor(value)
        if type(value) in _STAND_INS:
            return _STAND_INS[type(value)](self, value)  # type: ignore[no-any-return]
        if tensors.is_array(value) and not tensors.is_eager_array(value):
            settings = self.source.name_for(tensors.array_settings(value))
            return self._once(
                value,
                lambda: self.source.call(tensor_arrays.make_eager, settings, self(value.flow)),
            )
        if tensors.is_composite(value) and parts.belongs_to_graph(value):
            spec, leaves = self.source.name_for(tensors.spec_of(value)), tensors.components(value)
            return self.source.call(tensors.from_components, spec, tuple_of(map(self, leaves)))
        if (identity := copying.identities.get().get(id(value))) is not None:
            return self._original(value, identity)
        return self._object(value)

    def _original(self, copy: Any, identity: Any) -> str:
        """The program may hold an old item elsewhere too, so a copy of it will not do."""
        expression = f"{self.originals()}.get(int({self(identity)}), {self._object(copy)})"
        self._known[id(copy)] = expression, copy
        return expression

    def originals(self) -> str:
        if not self._originals:
            self._originals = self.source.fresh("originals")
            self.definitions.append(f"{self._originals} = {{}}")
            for node, form in old_runs.lifted.get():
                found = self.source.call(old_runs.originals, node.name, self.source.name_for(form))
                self.definitions.append(f"{self._originals} |= {found}")
        return self._originals

    def output(self, tensor: tf.Tensor) -> str:
        if id(tensor) not in self._known:
            if not graphs.is_visible(tensor, graphs.default_graph()):
                refuse("escaping-object", "A tensor from another graph is stored or returned.")
            self._known[id(tensor)] = f"out[{len(self.outputs)}]", tensor
            self.outputs.append(tensor)
        return self._known[id(tensor)][0]

    def _tensor(self, tensor: tf.Tensor) -> str:
        if graphs.is_unread_variable(tensor):
            if node := variable_inputs.node_behind(tensor):
                return self.source.call(variable_twins.unread, node.name)
            return self.source.name_for(graphs.eager_twin(tensor))
        if not parts.is_symbolic(tensor):
            return self.source.name_for(tensor)
        mask, expression = tensors.mask_of(tensor), self.output(tensor)
        if id(tensor) in stacks.maybe_empty.get():
            expression = self.source.call(runtime.stack_or_empty, expression)
        if (note := logits.note_on(tensor)) is not None:
            noted = (self.output(part) for part in note if part is not None)
            expression = self.source.call(tensors.set_logits, expression, *noted)
        if mask is not None and mask is not tensor:
            expression = self.source.call(tensors.set_mask, expression, self(mask))
        self._known[id(tensor)] = expression, tensor
        return expression

    def _dynamic(self, value: Dynamic) -> str:
        return self.source.call(
            scalars.from_eager, self(value.tensor), self.source.name_for(value.kind)
        )

    def _deferred(self, value: Deferred) -> str:
        function = self.source.name_for(value.function)
        return self._once(
            value, lambda: f"{function}(*{self(value.args)}, **dict({self(value.kwargs)}))"
        )

    def _choice(self, choice: Choice) -> str:
        *others, last = choice.options.items()
        tag = self(choice.tag)
        tests = "".join(
            f"{self(option)} if int({tag}) == {index} else " for index, option in others
        )
        return f"({tests}{self(last[1])})"

    def _poison(self, value: Poison) -> str:
        refuse(value.kind, value.reason)

    def _range(self, value: sources.Range) -> str:
        return f"range({self(value.start)}, {self(value.stop)}, {self(value.stride)})"

    def _shape(self, value: shapes.Shape) -> str:
        return self.source.call(tf.TensorShape, self.entries(value))

    def entries(self, entries: Sequence[Any]) -> str:
        """A list of the items that `entries` stand for."""
        return f"[{', '.join(map(self._entry, entries))}]"

    def _entry(self, entry: Any) -> str:
        if type(entry) is Prefix:
            old = self.source.call(entry.source.base.__iter__, entry.source.node.name)
            return f"*{old}" if entry.kept is None else f"*({old} if {self(entry.kept)} else ())"
        return f"*{self._run(entry)}" if type(entry) is ItemRun else self(entry)

    def _run(self, run: ItemRun) -> str:
        columns = [
            self._column(h, spec) for h, spec in zip(run.lists, run.item.specs(), strict=True)
        ]
        if type(run.item) is forms.Tensor and len(columns) == 1:
            ((column, dtype),) = columns
            items = self.source.call(
                runtime.column, column, self.source.name_for(dtype), f"int({self(run.count)})"
            )
            return f"{items}[::-1]" if run.backward else items
        dtypes = self.source.name_for([dtype for _, dtype in columns])
        tensors_ = tuple_of(column for column, _ in columns)
        rows = self.source.call(runtime.rows, self(run.count), repr(run.backward), tensors_, dtypes)
        return f"map({_ItemRebuild(self, run).define()}, {rows})"

    def _column(self, handle: tf.Tensor, spec: tf.TypeSpec) -> tuple[str, Any]:
        """One stack leaves the graph faster than a list, but needs items of one shape."""
        is_even = spec.shape.is_fully_defined() and spec.dtype not in (tf.variant, tf.resource)
        if not (is_even or graphs.in_xla()):
            return self(handle), spec.dtype
        stack = tensors.stack_list(handle, spec.dtype, element_shape=spec.shape)
        return self(gradients.mark_as_column(stack)), None

    def _object(self, value: Any) -> str:
        trace, source = current(), self.source
        if isinstance(value, tf.Operation):
            return "None"
        if issubclass(type(value), Marker):
            refuse("run-time-list", "A library has taken this list apart.")
        if type(value) is tuple:
            return tuple_of(map(self._entry, value))
        if isinstance(value, tf.distribute.DistributedValues) and not isinstance(
            value, tf.Variable
        ):
            return source.call(type(value), self(tuple(value.values)))
        if type(value) in views.VIEWS:
            method, mapping = views.recipe_of(value)
            return source.call(method, self(mapping))
        escapes.check(value)
        is_new = bool(trace.journal.birth(value))
        if type(value) is np.ndarray:
            return self._once(value, lambda: self._array(value))
        if type(value) is new_keys.REFERENCE:
            return source.call(new_keys.REFERENCE, self(value.deref()))
        if type(value) is weakref.ref and is_new:
            return source.call(weakref.ref, self(value()), self(value.__callback__))
        is_plain = containers.is_container(value) or containers.is_structural(value)
        is_plain |= type(value) is types.CellType or parts.holds_graph_values(
            getattr(value, "__dict__", 0)
        )
        taken = parts.parts_of(value) if is_new or is_plain else None
        if taken is None:
            escapes.check_constant(value)
            return self._lasting(value) if is_new else source.name_for(value)
        recipe, children = taken

        def listed() -> str:
            return tuple_of(
                self.entries(c) if type(c) is Entries else self._entry(c) for c in children
            )

        if recipe.slots is None:
            return self._once(value, lambda: source.call(recipe.assemble, listed()))

        def fill(made: str) -> str:
            filled = source.call(recipe.fill, made, listed())
            for annex in registers.annexes_of(value):
                filled = source.call(annex.apply, filled, self(annex.notes()))
            return filled

        blank = source.call(recipe.make, *map(source.name_for, recipe.fixed))
        return self._once(value, lambda: blank, fill)

    def _array(self, array: np.ndarray) -> str:
        """A view is made as a view again, so that a later change shows in both."""
        base, name_for = array.base, self.source.name_for
        if type(base) is not np.ndarray or array.dtype.hasobject or not base.flags.forc:
            return f"{name_for(array.copy('K'))}.copy('K')"
        layout = map(name_for, (array.shape, array.dtype))
        offset, strides = name_for(array.ctypes.data - base.ctypes.data), name_for(array.strides)
        return self.source.call(np.ndarray, *layout, self(base), offset, strides)

    def _once(self, value: Any, make: Any, fill: Any = None) -> str:
        """An object is made when first needed, and before its content, which allows cycles."""
        if not self._memo:
            self._memo = self.source.fresh("made")
            self.definitions.append(f"{self._memo} = {{}}")
        name = self.source.fresh("build")
        self._known[id(value)] = f"{name}()", value
        made = f"{self._memo}['{name}']"
        steps = [f"{made} = {make()}", *([fill(made)] if fill else [])]
        body = [f"if '{name}' not in {self._memo}:", *indented(steps), f"return {made}"]
        self.definitions += [f"def {name}():", *indented(body)]
        return f"{name}()"

    def _lasting(self, value: Any) -> str:
        """A variable or a layer that this call made. The trace is then good for this call only."""
        trace = current()
        if execution.is_spent_tape(value):
            watched = self(tuple(value.watched_variables()))
            return self.source.call(execution.spent_tape, self.source.name_for(value), watched)
        if isinstance(value, (Iterator, tf.GradientTape)):
            refuse("escaping-object", f"A {type(value).__name__} is stored or returned.")
        self._known[id(value)] = self.source.name_for(value), value
        if isinstance(value, _NATIVE_STATE):
            trace.is_cacheable = False
        elif hasattr(value, "__dict__") and not isinstance(value, (*_VALUES, type)):
            trace.is_cacheable = False
            self._keep_attributes(vars(value))
        return self._known[id(value)][0]

    def _keep_attributes(self, namespace: dict[str, Any]) -> None:
        for name, held in namespace.items():
            if parts.holds_graph_values(held):
                self.lasting_slots.append(Item(namespace, name))
            for leaf in filter(_is_new_atom, parts.leaves_of(held)):
                if id(leaf) not in self._known:
                    self._lasting(leaf)


def _is_converted(value: Any, node: Node) -> bool:
    """A tuple that stands for an old one holds tensors where that holds NumPy arguments."""
    return isinstance(value, tuple) and node.is_argument and value is not node.example


def _is_new_atom(value: Any) -> bool:
    if not (current().journal.birth(value) and parts.is_atom(value)):
        return False
    return not (parts.belongs_to_graph(value) or isinstance(value, Iterator))


_STAND_INS: dict[type, Any] = {
    Dynamic: Rebuild._dynamic,
    Deferred: Rebuild._deferred,
    Choice: Rebuild._choice,
    Poison: Rebuild._poison,
    sources.Range: Rebuild._range,
    shapes.Shape: Rebuild._shape,
}


class _ItemRebuild(Rebuild):
    """A function from the tensors of one item of a run to that item."""

    def __init__(self, parent: Rebuild, run: ItemRun) -> None:
        super().__init__(parent.source)
        self._parent, self._row = parent, parent.source.fresh("row")
        births = current().journal.births
        known = len(births)
        with graphs.new_graph("item").as_default():
            leaves = [graphs.fake(spec) for spec in run.item.specs()]
            self._sample = run.item.build(iter(leaves))
        self._own = set(itertools.islice(births, known, None))
        self._leaves = {id(leaf): (f"{self._row}[{i}]", leaf) for i, leaf in enumerate(leaves)}

    def define(self) -> str:
        name, result = self.source.fresh("item"), self(self._sample)
        body = [*self.definitions, f"return {result}"]
        self._parent.definitions += [f"def {name}({self._row}):", *indented(body)]
        return name

    def __call__(self, value: Any) -> str:
        is_shared = current().journal.birth(value) and id(value) not in self._own
        return self._parent(value) if is_shared else super().__call__(value)

    def originals(self) -> str:
        return self._parent.originals()

    def output(self, tensor: tf.Tensor) -> str:
        # Building a composite passes its tensors through `Identity` ops.
        while id(tensor) not in self._leaves and tensor.op.type in ("Identity", "EnsureShape"):
            if graphs.is_visible(tensor, graphs.default_graph()):
                break
            tensor = tensor.op.inputs[0]
        return (
            self._leaves[id(tensor)][0]
            if id(tensor) in self._leaves
            else self._parent.output(tensor)
        )

    def _column(self, handle: tf.Tensor, spec: tf.TypeSpec) -> tuple[str, Any]:
        return self(handle), spec.dtype
