"""`tf.while_loop`, `tf.cond` and `tf.switch_case`, whose functions may change Python state too."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._tracing.core import exits, ops
from inscope._tracing.core.registers import Register
from inscope._tracing.core.trace import Unreachable
from inscope._tracing.iteration import statements
from inscope._tracing.libraries import crossing
from inscope._tracing.regions.branches import Arm, Fork
from inscope._tracing.regions.loops import Loop, TestWrites, Trips


def cond(pred: Any, true_fn: Any, false_fn: Any, name: str = "cond") -> Any:
    if isinstance(pred, tf.Tensor) and pred.dtype != tf.bool:
        pred = ops.truth(pred).tensor  # Eagerly, any tensor may be the condition.
    return _fork([true_fn, false_fn], lambda fns: graphs.stock_cond(pred, *fns, name=name))


def case(branch_index: Any, branch_fns: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
    return _fork(branch_fns, lambda fns: graphs.stock_case(branch_index, fns, *args, **kwargs))


def _fork(functions: Sequence[Callable[[], Any]], emit: Any) -> Any:
    return Fork([Arm(function) for function in functions], is_raw=True).run(emit)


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
    loop = Loop(cond, step, lambda: Trips(most), None, list(loop_vars), None, options)
    if shape_invariants is not None:
        loop.own_shapes = list(shape_invariants)
    try:
        final = loop.run()
    except TestWrites:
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
        if tf.is_tensor(leaf) or isinstance(leaf, tf.TensorArray)
        else tf.convert_to_tensor(leaf)
    )
