"""Inputs on which to compare an upgraded model with the original: the user's, or made up."""

from __future__ import annotations

import itertools
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from inscope._tf1 import examples
from inscope._tf1.damage import one_line, refuse_lfs_pointer
from inscope._tf1.endpoints import Interface
from inscope._tf1.graph import Graph, Ref, consumers_of, listing
from inscope._tf1.locating import AnyPath, local_path
from inscope.errors import LoadError

Array = NDArray[np.generic]
Sample = dict[str, Array]
_Shape = tuple[int, ...]


class _Guess(NamedTuple):
    size: int  # of a dimension that is not known
    integer: int
    text: bytes


_GUESSES = tuple(
    itertools.starmap(
        _Guess,
        [(3, 2, b"2"), (2, 1, b"1"), (1, 1, b""), (1, 0, b""), (32, 1, b"1"), (224, 1, b"")],
    )
)
# Several inputs of unknown shape have very many combinations. The report says how many were tried.
_COMBINATIONS_PER_GUESS = 200


class NoSample(Exception):
    """No input can be made up."""


def read(path: AnyPath, interfaces: Mapping[str, Interface]) -> dict[str, Sample]:
    """For each signature, the arrays of an .npz file that have the name and type of an input."""
    arrays = _arrays_in(path)
    samples: dict[str, Sample] = {key: {} for key in interfaces}
    for name, array in arrays.items():
        for key, interface in interfaces.items():
            spec = interface.input_specs.get(name)
            if spec is not None and (value := _as_input(array, spec)) is not None:
                samples[key][name] = value
        if not any(name in sample for sample in samples.values()):
            inputs = dict.fromkeys(
                f"{name}: {spec.dtype.name} {spec.shape}"
                for interface in interfaces.values()
                for name, spec in interface.input_specs.items()
            )
            raise LoadError(
                f"The sample's array {name!r}, {array.dtype} {array.shape}, fits no input. "
                f"The inputs are: {listing(inputs)}."
            )
    return samples


def _arrays_in(path: AnyPath) -> Sample:
    file = local_path(path)
    try:
        refuse_lfs_pointer(file)
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as stored:
            arrays = {name: np.asarray(array) for name, array in stored.items()}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LoadError(
            f"Cannot read the sample {file}: {one_line(error)}. "
            "Write it with numpy.savez, from arrays of numbers, bytes or text."
        ) from error
    if not arrays:
        raise LoadError(f"The sample {file} holds no arrays.")
    return arrays


def _as_input(array: Array, spec: tf.TensorSpec) -> Array | None:
    if not spec.shape.is_compatible_with(array.shape):
        return None
    if spec.dtype == tf.string or array.dtype.kind in "SU":
        if spec.dtype != tf.string or array.dtype.kind not in "SU":
            return None
        return np.char.encode(array.astype(str), "utf-8") if array.dtype.kind == "U" else array
    value: Array = array.astype(spec.dtype.as_numpy_dtype)
    may_round = spec.dtype.is_complex or (spec.dtype.is_floating and array.dtype.kind != "c")
    return value if may_round or np.array_equal(value, array) else None


class Sampler:
    """`graph` is the signature's, and `imported` the same with the shapes that can be inferred."""

    def __init__(self, graph: Graph, imported: tf.Graph, interface: Interface) -> None:
        self._graph, self._imported = graph, imported
        self._feeds = dict(zip(interface.input_specs, map(str, interface.feeds), strict=True))
        self._parsers = {n: examples.parsers_of(graph, feed) for n, feed in self._feeds.items()}
        self._parts = [
            part
            for name, endpoint in interface.inputs.items()
            if endpoint.composite is not None
            for part in endpoint.part_names(name)
        ]

    def samples(self, given: Sample) -> Iterator[Sample]:
        """Each has the `given` inputs. The plainest come first."""
        if parts := [part for part in self._parts if part not in given]:
            raise NoSample(f"the sparse or ragged parts {listing(parts)} cannot be made up")
        fixed = {name: self._whole(name, array) for name, array in given.items()}
        names = [name for name in self._feeds if name not in given]
        choices = {guess: [self._shapes(n, guess.size) for n in names] for guess in _GUESSES}
        plain = [(guess, tuple(s[0] for s in shapes)) for guess, shapes in choices.items()]
        inferred = [
            (guess, combination)
            for guess, shapes in choices.items()
            for combination in itertools.islice(_combinations(shapes), 1, _COMBINATIONS_PER_GUESS)
        ]
        for guess, shapes in [*plain, *inferred] if names else plain[:1]:
            random = np.random.default_rng(0)
            made = {n: self._value(n, s, guess, random) for n, s in zip(names, shapes, strict=True)}
            yield {name: (fixed | made)[name] for name in self._feeds}

    def _whole(self, name: str, array: Array) -> Array:
        if array.dtype.kind != "S":
            return array
        records = array.ravel().tolist()
        if self._parsers[name]:
            records = [examples.with_trailing_zeros(record, array.itemsize) for record in records]
        return np.array(records, object).reshape(array.shape)

    def _value(self, name: str, shape: _Shape, guess: _Guess, random: np.random.Generator) -> Array:
        dtype = self._imported.get_tensor_by_name(self._feeds[name]).dtype
        value: Array
        if dtype.is_floating or dtype.is_complex:
            # A scalar is often a keep probability, for which only 1 is repeatable.
            value = random.uniform(0.1, 1.0, shape) if shape else np.ones([])
        elif dtype.is_integer or dtype.is_bool:
            value = np.full(shape, 0 if dtype.is_bool else guess.integer)
        elif dtype == tf.string:
            value = np.full(shape, guess.text, object)
            for index in np.ndindex(*shape) if self._parsers[name] else ():
                value[index] = examples.make(
                    self._graph, self._parsers[name], guess.integer, random
                )
        else:
            raise NoSample(f"no sample can be made of the {dtype.name} input {name!r}")
        return value.astype(dtype.as_numpy_dtype)

    def _shapes(self, name: str, size: int) -> list[_Shape]:
        """The declared shape filled in, and then those that the input's readers suggest."""
        declared = self._imported.get_tensor_by_name(self._feeds[name]).shape
        plain = tuple(size if n is None else n for n in (declared if declared.rank else ()))
        if declared.is_fully_defined():
            return [plain]
        batch = min(size, 3)
        shapes: list[_Shape] = [(batch,), (batch, size)]
        for nearby in self._nearby_shapes(self._feeds[name]):
            for width in filter(None, nearby):
                shapes += [(batch, width), (batch, size, width), (batch, size, size, width)]
            shapes.append(tuple(batch if n is None else n for n in nearby))
        shapes += [(batch, size, size), (batch, size, size, 3), (batch, size, size, 1)]
        # An empty input would be accepted, and would show nothing.
        fitting = (shape for shape in shapes if all(shape) and declared.is_compatible_with(shape))
        return list(dict.fromkeys([plain, *fitting]))

    def _nearby_shapes(self, feed: str) -> Iterator[list[int | None]]:
        """The shapes of what the input meets, nearest first, up to where its last size is known."""
        consumers = consumers_of(self._graph)
        pending, seen = deque([Ref(feed)]), set()
        while pending:
            for node, _ in consumers.get(pending.popleft(), ()):
                # A node of an inlined function is not in the imported graph.
                if node.name in seen or "|" in node.name:
                    continue
                seen.add(node.name)
                operation = self._imported.get_operation_by_name(node.name)
                for tensor in (*operation.inputs, *operation.outputs):
                    yield from [tensor.shape.as_list()] if tensor.shape.rank else []
                pending += [
                    Ref(node.name, y.value_index)
                    for y in operation.outputs
                    if not y.shape.rank or y.shape[-1] is None
                ]


def _combinations(choices: list[list[_Shape]]) -> Iterable[tuple[_Shape, ...]]:
    """One shape for each input, those from early in their lists first."""
    pending = deque([(0,) * len(choices)])
    seen = set(pending)
    while pending:
        picks = pending.popleft()
        yield tuple(shapes[pick] for shapes, pick in zip(choices, picks, strict=True))
        for index, pick in enumerate(picks):
            further = (*picks[:index], pick + 1, *picks[index + 1 :])
            if pick + 1 < len(choices[index]) and further not in seen:
                seen.add(further)
                pending.append(further)
