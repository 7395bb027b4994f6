"""A warning that the filters turn into an error is raised where it stands, and is not replayed."""

from __future__ import annotations

import warnings
from typing import Any

from inscope._context import current, refuse
from inscope._tracing.core import ops, prelude, sites
from inscope._values.standins import is_stand_in

_UNKNOWN = "unknown"


def raise_if_error(
    message: Any, category: Any = None, stacklevel: Any = 1, *_: Any, **__: Any
) -> None:
    """Takes the arguments of `warnings.warn`."""
    is_made = issubclass(type(message), Warning)
    category = type(message) if is_made else category or UserWarning
    given = message.args if is_made else (message,)
    text = str(message) if all(type(part) is str for part in given) else None
    frame = sites.user_frame() if not is_stand_in(stacklevel) and stacklevel <= 1 else None
    place = frame and (str(frame.f_globals.get("__name__")), frame.f_lineno)
    verdict, operands = _is_error(category, text, place), (category, text, place)
    template, label = "{0}({1}, {2}, {3}) == {4}", "whether a warning is an error"
    current().paths.guard(template, _is_error, *operands, verdict, label=label)
    if verdict is _UNKNOWN:
        refuse("caught-at-run-time", "The filters may make an error of this warning.")
    if verdict:
        ops.call(prelude.throw, message if is_made else ops.call(category, message))


def _is_error(category: type, text: str | None, place: tuple[str, int] | None) -> bool | str:
    """`text` and `place` are None where they are not known, and a filter may then apply or not."""
    possible = set()
    for action, pattern, base, module, line in warnings.filters:
        if not issubclass(category, base):
            continue
        tests = (
            pattern is None or (None if text is None else bool(pattern.match(text))),
            module is None or (place and _matches(module, place[0])),
            not line or (place and line == place[1]),
        )
        if False not in tests:
            possible.add(action == "error")
            if all(tests):
                break
    else:
        possible.add(False)
    return possible.pop() if len(possible) == 1 else _UNKNOWN


def _matches(module: Any, name: str) -> bool:
    """Python's own filters name a module by a string, and all others by a pattern."""
    return module == name if isinstance(module, str) else bool(module.match(name))
