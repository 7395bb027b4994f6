"""Reads the program's files early, so that an edit while it runs does not cost compilation."""

from __future__ import annotations

import sys
import types

from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import sites, switch

_seen: set[str] = set()


def keep_sources() -> None:
    """Keeps the text of each module that has been imported since, unless it is installed."""
    for name in sys.modules.copy().keys() - _seen:
        _seen.add(name)
        module = sys.modules.get(name)
        namespace = vars(module) if type(module) is types.ModuleType else {}
        filename = str(namespace.get("__file__"))
        is_own = filename.endswith(".py") and not sites.is_installed(filename)
        if is_own and module_origin(name) is Origin.USER:
            switch.rewriter.sources.keep(filename, namespace)
