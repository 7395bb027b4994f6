"""Whether a call does anything in Python that a failing graph would leave undone."""

from __future__ import annotations

from inscope._effects import undo
from inscope._state import handlers
from inscope._tracing.host import effects
from inscope._tracing.reads import access


def has_any() -> bool:
    """As far as it has been traced, and on any of its paths."""
    writes = access.write_sites.get() or effects.places.get() or undo.log.get().set_ups
    return bool(writes or handlers.enclosing.get())
