"""Python's own operators, for rewritten code that runs for real in the middle of a trace."""

from __future__ import annotations

import sys
import types
from typing import Any

from inscope._effects import undo
from inscope._rewrite.operators import Name, Operators, global_of
from inscope._state import containers
from inscope._state.slots import Cell, Item


class Saving(Operators):
    """Each first saves what it may change, in case the trace is given up."""

    def load_global(self, name: str, *attributes: str) -> Any:
        frame = sys._getframe(1)
        undo.log.get().save_globals(frame, [name])
        return global_of(frame, name, *attributes)

    def store(self, name: Name, value: Any) -> Any:
        code, cells = name.__code__, name.__closure__ or ()
        slot = Item(name.__globals__, code.co_names[0]) if code.co_names else Cell(cells[0])
        undo.log.get().save_slot(slot)
        return super().store(name, value)

    def setattr(self, value: Any, owner: Any, name: str) -> None:
        undo.log.get().save(owner)
        super().setattr(value, owner, name)

    def setitem(self, value: Any, owner: Any, key: Any) -> None:
        undo.log.get().save(owner)
        super().setitem(value, owner, key)

    def callee(self, function: Any) -> Any:
        is_bound = type(function) in (types.BuiltinMethodType, types.MethodType)
        if is_bound and containers.is_container(function.__self__):
            undo.log.get().save(function.__self__)
        return super().callee(function)
