"""Keras 3 keeps losses in `layer._losses`, and totals them in a Python loop."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from inscope._compat import execution, keras3
from inscope._compat.patches import Patch
from inscope._context import current, thread
from inscope._keras import crossentropy, losses
from inscope._state import containers
from inscope._state.slots import Content
from inscope._tracing.containers import mappings, sequences
from inscope._tracing.core import switch
from inscope._tracing.libraries import crossing, rewriting
from inscope._tracing.libraries.adoption import Extension
from inscope._tracing.reads import access
from inscope._values import parts
from inscope._values.runs import ItemRun


def extension() -> Extension:
    names = keras3.Names()
    for cls in names.tracked_containers:
        containers.WRAPPERS[cls] = containers.Wrapper(_itself, keras3.admit)
    finding_logits = functools.partial(crossentropy.finding_logits, names.epsilon, False)
    return Extension(
        opened=frozenset(names.stateful_functions),
        patches=(
            Patch(*names.aggregate_loss, _aggregating_runs),
            Patch(*names.seed_reader, functools.partial(_guarded, names.seed_generator)),
            Patch(*names.over_time, _traced_if_length_is_unknown),
            *(Patch(*place, finding_logits) for place in names.logit_finders),
            *(Patch(*place, _traced_if_there_are_losses) for place in names.loss_readers),
        ),
        bookkeeping=keras3.BOOKKEEPING,
        scratch=keras3.SCRATCH,
        traced=keras3.TRACED,
        fixed=names.fixed_classes,
        first_users=names.first_users,
        ambient=names.ambient,
        scope=names.autocasting,
        wrap=lambda owner, value: (
            _tracked(owner, value) if isinstance(owner, names.trackers) else None
        ),
    )


def _guarded(current_generator: Callable[[], Any], stock: Callable[[], Any]) -> Callable[[], Any]:
    def read() -> Any:
        generator, trace = stock(), thread.trace
        if trace is not None and not execution.is_eager():
            label = "Keras's global seed generator"
            held = trace.paths.fixed(generator, label)
            trace.paths.guard("{0}() is {1}", current_generator, held, label=label)
        return generator

    return read


def _itself(container: Any) -> Any:
    return container


def _traced_if_there_are_losses(stock: Callable[..., Any]) -> Any:
    """Most layers have none, which the guard on their settings checks for all of them at once."""

    def method(layer: Any) -> Any:
        if not (switch.is_tracing() and keras3.has_losses(layer, lambda held: Content(held).get())):
            return stock(layer)
        found = crossing.export_result(rewriting.rewritten(stock)(layer))
        # Keras goes on to add to the list, which must then not be taken for the one it was lent.
        return None if found is None else list(found)

    return method


def _traced_if_length_is_unknown(stock: Callable[..., Any]) -> Any:
    """`TimeDistributed` would take a path that it never does eagerly, and map the wrong axis."""

    @functools.wraps(stock)
    def call(layer: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        is_open = switch.is_tracing() and parts.is_symbolic(inputs) and inputs.shape[1] is None
        return (rewriting.rewritten(stock) if is_open else stock)(layer, inputs, *args, **kwargs)

    return call


def _aggregating_runs(stock: Callable[..., Any]) -> Any:
    def aggregate(trainer: Any, loss: Any) -> Any:
        if type(loss) is not ItemRun or not switch.is_tracing():
            return stock(trainer, loss)
        return losses.total(loss, lambda term: stock(trainer, term))

    return aggregate


def _tracked(owner: Any, value: Any) -> Any:
    """Keras 3 stores a copy of a container, and of each container inside it."""
    if isinstance(value, dict):
        copy = containers.blank_like(access.storage_of(value))
        copy.update({key: _within(owner, item) for key, item in mappings.snapshot(value).items()})
    elif isinstance(value, list):
        copy = [_within(owner, item) for item in sequences.new_list(sequences.entries(value))]
    elif isinstance(value, set):
        copy = set(sequences.items(value))
    else:
        return value
    return current().made(crossing.run(keras3.track_shallowly, owner, copy))


def _within(owner: Any, item: Any) -> Any:
    return _tracked(owner, item) if containers.is_container(item) else item
