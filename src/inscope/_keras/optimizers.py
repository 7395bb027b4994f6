"""An optimizer leaves alone a variable whose gradient is None, where the graph decides that too.

It is given zeros, which clipping and scaling take as they take None, and each change to such a
variable goes in a branch.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import optimizers
from inscope._compat.patches import Patch
from inscope._context import TraceLocal
from inscope._gradients.flags import ALWAYS, Flag, either
from inscope._tracing.calls import tapes
from inscope._tracing.core import switch
from inscope._tracing.libraries import missing_gradients
from inscope._tracing.libraries.adoption import Extension

_flags: TraceLocal[dict[int, Flag]] = TraceLocal(dict)
"""By the id of its handle, when each variable has a gradient in the step that is being applied."""


def extension(package: str, is_third: bool) -> Extension:
    names = optimizers.Names(package, is_third)
    makers = (
        *((place, _taking_two_lists) for place in names.with_two_lists),
        *((place, _taking_pairs) for place in names.with_pairs),
        *((place, _one_by_one) for place in names.one_by_one),
    )
    tapes.OPTIMIZERS.update(cls for (cls, _), _ in makers)
    return Extension(patches=tuple(Patch(*place, make) for place, make in makers))


def _taking_two_lists(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def apply(optimizer: Any, grads: Any, trainable_variables: Any = None) -> Any:
        if not _are_uncertain(grads):
            return stock(optimizer, grads, trainable_variables)
        given = None if trainable_variables is None else list(trainable_variables)
        with _skipping(optimizer, grads, given or optimizers.own_variables(optimizer)) as zeros:
            return stock(optimizer, zeros, given)

    return apply


def _taking_pairs(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def apply_gradients(optimizer: Any, grads_and_vars: Any, *args: Any, **kwargs: Any) -> Any:
        pairs = list(grads_and_vars)
        if not _are_uncertain(gradient for gradient, _ in pairs):
            return stock(optimizer, pairs, *args, **kwargs)
        given, variables = zip(*pairs, strict=True)
        with _skipping(optimizer, given, variables) as zeros:
            return stock(optimizer, list(zip(zeros, variables, strict=True)), *args, **kwargs)

    return apply_gradients


def _one_by_one(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def method(optimizer: Any, grads: Any) -> Any:
        if not _are_uncertain(grads):
            return stock(optimizer, grads)
        found = stock(optimizer, list(map(missing_gradients.unchecked, grads)))
        return list(map(missing_gradients.noted_like, found, grads))

    return method


def _are_uncertain(gradients: Any) -> bool:
    return switch.is_tracing() and any(map(missing_gradients.note_of, gradients))


@contextlib.contextmanager
def _skipping(
    optimizer: Any, given: Sequence[Any], variables: Sequence[Any]
) -> Iterator[list[Any]]:
    """Gives what the optimizer is to apply. Where it cannot skip, that keeps its notes."""
    inner = optimizers.innermost(optimizer)
    is_alone = tf.distribute.get_strategy().num_replicas_in_sync == 1
    if not (is_alone and optimizers.can_skip(inner, list(variables))):
        yield list(given)
        return
    notes = [missing_gradients.note_of(gradient) for gradient in given]
    flags = [n.present if n else ALWAYS for n, g in zip(notes, given, strict=True) if g is not None]
    missing_gradients.require(either(flags), "No variable has a gradient.", ValueError)
    skipped = []
    for note, variable in zip(notes, variables, strict=False):
        if note and optimizers.tells_sparse_from_dense(inner):
            missing_gradients.require(note.is_as_eagerly | ~note.present)
        if note and not either(flags).implies(note.present):
            skipped.append((variable, note.present))
    with contextlib.ExitStack() as stack:
        stack.enter_context(_flags.holding({id(v.handle): flag for v, flag in skipped}))
        for patch in _patches(type(inner), skipped):
            stack.enter_context(patch)
        yield list(map(missing_gradients.unchecked, given))


def _patches(cls: type, skipped: list[tuple[Any, Flag]]) -> Iterator[Patch]:
    yield from (Patch(cls, name, _updating) for name in optimizers.UPDATES if hasattr(cls, name))
    if hasattr(cls, optimizers.DECAY):
        yield Patch(cls, optimizers.DECAY, _decaying)
    for variable, flag in skipped:
        if variable.constraint is not None:
            yield Patch(variable, optimizers.CONSTRAINT, functools.partial(_constraining, flag))


def _flag_of(variable: Any) -> Flag:
    return _flags.get().get(id(variable.handle), ALWAYS) if switch.is_tracing() else ALWAYS


def _only_if(flag: Flag, change: Callable[[], Any]) -> Any:
    def changed() -> None:
        with _flags.holding({}):
            change()

    if flag == ALWAYS:
        return change()
    tf.cond(flag.tensor(), changed, lambda: None)
    return tf.no_op()


def _updating(stock: Callable[..., Any]) -> Any:
    def update(optimizer: Any, gradient: Any, variable: Any, *args: Any, **kwargs: Any) -> Any:
        method = stock.__get__(optimizer, type(optimizer))
        return _only_if(_flag_of(variable), lambda: method(gradient, variable, *args, **kwargs))

    return update


def _decaying(stock: Callable[..., Any]) -> Any:
    def decay(optimizer: Any, variables: Sequence[Any]) -> None:
        groups: dict[Flag, list[Any]] = {}
        for variable in variables:
            flag = ALWAYS if optimizer.weight_decay is None else _flag_of(variable)
            groups.setdefault(flag, []).append(variable)
        for flag, group in groups.items():
            _only_if(flag, functools.partial(stock, optimizer, group))

    return decay


def _constraining(flag: Flag, stock: Callable[..., Any]) -> Any:
    return lambda variable: tf.where(flag.tensor(), stock(variable), variable)
