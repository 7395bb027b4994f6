"""The passes in their order, and the names of what they make."""

from __future__ import annotations

import itertools
import re
from typing import Any

from inscope._tuning import dead_state, functions, inlining, reads, strides
from inscope._tuning.functions import Function

_numbers = itertools.count()


def opened(name: str) -> Function:
    """A registered function, with the loops of the functions that it calls among its own."""
    function = functions.read(name)
    inlining.inline_loops(function)
    return function


def prune(function: Function) -> None:
    while dead_state.drop(function):
        pass


def tuned_definitions(function: Function) -> list[Any]:
    """Uses `function` up for the definitions of a quicker copy. The copy's own comes last."""
    prune(function)
    reads.merge(function)
    strides.lengthen(function)
    return functions.write(function, lambda old: f"{old}{strides.MARK}{next(_numbers)}")


def original_names(message: str) -> str:
    """An error's text as the original function would give it, which leads to the user's line."""
    return re.sub(rf"{strides.MARK}\d+", "", message)
