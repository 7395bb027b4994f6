"""Control edges that make a graph stop where eager code would.

An effect waits for each earlier op that may fail, and such an op waits for each earlier effect. It
runs even if its result is dropped. A call's graph also *commits last*: what may fail, and depends
on no effect, runs before the first effect. If that fails nothing has happened yet, and the call
can run eagerly instead. Where ops may fail on both sides of the first effect, a *mark* tells.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import effects, graphs
from inscope._context import TraceLocal, thread
from inscope._effects import dropped, traits
from inscope._effects.needs import Needs
from inscope._effects.traits import Trait

_SPECULATIVE = ("Range", "TensorList", "Optional")
"""The tracer builds ops of these kinds that it may not use, and that eager code never runs."""

regions: TraceLocal[set[tf.Graph]] = TraceLocal(set)
"""The graphs of the loops and branches that have not been put in order yet."""
noted: TraceLocal[dict[tf.Operation, Trait]] = TraceLocal(dict)
"""What only the tracer knows of an op."""


class Mark:
    """A flag that a graph raises before its first effect, and lowers when it has run to its end.

    Any graph can name it, so that none has to capture it. Concurrent calls share it, as they do the
    state that they write.
    """

    _numbers = itertools.count()

    def __init__(self) -> None:
        self._name = f"inscope_mark_{next(self._numbers)}"

    def _handle(self) -> tf.Tensor:
        return tf.raw_ops.VarHandleOp(dtype=tf.bool, shape=[], shared_name=self._name)

    def set(self, value: bool) -> tf.Operation:
        with tf.device("/CPU:0"):
            return tf.raw_ops.AssignVariableOp(resource=self._handle(), value=value)

    def create(self) -> None:
        self.set(False)
        with tf.device("/CPU:0"):
            weakref.finalize(self, _destroy, self._handle()).atexit = False

    def take(self) -> bool:
        with tf.device("/CPU:0"):
            was_raised = tf.raw_ops.ReadVariableOp(resource=self._handle(), dtype=tf.bool)
        self.set(False)
        return bool(was_raised)


def _destroy(handle: tf.Tensor) -> None:
    with tf.init_scope():
        tf.raw_ops.DestroyResourceOp(resource=handle)


mark: TraceLocal[Mark] = TraceLocal(Mark)


class Order:
    """Puts one finished graph in order."""

    def __init__(self, graph: tf.Graph) -> None:
        self.graph = graph
        self._needs = {op: _needed_by(op) for op in graph.get_operations()}
        self.ops = self._in_program_order()
        self.traits = {op: _traits_of(op) for op in self.ops}
        self.whole = traits.union(list(self.traits.values()))
        self.late = [op for op in self.ops if Trait.FAILS in self.traits[op]]
        """The ops that may fail, but for those that `commit_last` has moved."""
        self._loose: set[tf.Operation] = set()
        """The risks that no later op is sure to wait for."""
        self._covered: set[tf.Operation] = set()
        self._risks: list[tf.Operation] = []
        self._effects: list[tf.Operation] = []
        self._passed: list[tf.Operation] = []
        self._done: list[tf.Operation] = []
        self._order_callbacks()

    def _in_program_order(self) -> list[tf.Operation]:
        """A gradient gives a loop new inputs, younger than the loop, that must come before it."""
        placed: dict[tf.Operation, None] = {}
        pending = list(reversed(self._needs))
        while pending:
            missing = [op for op in self._needs[pending[-1]] if op not in placed]
            if missing:
                pending += missing
            else:
                placed[pending.pop()] = None
        return list(placed)

    def _wait(self, op: tf.Operation, earlier: list[tf.Operation]) -> None:
        effects.wait_for(op, earlier)
        self._needs.setdefault(op, []).extend(earlier)

    def _order_callbacks(self) -> None:
        """TensorFlow orders a variable's uses by its handle, which a callback is not given."""
        if Trait.RUNS_PYTHON not in self.whole:
            return
        callback: list[tf.Operation] = []
        uses: list[tf.Operation] = []
        for op in self.ops:
            if Trait.RUNS_PYTHON in self.traits[op]:
                self._wait(op, callback + uses)
                callback, uses = [op], []
            elif graphs.is_stateful(op) and any(t.dtype == tf.resource for t in op.inputs):
                self._wait(op, callback)
                uses.append(op)

    def keep_dropped(self, results: Iterable[tf.Tensor]) -> None:
        """Has each op that may fail run, whether its result is read or not."""
        if not self.late:
            return
        results = list(results)
        live, needs = {tensor.op for tensor in results}, Needs(self.graph)
        needs.add(results)
        needs.run(op for op in self.ops if Trait.ACTS in self.traits[op])
        for op in reversed(list(self.ops)):
            traits_ = self.traits[op]
            is_risk = _is_risk(op, traits_)
            if is_risk and dropped.keep_risk(needs, op, lambda o: _is_risk(o, _traits_of(o))):
                self._loose.add(op)
            if op in live or is_risk or Trait.ACTS in traits_:
                live.update(tensor.op for tensor in op.inputs)
            elif Trait.FAILS in traits_:
                self.traits[op] &= ~Trait.FAILS
                self.late.remove(op)

    def commit_last(self) -> bool:
        """Moves ahead of all effects what may fail and needs none. True if there is any such op."""
        self._free_checks()
        after: set[tf.Operation] = set()
        for op in self.ops:
            if Trait.ACTS in self.traits[op] or not after.isdisjoint(self._needs[op]):
                after.add(op)
        risks, self.late = self.late, [op for op in self.late if op in after]
        self.ops.sort(key=after.__contains__)
        return len(self.late) < len(risks)

    def _free_checks(self) -> None:
        """TensorFlow chains all stateful ops that have no resource, and so a check to a print."""
        last: list[tf.Operation] = []
        for op in self.ops:
            if not graphs.is_stateful(op) or any(t.dtype == tf.resource for t in op.inputs):
                continue
            if Trait.ACTS in self.traits[op]:
                self._wait(op, last)
                last = [op]
            elif last and _only_checks(op, self.traits[op]):
                kept = [other for other in op.control_inputs if other is not last[0]]
                effects.wait_only_for(op, kept)
                self._needs[op] = _needed_by(op)

    def cleans_up_with_effects(self) -> bool:
        """Whether a late op may fail in a block whose clean-up may have an effect."""
        known, late, is_open = noted.get(), set(self.late), False
        for op in self.graph.get_operations():
            is_within = Trait.IS_CLEANED_UP in known.get(op, Trait.NONE)
            if is_open and not is_within and Trait.ACTS in self.traits.get(op, Trait.NONE):
                return True
            is_open |= is_within and op in late
        return False

    def fails_before_it_acts(self) -> bool:
        found = (self.traits[op] for op in self.ops)
        first = next((t for t in found if t & (Trait.FAILS | Trait.ACTS)), Trait.NONE)
        return Trait.ACTS_UNMARKED not in first

    def chain(self, flag: Mark | None) -> None:
        """Adds the edges, and raises `flag` before the first effect that does not raise it."""
        if Trait.MEETS_PEERS in self.whole:
            return
        for op in self.ops:
            traits_ = self.traits[op]
            if flag is not None and Trait.ACTS_UNMARKED in traits_:
                raising, flag = self._added(functools.partial(flag.set, True)), None
                self._wait(raising, self._after_risks())
                self._passed = [raising]
                self._effects.append(raising)
            if traits_ & (Trait.ACTS | Trait.EXITS):
                self._wait(op, self._after_risks())
            if Trait.FAILS in traits_:
                self._wait(op, self._after_effects())
                self._risks.append(op)
            if Trait.ACTS in traits_:
                self._effects.append(op)

    def end_after_risks(self) -> None:
        """What follows an arm or a trip waits for its stateful ops, and not for all its results."""
        if self._risks:
            end = self._added(lambda: tf.raw_ops.Assert(condition=True, data=[0]))
            self._wait(end, self._after_risks())

    def lower_at_end(self, flag: Mark) -> None:
        lowering = self._added(functools.partial(flag.set, False))
        self._wait(lowering, self._after_risks() + self._after_effects())

    def _after_risks(self) -> list[tf.Operation]:
        """What to wait for, to come after every op so far that may fail."""
        if self._risks:
            self._passed, self._risks = self._joined(self._passed + self._last_risks()), []
        return self._passed

    def _after_effects(self) -> list[tf.Operation]:
        if self._effects:
            self._done, self._effects = self._joined(self._done + self._effects), []
        return self._done

    def _last_risks(self) -> list[tf.Operation]:
        """An edge from an op keeps Grappler from fusing it, so none is added that others imply."""
        last = []
        for risk in reversed(self._risks):
            last += [risk] if risk in self._loose or risk not in self._covered else []
            pending = [risk]
            while pending:
                if (op := pending.pop()) not in self._covered:
                    self._covered.add(op)
                    pending += self._needs.get(op, ())
        return last

    def _joined(self, ops: list[tf.Operation]) -> list[tf.Operation]:
        if len(ops) <= 2:
            return ops
        with graphs.at_top_of(self.graph):
            join = tf.no_op()
        self._wait(join, ops)
        return [join]

    def _added(self, build: Callable[[], tf.Operation]) -> tf.Operation:
        with graphs.at_top_of(self.graph):
            op = build()
        effects.must_run(op)
        return op


def _is_risk(op: tf.Operation, traits_: Trait) -> bool:
    """Whether eager code would run the op, and might see it fail."""
    if Trait.FAILS not in traits_ or Trait.MAY_BE_UNUSED in traits_:
        return False
    return not op.type.startswith(_SPECULATIVE)


def _only_checks(op: tf.Operation, traits_: Trait) -> bool:
    return op.type.startswith(("Assert", "CheckNumerics")) or Trait.NEEDS_UNDOING in traits_


def _needed_by(op: tf.Operation) -> list[tf.Operation]:
    return [*(tensor.op for tensor in op.inputs), *op.control_inputs]


def _traits_of(op: tf.Operation) -> Trait:
    own, extra = traits.of_op(op), noted.get().get(op, Trait.NONE)
    if Trait.EXITS in extra:
        return Trait.EXITS | Trait.FAILS
    return own | extra if Trait.FAILS in own else own


def note(ops: Iterable[tf.Operation], trait: Trait) -> None:
    known = noted.get()
    for op in ops:
        known[op] = known.get(op, Trait.NONE) | trait


@contextlib.contextmanager
def noting(trait: Trait) -> Iterator[None]:
    """Notes `trait` for the ops that a block builds."""
    graph = graphs.default_graph()
    first = graphs.op_count(graph)
    yield
    note(graphs.ops_since(graph, first), trait)


def ordering_regions(
    define: Callable[[tf.Graph], Any], has_python_effects: Callable[[], bool]
) -> Callable[[tf.Graph], Any]:
    """Steps in where TensorFlow makes a function of a loop's body or an arm."""

    def ordered(graph: tf.Graph) -> Any:
        trace = thread.trace
        if trace is not None and graph in regions.get():
            regions.get().remove(graph)
            if not effects.is_in_xla(graph):
                _order_region(graph, None if trace.is_guest else mark.get(), has_python_effects)
        return define(graph)

    return ordered


def order_foreign(graph: tf.Graph, results: Iterable[tf.Tensor]) -> None:
    """For a graph that is not ours. With no effects it stays as it is, for converters to read."""
    if not effects.is_in_xla(graph) and Trait.ACTS in (order := Order(graph)).whole:
        order.keep_dropped(results)
        order.chain(None)


def _order_region(
    graph: tf.Graph, flag: Mark | None, has_python_effects: Callable[[], bool]
) -> None:
    order = Order(graph)
    if flag is not None or Trait.ACTS in order.whole:
        order.keep_dropped(graph.outputs)
    whole = traits.union(list(order.traits.values()))
    # A loop pays for its mark on every trip, and only an eager call with more to do repays that.
    is_worth_marking = not effects.is_in_loop(graph) or (
        order.fails_before_it_acts() and has_python_effects()
    )
    if flag is None or Trait.ACTS_UNMARKED not in whole or not is_worth_marking:
        order.chain(None)
    else:
        order.chain(flag)
        whole = whole & ~Trait.ACTS_UNMARKED | Trait.MARKS
    if Trait.ACTS in whole or not (flag is None or effects.is_loop_body(graph)):
        order.end_after_risks()
    traits.of_graphs[graph] = whole
