"""When a variable is used. Eagerly a tape watches only those on the path that is taken."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import tensorflow as tf

from inscope._compat import regions
from inscope._gradients import branches, trips
from inscope._gradients.flags import ALWAYS, NEVER, Flag, either


def when_used(handle: tf.Tensor, counts: Callable[[tf.Operation], bool] = lambda _: True) -> Flag:
    """A region whose own tensors decide it is given a further output that tells."""
    users = [op for op in dict.fromkeys(handle.consumers()) if counts(op)]
    if not all(regions.body_of(op) or regions.arms_of(op) for op in users):
        return ALWAYS
    with regions.inside(handle.graph):
        return either((_in_loop if regions.body_of(op) else _in_arms)(op, handle) for op in users)


def is_certain_after_a_trip(handle: tf.Tensor) -> bool:
    """Whether only a loop of no trips can leave it unused."""
    for op in handle.consumers():
        body, arms = regions.body_of(op), regions.arms_of(op)
        inner = (_inputs_for(handle, op, graph) for graph in ([body] if body else arms))
        if all(any(map(is_certain_after_a_trip, inputs)) for inputs in inner):
            return True
    return False


def _inputs_for(handle: tf.Tensor, op: tf.Operation, graph: tf.Graph) -> list[tf.Tensor]:
    pairs = zip(graph.inputs, regions.feeds_of(op), strict=True)
    return [inner for inner, outer in pairs if outer is handle]


def _within(handle: tf.Tensor, op: tf.Operation, graph: tf.Graph) -> Flag:
    return either(map(when_used, _inputs_for(handle, op, graph)))


def _in_loop(op: tf.Operation, handle: tf.Tensor) -> Flag:
    body = regions.body_of(op)
    if _within(handle, op, regions.condition_of(op)) != NEVER:
        return ALWAYS
    flag = _within(handle, op, body)
    if flag in (ALWAYS, NEVER):
        return flag & trips.when_run(op)
    so_far = regions.add_loop_variable(op, tf.constant(False), [])
    with regions.inside(body):
        body.outputs.append(tf.logical_or(so_far, flag.tensor()))
    regions.update(op)
    return Flag.of(op.outputs[-1])


def _in_arms(op: tf.Operation, handle: tf.Tensor) -> Flag:
    arms: Sequence[tf.Graph] = regions.arms_of(op)
    flags = [_within(handle, op, arm) for arm in arms]
    if set(flags) <= {ALWAYS, NEVER}:
        return either(map(Flag.__and__, branches.when_taken(op), flags))
    for arm, flag in zip(arms, flags, strict=True):
        with regions.inside(arm):
            arm.outputs.append(tf.identity(flag.tensor()))
    regions.update(op)
    return Flag.of(op.outputs[-1])
