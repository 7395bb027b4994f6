"""Replacing an attribute of a library for as long as anyone needs it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

_lock = threading.RLock()


class Patch:
    """A context manager that may be entered many times. `make(stock)` gives the replacement."""

    def __init__(self, owner: Any, name: str, make: Callable[[Any], Any]) -> None:
        self._owner, self._name, self._make = owner, name, make
        self._users = 0
        self._is_inherited = name not in vars(owner)
        self.stock = getattr(owner, name) if self._is_inherited else vars(owner)[name]

    def __enter__(self) -> None:
        with _lock:
            if not self._users:
                self.stock = vars(self._owner).get(self._name, self.stock)
                setattr(self._owner, self._name, self._make(self.stock))
            self._users += 1

    def __exit__(self, *_: Any) -> None:
        with _lock:
            self._users -= 1
            if self._users:
                return
            if self._is_inherited:
                delattr(self._owner, self._name)
            else:
                setattr(self._owner, self._name, self.stock)
