"""Built-ins in plain Python. They are traced like the user's code, so tensors may steer them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

Function = Callable[..., Any]


def listed(iterable: Any) -> list[Any]:
    return [item for item in iterable]  # noqa: C416 (`list` itself is built on this)


def mapped(function: Function, *sequences: Any) -> list[Any]:
    return [function(*items) for items in zip(*sequences, strict=True)]


def repeated(sequence: Any, times: int) -> Any:
    items = [item for _ in range(times) for item in sequence]
    return tuple(items) if isinstance(sequence, tuple) else items


def first(items: Any, default: tuple[Any, ...]) -> Any:
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration


def throw(error: BaseException) -> None:
    raise error


def any_of(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110 (this is `any`)
        if item:
            return True
    return False


def all_of(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110 (this is `all`)
        if not item:
            return False
    return True


def total(start: Any, items: Any) -> Any:
    for item in items:
        start = start + item
    return start


def product(items: Any, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def reduce(function: Function, items: Any, initial: tuple[Any, ...]) -> Any:
    if not initial and not items:
        raise TypeError("reduce() of empty iterable with no initial value")
    value = initial[0] if initial else items[0]
    for item in items if initial else items[1:]:
        value = function(value, item)
    return value


def extreme(items: Any, beats: Function, key: Function | None, default: tuple[Any, ...]) -> Any:
    if not items:
        if default:
            return default[0]
        raise ValueError("the argument of min() or max() is empty")
    best = items[0]
    best_rank = best if key is None else key(best)
    for item in items[1:]:
        rank = item if key is None else key(item)
        if beats(rank, best_rank):
            best, best_rank = item, rank
    return best


def contains(container: Any, wanted: Any) -> bool:
    for item in container:  # noqa: SIM110 (`in` must not be built on `any` of a generator)
        if item is wanted or item == wanted:
            return True
    return False


def index(sequence: Any, wanted: Any, start: int = 0, stop: int | None = None) -> int:
    start = max(len(sequence) + start, 0) if start < 0 else start
    for position, item in enumerate(list(sequence)[start:stop], start):
        if item is wanted or item == wanted:
            return position
    raise ValueError("the value is not in the sequence")


def count(sequence: Any, wanted: Any) -> int:
    return len([None for item in sequence if item is wanted or item == wanted])


def remove(sequence: Any, wanted: Any) -> None:
    del sequence[index(sequence, wanted)]


def sort(items: list[Any], **order: Any) -> None:
    items[:] = sorted(items, **order)


def sequences_equal(left: Any, right: Any) -> bool:
    if len(left) != len(right):
        return False
    for a, b in zip(left, right, strict=False):  # noqa: SIM110 (a generator cannot branch)
        if not (a is b or a == b):
            return False
    return True


def sizes_agree(left: Any, right: Any, test: Function) -> bool:
    if len(left) != len(right):
        return False
    for a, b in zip(left, right, strict=False):  # noqa: SIM110 (a generator cannot branch)
        if not test(a, b):
            return False
    return True


def mappings_equal(left: Any, right: Any) -> bool:
    if len(left) != len(right):
        return False
    for key, value in left.items():
        if key not in right or not (value is right[key] or value == right[key]):
            return False
    return True


def dict_update(mapping: Any, other: Any = (), /, **named: Any) -> None:
    if isinstance(other, dict):
        other = other.items()
    elif hasattr(other, "keys"):
        other = [(key, other[key]) for key in other.keys()]  # noqa: SIM118 (the protocol of `update`)
    for key, value in other:
        dict.__setitem__(mapping, key, value)
    for key, value in named.items():
        dict.__setitem__(mapping, key, value)


def dict_setdefault(mapping: Any, key: Any, default: Any = None) -> Any:
    if not dict.__contains__(mapping, key):
        dict.__setitem__(mapping, key, default)
    return dict.get(mapping, key, default)


def dict_pop(mapping: Any, key: Any, *default: Any) -> Any:
    if not dict.__contains__(mapping, key):
        if default:
            return default[0]
        raise KeyError(key)
    value = dict.__getitem__(mapping, key)
    dict.__delitem__(mapping, key)
    return value


def dict_from_keys(cls: Any, keys: Any, value: Any = None) -> Any:
    mapping = cls()
    for key in keys:
        mapping[key] = value
    return mapping


def count_elements(counter: Any, elements: Any) -> None:
    for element in elements:
        counter[element] = counter.get(element, 0) + 1


def attributes_named(owner: Any, names: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple([getattr(owner, name) for name in names])


def item_getter(*keys: Any) -> Function:
    return lambda owner: owner[keys[0]] if len(keys) == 1 else tuple([owner[key] for key in keys])


def attribute_getter(*paths: str) -> Function:
    def get(owner: Any) -> Any:
        found = tuple([reduce(getattr, path.split("."), (owner,)) for path in paths])
        return found[0] if len(paths) == 1 else found

    return get


def method_caller(name: str, /, *args: Any, **kwargs: Any) -> Function:
    return lambda owner: getattr(owner, name)(*args, **kwargs)


def as_tensors(items: Any, dtype: Any) -> list[Any]:
    return [tf.convert_to_tensor(item, dtype) for item in items]


def columns(rows: Any) -> list[Any]:
    return [tuple([row[index] for row in rows]) for index in range(len(rows[0]))]


def filtered(function: Function | None, iterable: Any) -> Iterator[Any]:
    for item in iterable:
        if item if function is None else function(item):
            yield item


def filtered_out(function: Function | None, iterable: Any) -> Iterator[Any]:
    for item in iterable:
        if not (item if function is None else function(item)):
            yield item


def enumerated(iterable: Any, index: int) -> Iterator[Any]:
    for item in iterable:
        yield index, item
        index += 1


def flattened(iterables: Any) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


def chained(*iterables: Any) -> Iterator[Any]:
    return flattened(iterables)


def sliced(iterable: Any, start: int, stop: int | None, step: int) -> Iterator[Any]:
    if stop is not None and stop <= 0:
        return
    for index, item in enumerate(iterable):
        if index >= start and (index - start) % step == 0:
            yield item
        if stop is not None and index + 1 >= stop:
            return


def pairwise(iterable: Any) -> Iterator[Any]:
    previous: tuple[Any, ...] = ()
    for item in iterable:
        if previous:
            yield previous[0], item
        previous = (item,)


def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    value = initial
    if value is not None:
        yield value
    for item in iterable:
        value = item if value is None else (func or operator.add)(value, item)
        yield value


def starmap(function: Function, rows: Any) -> Iterator[Any]:
    for row in rows:
        yield function(*row)


def take_while(holds: Function, iterable: Any) -> Iterator[Any]:
    for item in iterable:
        if not holds(item):
            return
        yield item


def drop_while(holds: Function, iterable: Any) -> Iterator[Any]:
    is_dropping = True
    for item in iterable:
        if not (is_dropping and holds(item)):
            is_dropping = False
            yield item


def set_remove(members: set[Any], item: Any) -> None:
    if item not in members:
        raise KeyError(item)
    members.discard(item)


def set_update(members: set[Any], *iterables: Any) -> None:
    for iterable in iterables:
        for item in iterable:
            members.add(item)


def map_across(function: Function, structures: Any) -> Any:
    """`tf.nest.map_structure`, where `function` takes the tuple of one leaf from each structure."""
    leaves = columns([tf.nest.flatten(structure) for structure in structures])
    return tf.nest.pack_sequence_as(structures[0], [function(column) for column in leaves])


def grouped(iterable: Any, key: Function | None = None) -> Iterator[Any]:
    groups: list[tuple[Any, list[Any]]] = []
    for item in iterable:
        label = item if key is None else key(item)
        if not groups or groups[-1][0] != label:
            groups.append((label, []))
        groups[-1][1].append(item)
    return iter([(label, iter(items)) for label, items in groups])
