"""A function that `function` or `enable` cannot make one graph of runs in pieces."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable
from typing import Any

from inscope._dispatch import caller
from inscope._pieces.decorator import CompiledObject
from inscope._pieces.obstacles import Obstacle
from inscope._pieces.program import Program
from inscope._pieces.settings import Settings
from inscope.errors import CompileError


def in_pieces(target: Any, jit_compile: bool, error: CompileError) -> Callable[..., Any]:
    """The user has asked for a graph, so one eager run, to count the ops, is all the warm-up."""
    program = Program(*caller.describe(target), Settings(1, jit_compile))
    program.obstacles.add(Obstacle.of_refusal(error), is_certain=False)

    def call_function(*args: Any, **kwargs: Any) -> Any:
        return (program.root(target) or target)(*args, **kwargs)

    made = call_function if type(target) is types.FunctionType else CompiledObject(target, program)
    weakref.finalize(made, program.release).atexit = False
    return made
