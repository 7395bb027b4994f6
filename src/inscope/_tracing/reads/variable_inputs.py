"""Variables that are passed as arguments become inputs, so that all of one kind share a graph.

The program gets a twin, which builds ops as the variable would. If it does anything else with it,
such as look up an optimizer's slot, the trace starts again and is tied to the variable itself.
"""

from __future__ import annotations

from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import variable_twins
from inscope._compat.execution import EagerTensor, no_tape
from inscope._context import Node, TraceLocal, current, thread
from inscope._tracing.core import retries
from inscope._tracing.reads import lifting
from inscope._values import choices

_twins: TraceLocal[dict[Node, variable_twins.Twin]] = TraceLocal(dict)


def lift(node: Node) -> variable_twins.Twin | None:
    """None if the trace is to be tied to this very object."""
    trace, variable = current(), node.example
    if trace.memory.exact or trace.memory.fixes_arguments or trace.memory.pins_variables:
        return None
    if not (node.is_argument and node.spec is None and variable_twins.can_have_twin(variable)):
        return None
    if variable.trainable and not no_tape():
        return None  # A tape outside would list the twin among the variables that it watches.
    lifting.guard_type(node)
    kind, label = variable_twins.kind_of, f"the shape or dtype of {node.label}"
    trace.paths.guard("{0}({1}) == {2}", kind, node, kind(variable), label=label, on_quantity=True)
    retries.loosens_arguments.set(True)
    handle = trace.feed(_handle_of(node), [])
    _twins.get()[node] = variable_twins.Twin(variable, handle, _on_use)
    return _twins.get()[node]


def _handle_of(node: Node) -> Node:
    handle = variable_twins.handle_of(node.example)
    return current().paths.node(variable_twins.HANDLE_OF, node, example=handle, label=node.label)


def _on_use(shows_identity: bool) -> None:
    """Keras may also tell variables apart by their ids, which cannot be seen."""
    trace = thread.trace
    if trace is not None and _twins.get() and (shows_identity or trace.library.has_run):
        _start_again_pinned()


def reveal(value: Any) -> None:
    """For what Python can find out about an object without asking it: its id and its type."""
    if any(type(option) is variable_twins.Twin for option in choices.options_of(value)):
        _start_again_pinned()


def _start_again_pinned() -> NoReturn:
    current().memory.pins_variables = True
    retries.restart()


def node_behind(unread: Any) -> Node | None:
    """The argument whose `assign` has returned `unread`."""
    handle = variable_twins.handle_of(unread)
    return next((node for node, twin in _twins.get().items() if twin.handle is handle), None)


def finish() -> list[Node]:
    """Guards that no argument is a variable that the trace has also met in another way.

    Returns those that the graph uses, which a tape around the call must be told of.
    """
    trace, twins = current(), _twins.get()
    if not twins:
        return []
    _on_use(False)
    handles, others = list(map(_handle_of, twins)), _other_handles()
    if not _are_apart(others, *(handle.example for handle in handles)):
        _start_again_pinned()
    fields = ", ".join(f"{{{place}}}" for place in range(1, len(handles) + 2))
    label = f"which variable {next(iter(twins)).label} is"
    trace.paths.guard(f"{{0}}({fields})", _are_apart, others, *handles, label=label)
    return [node for node, twin in twins.items() if variable_twins.withdraw(twin, trace.graph)]


def _other_handles() -> frozenset[int]:
    """Their ids last: the graph holds what it captures, and other guards hold the variables."""
    trace = current()
    met = [s.example for s in trace.paths.steps if type(s) is Node and s.lifted is None]
    met += [s.lifted[0] for s in trace.paths.steps if type(s) is Node and s.lifted is not None]
    met = [value for value in met if type(value) is variable_twins.Plain]
    captured = [t for t in trace.graph.external_captures if type(t) is EagerTensor]
    handles = [*map(variable_twins.handle_of, met), *captured]
    return frozenset(id(handle) for handle in handles if handle.dtype == tf.resource)


def _are_apart(others: frozenset[int], *handles: tf.Tensor) -> bool:
    ids = set(map(id, handles))
    return len(ids) == len(handles) and ids.isdisjoint(others)
