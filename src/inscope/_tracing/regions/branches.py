"""Tensor branches. Each arm is traced once, and what any arm changed becomes an output of all."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import types
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import MISSING, PLAIN, TraceLocal, current, refuse
from inscope._rewrite.operators import Scope
from inscope._state.journal import Region
from inscope._state.slots import Slot
from inscope._tracing.core import closed, exits, switch, unwatched
from inscope._tracing.core.trace import Unreachable
from inscope._tracing.regions import carrying, reach
from inscope._values import checks, choices, copying, parts, scalars
from inscope._values.forms import Form, Union, with_tails
from inscope._values.lattice import Describer, Shared, join_all
from inscope._values.standins import Choice, Dynamic, HostValue, Poison

RECURSION_LIMIT = 16
_RESULT = "result"
_open_arms: TraceLocal[list[types.CodeType | None]] = TraceLocal(list)
_merged: TraceLocal[dict[Hashable, tuple[Any, ...]]] = TraceLocal(dict)
"""The one tensor that stands for each choice among tensors."""


@dataclasses.dataclass(eq=False)
class Arm:
    run: Callable[[], Any]
    facts: tuple[Any, Sequence[int]] | None = None
    """A tag, and the options that it can have in this arm."""
    may_be_invalid: bool = True
    """Whether the arm is for a placeholder value such as None, on which eager code fails too."""
    region: Region | None = None
    values: dict[Hashable, Any] = dataclasses.field(default_factory=dict)
    """What leaves the arm, by the identity of its slot."""
    error: BaseException | None = None

    @contextlib.contextmanager
    def revisited(self) -> Iterator[Region]:
        assert self.region is not None
        with self.region.graph.as_default(), current().journal.revisit(self.region):
            yield self.region


@dataclasses.dataclass
class Fork:
    """One op with several arms: an `If`, a `Case`, or a call, which has a single arm."""

    arms: list[Arm]
    scope: Any = None
    is_raw: bool = False
    """Whether TensorFlow itself carries the arms' results, as for `tf.cond`."""
    checks_errors: bool = False
    """Whether an arm that raises is taken to be unreachable, which the graph then checks."""
    leaves_xla: bool = False
    slots: dict[Hashable, Slot] = dataclasses.field(default_factory=dict)
    forms: dict[Hashable, Form] = dataclasses.field(default_factory=dict)
    has_leaves: bool = False

    def run(self, emit: Callable[[list[Callable[[], Any]]], Any]) -> Any:
        """`emit` builds the op from one function for each arm."""
        self.outer = graphs.default_graph()
        functions = [unwatched.watching(functools.partial(self._branch, a)) for a in self.arms]
        # TensorFlow is given only flat tensors, unless it carries the results itself.
        output = emit(functions) if self.is_raw else closed.call(functools.partial(emit, functions))
        own, leaves = output if self.has_leaves else (output, ())
        exits.after_regions([arm.region for arm in self.arms])
        remaining = iter(leaves)
        values = {key: form.build(remaining) for key, form in self.forms.items()}
        for key, slot in self.slots.items():
            carrying.store(slot, values[key])
        return own if self.is_raw else values.get(_RESULT)

    def _branch(self, arm: Arm) -> Any:
        own = self._trace(arm)
        if any(other.region is None for other in self.arms):
            return own
        self._join()
        self.has_leaves = any(form.specs() for form in self.forms.values())
        if not self.has_leaves:
            return own
        for other in self.arms:
            if other is not arm:
                with other.revisited() as region:
                    graphs.add_outputs(region.graph, self._leaves(other))
        with arm.revisited():
            return own, self._leaves(arm)

    def _trace(self, arm: Arm) -> Any:
        trace = current()
        run = arm.run if len(self.arms) == 1 else reach.watched(arm.run, self.is_raw)
        with carrying.region(self.scope) as region, _counted(arm.run):
            arm.region = region
            if arm.facts:
                choices.assume(*arm.facts)
            try:
                result = run()
            except (Exception, Unreachable) as error:
                if self.is_raw:
                    exits.leave_raw(error)
                arm.error = exits.leave(error, self.checks_errors and arm.may_be_invalid)
                return ()
            for slot, value in region.changes():
                self.slots[slot.identity], arm.values[slot.identity] = slot, value
            trace.keep_alive.append(result)
        if self.is_raw:
            return result
        arm.values[_RESULT] = result
        return ()

    def _join(self) -> None:
        live = [arm for arm in self.arms if arm.error is None]
        with self.outer.as_default():
            for key, slot in self.slots.items():
                for arm in live:
                    if key not in arm.values:
                        arm.values[key] = carrying.value_of(slot)
        described = [self._describe(arm) for arm in live]
        with self.outer.as_default():
            for key in dict.fromkeys(key for forms in described for key in forms):
                self.forms[key] = join_all(forms[key] for forms in described if key in forms)
                if self.leaves_xla:
                    as_stacks = functools.partial(dataclasses.replace, as_stacks=True)
                    self.forms[key] = with_tails(self.forms[key], as_stacks)

    def _describe(self, arm: Arm) -> dict[Hashable, Form]:
        """An object with two references keeps its identity, and its slots are carried instead."""
        kept: frozenset[int] = frozenset()
        with arm.revisited() as region:
            while True:
                describe = Describer(region.serial, region.graph, kept=kept)
                try:
                    return {key: describe(value) for key, value in arm.values.items()}
                except Shared as shared:
                    kept |= {id(shared.value)}
                    for slot in carrying.slots_of(shared.value):
                        self.slots[slot.identity], arm.values[slot.identity] = slot, slot.get()

    def _leaves(self, arm: Arm) -> list[Any]:
        groups = (
            form.flatten(arm.values[key]) if key in arm.values else form.dummies()
            for key, form in self.forms.items()
        )
        return [leaf for group in groups for leaf in group]


@contextlib.contextmanager
def _counted(run: Any) -> Iterator[None]:
    _trace, code = current(), getattr(run, "__code__", None)
    is_programs = code is not None and switch.is_rewritten(code)
    if is_programs and sum(other is code for other in _open_arms.get()) >= RECURSION_LIMIT:
        refuse("recursion", f"This tensor branch is inside itself {RECURSION_LIMIT} times.")
    _open_arms.get().append(code)
    try:
        yield
    finally:
        _open_arms.get().pop()


def _settle_errors(arms: Sequence[Arm], avoids: Callable[[int], Any]) -> None:
    """Checks that no arm was taken whose error the graph cannot raise, and notes what follows."""
    for index, arm in enumerate(arms):
        if isinstance(arm.error, Exception):
            reason = f"This raises {type(arm.error).__name__} for some tensor values."
            if isinstance(arm.error, NameError):
                checks.forbid(avoids(index), reason, arm.error)
            else:
                checks.require(avoids(index), reason, type(arm.error))
    live = [arm for arm in arms if arm.error is None]
    if not live:
        errors = [arm.error for arm in arms if isinstance(arm.error, Exception)]
        raise errors[0] if len(errors) == len(arms) else Unreachable
    facts = [arm.facts for arm in live if arm.facts]
    if facts and len(live) < len(arms):
        choices.assume(facts[0][0], [index for _, indexes in facts for index in indexes])


def choose(
    test: Any,
    if_true: Callable[[], Any],
    if_false: Callable[[], Any],
    scope: Scope | None = None,
    checks_errors: bool = False,
) -> Any:
    """Runs one of two functions. `test` is a bool or a `Dynamic` one."""
    if type(test) is bool:
        return if_true() if test else if_false()
    arms = [Arm(if_true), Arm(if_false)]
    if test.implies:
        arms[0].facts, arms[1].facts = ((test.implies[0], part) for part in test.implies[1:])
    fork = Fork(arms, scope, checks_errors=checks_errors)
    result = fork.run(lambda functions: graphs.stock_cond(test.tensor, *functions))
    _settle_errors(arms, lambda index: test.tensor if index else tf.logical_not(test.tensor))
    return result


def split(
    choice: Choice,
    use: Callable[[Any], Any],
    scope: Scope | None = None,
    checks_errors: bool = True,
) -> Any:
    """`use(option)` for whichever option the graph picks."""
    indexes = list(choice.options)
    arms = [
        Arm(functools.partial(use, option), (choice.tag, [index]), _is_placeholder(option))
        for index, option in choice.options.items()
    ]
    fork = Fork(arms, scope, checks_errors=checks_errors)
    result = fork.run(lambda fns: choices.switch(choice.tag, dict(zip(indexes, fns, strict=True))))
    _settle_errors(arms, lambda index: tf.not_equal(choice.tag, indexes[index]))
    return result


def _is_placeholder(value: Any) -> bool:
    is_empty = type(value) in (list, tuple, dict) and not value
    return is_empty or value is MISSING or type(value) in (*PLAIN, Dynamic, HostValue)


def present(value: Any, on_missing: Callable[[], Any], may_fail: bool = True) -> Any:
    """What a slot holds, or `on_missing()` where it is empty."""
    if type(value) is not Choice and type(value) is not Poison and value is not MISSING:
        return value
    value = choices.narrow(value)
    if type(value) is not Choice:
        _refuse_poison(value)
        return on_missing() if value is MISSING else value
    for option in value.options.values():
        _refuse_poison(option)
    is_set = choices.where(value, lambda option: option is not MISSING)
    if is_set is True:
        return value
    if may_fail:
        return choose(is_set, lambda: choices.narrow(value), on_missing, checks_errors=True)
    return choices.mapped(value, lambda option: on_missing() if option is MISSING else option)


def _refuse_poison(value: Any) -> None:
    if type(value) is Poison:
        refuse(value.kind, value.reason)


def resolve(value: Any) -> Any:
    """Narrows a choice, and makes one value of it if its options are tensors or numbers alike."""
    if type(value) is not Choice:
        return value
    value = choices.narrow(value)
    options = choices.options_of(value)
    if type(value) is not Choice or not all(parts.is_dense(o) or _is_number(o) for o in options):
        return value
    if any(map(parts.is_dense, options)) and not any(map(parts.is_tensor, options)):
        return value  # Variables, which may be assigned to.
    return _merged_once(value)


def _merged_once(choice: Choice) -> Any:
    """A tape must see the same tensor at each use."""
    _trace, graph = current(), graphs.default_graph()
    key = (id(choice.tag), *map(id, choice.options.values()))
    known, result, _, last_op = _merged.get().get(key, (None, None, None, 0))
    has_variable = any(
        parts.is_dense(o) and not parts.is_tensor(o) for o in choice.options.values()
    )
    if has_variable and known is graph and graphs.may_have_assigned(graph, last_op):
        refuse("cannot-carry", "This may be a variable or a tensor, and a variable has changed.")
    if known is None or not (known is graph if has_variable else graphs.is_within(graph, known)):
        read = choices.mapped(choice, lambda o: tf.convert_to_tensor(o) if parts.is_dense(o) else o)
        result = merged(read, copy_objects=False) if type(read) is Choice else read
        result = choice if type(result) is Choice else result
        _merged.get()[key] = graph, result, choice, len(graph.get_operations())
    return result


def _is_number(value: Any) -> bool:
    return type(value) is Dynamic or scalars.type_of(value) not in (None, str, bytes)


def merged(choice: Choice, copy_objects: bool = True) -> Any:
    """One value that stands for a choice, if its options have a form in common."""
    serial = 1 if copy_objects else float("inf")
    try:
        form = join_all(Describer(serial, loose=True)(o) for o in choice.options.values())
    except Shared:
        return choice
    if type(form) is Union:
        return choice
    columns = zip(*(form.flatten(option) for option in choice.options.values()), strict=True)
    candidates = (dict(zip(choice.options, column, strict=True)) for column in columns)
    with current().selecting():
        leaves = [choices.pick(choice.tag, column) for column in candidates]
    with copying.is_building.holding(True):
        return form.build(iter(leaves))


def on_each_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function take a choice as its first argument."""

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        first = resolve(args[0]) if args else None
        if type(first) is Choice:
            return split(first, lambda option: dispatch(option, *args[1:], **kwargs))
        return function(*((first, *args[1:]) if args else ()), **kwargs)

    return dispatch
