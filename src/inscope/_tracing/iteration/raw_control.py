"""`tf.while_loop`, `tf.cond` and `tf.switch_case`, whose functions may change Python state too."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import current, refuse
from inscope._tracing.core import exits, ops
from inscope._tracing.core.registers import Register
from inscope._tracing.core.trace import Unreachable
from inscope._tracing.iteration import statements
from inscope._tracing.libraries import crossing
from inscope._tracing.regions.branches import Arm, Fork
from inscope._tracing.regions.loops import Loop, TestWrites, Trips
from inscope._values import choices, forms, logits, parts
from inscope._values.standins import Choice, Dynamic


def cond(pred: Any, true_fn: Any, false_fn: Any, name: str = "cond") -> Any:
    if isinstance(pred, tf.Tensor) and pred.dtype != tf.bool:
        pred = ops.truth(pred).tensor  # Eagerly, any tensor may be the condition.
    return _fork([true_fn, false_fn], lambda fns: graphs.stock_cond(pred, *fns, name=name))


def case(branch_index: Any, branch_fns: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
    return _fork(branch_fns, lambda fns: graphs.stock_case(branch_index, fns, *args, **kwargs))


def _fork(functions: Sequence[Callable[[], Any]], emit: Callable[..., Any]) -> Any:
    """TensorFlow makes new tensors of the results, so those with Keras's notes are carried too."""
    noted: dict[int, Register] = {}

    def noting(function: Callable[[], Any]) -> Any:
        result = function()
        for index, leaf in enumerate(tf.nest.flatten(result)):
            if parts.is_symbolic(leaf) and len(forms.Tensor.of(leaf).specs()) > 1:
                noted.setdefault(index, Register.beside(holder, None)).put(leaf)
        return result

    holder = current().made(types.SimpleNamespace())
    arms = [Arm(functools.partial(noting, function)) for function in functions]
    result = Fork(arms, is_raw=True).run(emit)
    for index, register in noted.items():
        _pass_on_notes(register.get(), tf.nest.flatten(result)[index])
    return result


def _pass_on_notes(carried: Any, result: tf.Tensor) -> None:
    options = [option for option in choices.options_of(carried) if option is not None]
    if len(options) > 1:
        refuse("cannot-carry", "A tensor decides whether this result has a Keras mask.")
    (tensor,), is_there = options, None
    if tensor is not carried:
        is_there = choices.where(carried, lambda option: option is not None).tensor
    if (note := logits.note_on(tensor)) is not None:
        flags = [flag for flag in (note.is_there, is_there) if flag is not None]
        filled = (
            note.logits
            if is_there is None
            else graphs.stock_cond(is_there, lambda: note.logits, lambda: result)
        )
        logits.attach(result, logits.Note(filled, tf.reduce_all(flags) if flags else None))
    if is_there is None and tensors.mask_of(tensor) is not None:
        tensors.set_mask(result, tensors.mask_of(tensor))


class _LoopNotes:
    """TensorFlow makes new tensors of a loop's variables, so their logits are carried beside."""

    def __init__(self, loop_vars: Any) -> None:
        self._registers = {
            index: Register(_noted(leaf))
            for index, leaf in enumerate(tf.nest.flatten(list(loop_vars)))
            if isinstance(leaf, tf.Tensor) and leaf.dtype.is_floating
        }

    def passing(self, step: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
        def step_with_notes(*values: Any) -> list[Any]:
            result = step(*self.on(values))
            for index, leaf in enumerate(tf.nest.flatten(result)):
                register = self._registers.get(index)
                if register is not None and _has_logits(noted := _noted(leaf), register.get()):
                    register.put(noted)
            return result

        return step_with_notes

    def on(self, values: Sequence[Any]) -> Sequence[Any]:
        """The loop's variables, with the notes that they have by now."""
        held = {i: r.get() for i, r in self._registers.items() if _has_logits(r.get())}
        if not held:
            return values
        leaves = tf.nest.flatten(list(values))
        for index, (behind, is_there) in held.items():
            note = logits.Note(behind, None if is_there is True else is_there.tensor)
            leaves[index] = logits.attach(tf.identity(leaves[index]), note)
        return tf.nest.pack_sequence_as(list(values), leaves)  # type: ignore[no-any-return]


def _has_logits(*noted: tuple[Any, Any]) -> bool:
    return any(is_there is not False for _, is_there in noted)


def _noted(leaf: Any) -> tuple[Any, Any]:
    """A tensor's logits, or else itself to fill their place, and whether they are logits."""
    note = logits.note_on(leaf) if isinstance(leaf, tf.Tensor) else None
    if note is None:
        return leaf, False
    return note.logits, True if note.is_there is None else Dynamic(note.is_there, bool)


class _HasMask(BaseException):
    """A loop variable has a Keras mask. A trip may drop that, which only our own loops can say."""


def _unmasked(values: Any) -> Any:
    leaves = filter(parts.is_symbolic, tf.nest.flatten(values))
    if any(tensors.mask_of(leaf) is not None for leaf in leaves):
        raise _HasMask
    return values


def while_loop(
    cond: Any,
    body: Any,
    loop_vars: Any,
    shape_invariants: Any = None,
    return_same_structure: bool = True,
    **options: Any,
) -> Any:
    step = functools.partial(_step, body)
    most = options.get("maximum_iterations")
    notes = _LoopNotes(loop_vars)
    loop = Loop(
        cond,
        notes.passing(lambda *own: _unmasked(step(*own))),
        lambda: Trips(most),
        None,
        list(loop_vars),
        None,
        options,
    )
    if shape_invariants is not None:
        loop.own_shapes = list(shape_invariants)
    try:
        _unmasked(loop.own)
        final = notes.on(loop.run())
    except (TestWrites, _HasMask):
        final = _as_python_loop(cond, step, loop_vars, most)
    except (ValueError, TypeError) as error:
        # Eagerly, a loop variable may change its shape or type from one trip to the next.
        if not graphs.is_loop_mismatch(error) or shape_invariants is not None:
            raise
        final = _as_python_loop(cond, step, loop_vars, most)
    flat = tf.nest.flatten(final, expand_composites=True)
    if not return_same_structure and len(flat) == 1:
        return flat[0]
    return type(loop_vars)(*final) if hasattr(loop_vars, "_fields") else type(loop_vars)(final)


def _step(body: Any, *values: Any) -> list[Any]:
    try:
        result = body(*map(crossing.absorb, values))
    except (Exception, Unreachable) as error:
        exits.leave_raw(error)
    return list(result) if isinstance(result, (list, tuple)) else [result]


def _as_python_loop(cond: Any, step: Any, loop_vars: Any, most: Any) -> list[Any]:
    structure = list(loop_vars)
    leaves = [_as_tensor(leaf) for leaf in tf.nest.flatten(structure)]
    state, trips = Register(tuple(leaves)), Register(tf.constant(0))

    def values() -> Any:
        return tf.nest.pack_sequence_as(structure, list(state.get()))

    def condition() -> Any:
        goes = (
            cond(*values()) if most is None else tf.logical_and(trips.get() < most, cond(*values()))
        )
        return ops.truth(goes)

    def trip() -> None:
        state.put(tuple(map(_as_tensor, tf.nest.flatten(step(*values())))))
        trips.put(trips.get() + 1)

    statements.tensor_while(condition(), condition, trip, None, None, most)
    return values()  # type: ignore[no-any-return]


def _as_tensor(leaf: Any) -> Any:
    return (
        leaf
        if tf.is_tensor(leaf) or isinstance(leaf, (tf.TensorArray, Choice))
        else tf.convert_to_tensor(leaf)
    )
