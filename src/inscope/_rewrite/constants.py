"""Objects that generated code reaches as constants, so that no name of the user's can hide them.

Syntax only allows literals, so each is compiled as a placeholder string and swapped in afterwards.
"""

from __future__ import annotations

from typing import Any

from inscope._rewrite import patterns


def without_generated(variables: Any) -> Any:
    """The result of `locals()`, less the rewriter's own variables."""
    if not isinstance(variables, dict):
        return variables
    return {name: value for name, value in variables.items() if not str(name).startswith("<")}


def no_cells() -> None:
    """The half of a scope that holds no variable."""


def placeholder(name: str) -> str:
    return f"<constant·{name}>"


OPERATORS = placeholder("operators")
OBJECTS: dict[str, object] = {
    placeholder(value.__name__): value
    for value in (
        AssertionError,
        BaseException,
        len,
        no_cells,
        without_generated,
        patterns.is_sequence,
        patterns.is_mapping,
        patterns.items_between,
        patterns.other_items,
        patterns.class_attributes,
    )
}
