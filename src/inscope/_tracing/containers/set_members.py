"""Sets whose members a tensor loop or branch adds or removes.

Each such member has a flag, which is carried like any bool. The real set is left as it was.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from inscope._context import current
from inscope._tracing.containers import mappings, sequences
from inscope._tracing.core import ops
from inscope._tracing.core.registers import Annex, Register
from inscope._tracing.regions import branches
from inscope._values import choices, forms
from inscope._values.runs import Growth, ItemRun
from inscope._values.standins import Choice


class _Flags(Annex):
    def __init__(self, members: set[Any]) -> None:
        super().__init__(members)
        self.by_item: dict[Any, Register] = {}

    def notes(self) -> tuple[tuple[Any, Any], ...]:
        return tuple((item, flag.get()) for item, flag in self.by_item.items())

    @staticmethod
    def apply(container: Any, notes: Sequence[tuple[Any, bool]]) -> Any:
        for item, is_member in notes:
            (set.add if is_member else set.discard)(container, item)
        return container


def flags_of(members: Any) -> dict[Any, Register]:
    flags = _Flags.find(members)
    return flags.by_item if flags else {}


def needs_flags(members: Any) -> bool:
    journal = current().journal
    return bool(flags_of(members)) or (len(journal.regions) > 1 and not journal.is_local(members))


def put(members: Any, item: Any, is_member: bool) -> None:
    item = choices.narrow(item)
    if type(item) is Choice:
        branches.split(item, lambda option: put(members, option, is_member))
        return
    item = mappings.as_key(item)
    if item not in flags_of(members):
        flag = Register.beside(members, ops.contains(members, item))
        _Flags.of(members).by_item[item] = flag
    flags_of(members)[item].put(is_member)


def with_flags(members: Any, entries: Sequence[Any]) -> Sequence[Any]:
    """The entries of a set, where a member that may be absent is a run of at most one item."""
    flags = flags_of(members)
    if not flags:
        return entries
    found = [item for item in sequences.open_entries(entries) if item not in flags]
    for item, flag in flags.items():
        if type(is_member := flag.get()) is not bool:
            found.append(
                ItemRun(
                    forms.Same(item),
                    tf.cast(is_member.tensor, tf.int32),
                    [],
                    growth=Growth(None, 1),
                )
            )
        elif is_member:
            found.append(item)
    return found
