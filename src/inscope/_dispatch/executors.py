"""Which of TensorFlow's executors runs a graph."""

from __future__ import annotations

from typing import Any


def choose(graph: Any, options: Any) -> str:
    return ""
