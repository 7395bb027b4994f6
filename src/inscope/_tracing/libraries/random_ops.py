"""Stateful random ops, which in a graph would start their stream again with every trace.

    The op has            It becomes
    no seed at all        itself, since it is random anyway
    the global seed       its stateless twin, fed the seed that it would take eagerly
    a seed of its own     the eager op, whose kernel holds the stream: run by the entry if it can
                          be, else called from the graph. In a loop, the twin with a spare seed.
    no twin               the eager op, called from the graph

Where the entry cannot follow, as in a graph that is not ours, it gets a seed that no other has.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import itertools
import random
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import execution, graphs, randomness, shapes
from inscope._compat.patches import Patch
from inscope._context import MISSING, TraceLocal, current, refuse, thread
from inscope._effects import undo
from inscope._state.slots import Item
from inscope._tracing.containers import pinning
from inscope._tracing.libraries import crossing, draws, eager_draws, first_values, held_draws
from inscope._tracing.reads import access
from inscope._tracing.regions import loops
from inscope._values import parts, seeds
from inscope._values.standins import HostValue

_serials = itertools.count()
_new_seed: TraceLocal[Any] = TraceLocal(lambda: MISSING)
"""The global seed that the call has set."""
_taken: TraceLocal[set[tuple[int, int]]] = TraceLocal(set)
"""The seeds of the stateful ops in a graph that is not ours."""


class _Seed(int):
    """A second seed, on its way to an op. As a number, it is one that no other op has."""

    own: Any = None
    place: Any = None
    """In the call's stream, for an op that has no seed of its own."""


@dataclasses.dataclass(frozen=True)
class _Picked:
    """An op's own seed that is picked at random for this one draw, which so starts a stream."""

    tensor: tf.Tensor


def picked_seed(pick: Callable[[], int]) -> Any:
    """What a library passes as `seed` in place of `pick()`, which is then called on each run."""
    if not (_is_building() and _can_be_fed()) or loops.enclosing.get():
        return pick()
    if graphs.in_xla() and not eager_draws.is_in_turn():
        return pick()
    return _Picked(eager_draws.number_from(pick))


def _is_building() -> bool:
    trace = thread.trace
    if trace is None or execution.is_eager():
        return False
    return graphs.is_within(graphs.default_graph(), trace.graph)


def _can_be_fed() -> bool:
    trace = current()
    is_ours = not trace.is_guest and graphs.default_graph() is trace.journal.region.graph
    return is_ours and not shapes.is_called_from(randomness.VECTORIZER)


def _global_seed() -> Any:
    """It is guarded only for being set, so that another seed needs no other trace."""
    if _new_seed.get() is not MISSING:
        return _new_seed.get()
    seed = randomness.global_seed()
    template, label = "({0}() is None) is {1}", "whether there is a global seed"
    current().paths.guard(template, randomness.global_seed, seed is None, label=label)
    return seed


def _pin_global_seed() -> None:
    """For a seed that is built into the graph."""
    if _new_seed.get() is MISSING:
        seed, label = randomness.global_seed(), "the global seed"
        current().paths.guard("{0}() == {1}", randomness.global_seed, seed, label=label)
    else:
        graphs.default_graph().seed = pinning.pinned(_new_seed.get())


def _get_seed(op_seed: Any) -> tuple[Any, Any]:
    if current().is_guest or shapes.is_in_dataset_function():
        return _as_in_any_graph(op_seed)
    if op_seed is None and _global_seed() is None:
        return _unseeded()
    seed = _Seed(random.Random(f"{next(_serials)} {_known(op_seed)}").getrandbits(31))
    if not _can_be_fed():
        return _built_in(seed)
    seed.own = op_seed
    seed.place = draws.Stream.of(False).advance() if op_seed is None else None
    return randomness.key_for(randomness.global_seed()), seed


def _unseeded() -> tuple[None, None]:
    """Under op determinism such a draw is an error, which only the eager op raises as it should."""
    is_error = randomness.demands_seeds()
    current().paths.guard("{0}() is {1}", randomness.demands_seeds, is_error, label="determinism")
    if is_error:
        refuse("eager-only", "Op determinism is enabled, and this draw has no seed.")
    return None, None


def _known(op_seed: Any) -> Any:
    return None if type(op_seed) is _Picked or parts.belongs_to_graph(op_seed) else op_seed


def _built_in(seed: int) -> tuple[int, int]:
    _pin_global_seed()
    return randomness.stock_get_seed(int(seed))  # type: ignore[no-any-return]


def _as_in_any_graph(op_seed: Any) -> tuple[Any, Any]:
    """TensorFlow's own seeds, but two ops never have the same, as those of two regions would.

    A dataset's function is a graph in eager mode too, and so is left as it is.
    """
    _pin_global_seed()
    pair = randomness.stock_get_seed(0 if parts.belongs_to_graph(op_seed) else op_seed)
    if pair[0] is None or shapes.is_in_dataset_function():
        return pair  # type: ignore[no-any-return]
    pair = int(pair[0]), int(pair[1])
    while pair in _taken.get():
        pair = pair[0], random.Random(pair[1] + len(_taken.get())).getrandbits(31)
    _taken.get().add(pair)
    return pair


def _get_dataset_seed(stock: Callable[..., Any], op_seed: Any) -> Any:
    """A dataset takes its seeds as tensors, and starts its own stream from them."""
    if op_seed is None and _can_be_fed() and _global_seed() is not None:
        stream = draws.Stream.of(False)
        return stream.pair(stream.advance())
    _pin_global_seed()
    pair = randomness.stock_get_seed(pinning.pinned(op_seed))
    return tuple(tf.constant(seed or 0, tf.int64) for seed in pair)


def _draw(op: str, stock: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    seed = kwargs.get("seed2")
    if type(seed) is not _Seed:
        return stock(*args, **kwargs)
    given = inspect.signature(stock).bind(*args, **kwargs).arguments
    given = {name: value for name, value in given.items() if name not in ("seed", "seed2", "name")}
    if type(seed.own) is not _Picked and (known := eager_draws.known_before_graph(given, seed.own)):
        return eager_draws.by_entry(stock, known, seed.own)
    twin = (randomness.TWINS_IN_XLA if graphs.in_xla() else randomness.TWINS).get(op)
    if twin is not None and (seeding := _seeding(seed, twin.is_scrambled)):
        return twin.build(**given, **seeding)
    if graphs.in_xla():
        first, second = _built_in(seed)
        return stock(**given, seed=first, seed2=second)
    if seed.own is None:
        return eager_draws.by_graph(op, stock, given, draws.Stream.of(False).pair(seed.place)[1])
    return eager_draws.by_graph(op, stock, given, eager_draws.as_int64(seed.own))


def _seeding(seed: _Seed, is_scrambled: bool) -> dict[str, Any] | None:
    """The arguments that seed the op's twin. None if only the eager op has the stream."""
    if type(seed.own) is _Picked:
        return draws.Stream.of(True).starting(seed.own.tensor)
    if seed.own is None:
        stream, place, salt = draws.Stream.of(False), seed.place, None
    elif loops.enclosing.get() or graphs.in_xla():
        stream = draws.Stream.of(True)
        place, salt = stream.advance(), eager_draws.as_int64(seed.own)
    else:
        return None
    seeding = stream.seeding(place, is_scrambled, salt)
    first_values.note(seeding, stream, place, seed.own)
    return seeding


def raw_op(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """An op of `tf.raw_ops`. Given seeds, it is the eager op, whose kernel holds the stream."""
    pair = {name: pinning.pinned(kwargs.get(name)) for name in ("seed", "seed2")}
    is_followed = (
        _is_building() and _can_be_fed() and not (graphs.in_xla() or loops.enclosing.get())
    )
    if args or not (is_followed and any(pair.values())):
        return crossing.call(function, *args, **kwargs)

    def seeded(**arguments: Any) -> Any:
        return function(**{**arguments, **pair})

    def draw(**given: Any) -> Any:
        if known := eager_draws.known_before_graph(given, 0):
            return eager_draws.by_entry(seeded, known, 0)
        return eager_draws.by_graph(function.__name__, seeded, given, eager_draws.as_int64(0))

    return crossing.call(draw, **{name: kwargs[name] for name in kwargs.keys() - {*pair, "name"}})


def set_seed(function: Callable[[Any], None], /, seed: Any) -> None:
    """`tf.random.set_seed`. The entry calls it, so it must come before the call's draws."""
    trace = current()
    if trace.is_guest:
        return function(pinning.pinned(seed))
    if draws.steps.get() or not eager_draws.is_surely_reached():
        refuse("eager-only", "The seed is set after a draw, or where a tensor decides on it.")
    seed = seed if type(seed) is HostValue else pinning.pinned(seed)
    if parts.is_tensor_like(seed):
        refuse("host-read", "The global seed is set to a tensor's value.")
    draws.step("{0}({1})", function, seed.node if type(seed) is HostValue else seed)
    return _new_seed.set(seed)


def get_global_generator(function: Callable[[], Any], /) -> Any:
    function()
    return access.read_module(*randomness.GLOBAL_GENERATOR)


def set_global_generator(_: Any, /, generator: Any) -> None:
    module, name = randomness.GLOBAL_GENERATOR
    access.write(Item(access.attributes_of(module), name), generator)


def _hook(replacement: Callable[..., Any]) -> Callable[[Any], Any]:
    def make(stock: Callable[..., Any]) -> Any:
        @functools.wraps(stock)
        def hook(*args: Any, **kwargs: Any) -> Any:
            return replacement(stock, *args, **kwargs) if _is_building() else stock(*args, **kwargs)

        return hook

    return make


def _drawing(op: str, stock: Callable[..., Any]) -> Any:
    """An eager draw that sets something up is put back if that is undone."""

    @functools.wraps(stock)
    def draw(*args: Any, **kwargs: Any) -> Any:
        if _is_building():
            return _draw(op, stock, *args, **kwargs)
        if not execution.is_eager():
            return stock(*args, **kwargs)
        made = held_draws.draw(stock, *args, **kwargs)
        if thread.trace is not None and undo.log.get().sees_real_writes():
            undo.log.get().add(functools.partial(held_draws.put_back, made))
        return made.result

    return draw


def _getting_seeds(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def get_seed(op_seed: Any) -> Any:
        if _is_building():
            return _get_seed(op_seed)
        return stock(_seed_for_set_up() if op_seed is None else op_seed)

    return get_seed


def _seed_for_set_up() -> int | None:
    """An initializer that runs while tracing draws after the ops that the graph has so far."""
    if thread.trace is None or not execution.is_eager() or False not in draws.streams.get():
        return None
    place = draws.Stream.of(False).used.get()
    is_known = type(place) is int and _new_seed.get() is MISSING
    return seeds.queue(False).pull(place) if is_known else None


held_draws.hooks += [
    Patch(*place, functools.partial(_drawing, op)) for place, op in randomness.STATEFUL_OPS.items()
]
PATCHES = [
    Patch(*randomness.GET_SEED, _getting_seeds),
    Patch(*randomness.GET_DATASET_SEED, _hook(_get_dataset_seed)),
    *held_draws.hooks,
]
