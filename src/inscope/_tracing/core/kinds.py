"""What the tracer may ask of a value. Each answer that a kind does not give is a refusal.

`value_kinds.table` gives each value its kind. By the time that a kind is asked, a choice has been
split into its options, and a special method of the user's own has had its turn.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from inscope._context import refuse

if TYPE_CHECKING:
    from inscope._tracing.libraries.lending import Export


class Kind:
    def refuse_use(self, value: Any, use: str) -> NoReturn:
        reason = f"A {type(value).__name__} {use}, and what it holds cannot be followed."
        refuse("unknown-value", reason)

    def python_type(self, value: Any) -> type:
        """The type that the value has eagerly."""
        self.refuse_use(value, "is asked for its type")

    def attribute(self, value: Any, name: str) -> Any:
        """An attribute, or MISSING if Python's own protocol is to find it."""
        self.refuse_use(value, f"is asked for `{name}`")

    def truth(self, value: Any) -> Any:
        self.refuse_use(value, "is tested")

    def length(self, value: Any) -> Any:
        self.refuse_use(value, "is asked for its length")

    def contains(self, value: Any, item: Any) -> Any:
        self.refuse_use(value, "is searched")

    def get_item(self, value: Any, key: Any) -> Any:
        self.refuse_use(value, "is indexed")

    def set_item(self, value: Any, key: Any, item: Any) -> None:
        """Sets an item, or deletes it if `item` is MISSING."""
        self.refuse_use(value, "is changed")

    def in_place(self, value: Any, name: str, operand: Any) -> Any:
        """An operator such as `iadd`, or NotImplemented if the plain operator serves."""
        self.refuse_use(value, "is changed")

    def iterate(self, value: Any) -> Iterator[Any]:
        self.refuse_use(value, "is iterated")

    def export(self, value: Any, export: Export) -> Any:
        """What a library is given for the value. `export` gives that for a part of it."""
        self.refuse_use(value, "is given to a library")

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        """What a function that only reads the value would see now, safe from later changes."""
        self.refuse_use(value, "is given to a function that reads it")

    def carried_entries(self, value: Any) -> Sequence[Any]:
        """The entries that a region carries for a container whose content it changes."""
        self.refuse_use(value, "is changed in a tensor loop or branch")

    def fitted(self, value: Any, entries: Sequence[Any]) -> Sequence[Any]:
        """Carried entries, as the container can hold them."""
        self.refuse_use(value, "is changed in a tensor loop or branch")
