"""The passes in their order, and the names of what they make."""

from __future__ import annotations

import itertools
import re
from typing import Any

from inscope._tuning import dead_state, functions, reads, strides

_numbers = itertools.count()


def tuned_definitions(name: str) -> list[Any]:
    """The definitions of a quicker copy of a registered function. The copy's own comes last."""
    function = functions.read(name)
    while dead_state.drop(function):
        pass
    reads.merge(function)
    strides.lengthen(function)
    return functions.write(function, lambda old: f"{old}{strides.MARK}{next(_numbers)}")


def original_names(message: str) -> str:
    """An error's text as the original function would give it, which leads to the user's line."""
    return re.sub(rf"{strides.MARK}\d+", "", message)
