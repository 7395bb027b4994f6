"""An op that is given only tensors and constants is built with the frame watcher off."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from inscope._compat import op_building
from inscope._compat.patches import Patch
from inscope._tracing.core import closed, unwatched


def _unwatched_if_closed(stock: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(closed.call, stock)


def _checking_quickly(stock: Callable[..., None]) -> Callable[..., None]:
    return unwatched.passing_on(op_building.wording_only_errors(stock))


PATCHES = [
    *(Patch(*place, _unwatched_if_closed) for place in op_building.BUILDERS),
    Patch(*op_building.DTYPE_CHECK, _checking_quickly),
]
