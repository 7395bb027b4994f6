"""Puts host calls anywhere in generated programs, and compares `compile` with the plain run.

From `tests`: `python -m generated.host_calls --seed 1 --programs 500`.
"""

from __future__ import annotations

import argparse
import ast
import collections
import gc
import sys
import traceback
import warnings
from pathlib import Path
from random import Random

import inscope
from generated import comparison, snapshots
from generated.campaign import numbered_program
from generated.comparison import Verdict

ROUNDS = 2
HOST = """
import random

import numpy as np

dice, diary = random.Random(0), []


def noted(value=None):
    diary.append(dice.random())
    return value


def through_numpy(tensor):
    return tf.constant(np.minimum(tensor.numpy(), np.float32(1 + dice.random())))
"""
STATEMENTS = [
    "noted()",
    "x = through_numpy(x)",
    "x = x * dice.choice([0.5, -0.25])",
    "diary.append(float(x) > 0.137)",
    "if dice.random() < 0.5:\n    x = tf.sin(x)",
    "x = tf.tanh(x) * 0.5 + np.float32(np.median([x.numpy(), 0.0, 1.0]))",
]


class _Sprinkler(ast.NodeTransformer):
    def __init__(self, dice: Random) -> None:
        self._dice, self._rate = dice, dice.choice([0.05, 0.15, 0.3])

    def generic_visit(self, node):
        super().generic_visit(node)
        for block in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
            for index in reversed(range(len(block))) if isinstance(block, list) else ():
                is_declaration = isinstance(block[index], ast.Global | ast.Nonlocal)
                if not is_declaration and self._dice.random() < self._rate:
                    block[index:index] = ast.parse(self._dice.choice(STATEMENTS)).body
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        is_picked = self._dice.random() < self._rate / 2
        return ast.Call(ast.Name("noted", ast.Load()), [node], []) if is_picked else node


def with_host_calls(seed: int, number: int) -> str:
    tree, sprinkler = ast.parse(numbered_program(seed, number)), _Sprinkler(Random(number))
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.FunctionDef) and node.name.startswith(("main", "helper")):
            sprinkler.visit(node)
    return f"{ast.unparse(ast.fix_missing_locations(tree))}\n\n{HOST}"


def judge(source: str, warmup: int) -> Verdict:
    def compiling(function=None, **options):
        return inscope.compile(function, warmup=warmup)

    try:
        wanted = _observe(source, comparison._plain, is_plain=True)
    except comparison._Stop as stop:
        return stop.verdict
    except Exception as error:
        return Verdict("discarded", type(error).__name__)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", inscope.FallbackWarning)
            found = _observe(source, compiling, is_plain=False)
    except Exception as error:
        return Verdict("failed", type(error).__name__, traceback.format_exc())
    for number, pair in enumerate(zip(wanted, found, strict=True), 1):
        if difference := snapshots.difference(*pair):
            return Verdict("failed", "wrong answer", f"call {number}: {difference}")
    return Verdict("compiled")


def _observe(source: str, decorator, is_plain: bool) -> list[snapshots.Snapshot]:
    """With no boundary, a result keeps its identity, and any exception its message."""
    camera, seen = snapshots.Camera(), []

    def call(function, *arguments):
        result, error = comparison._attempt(function, arguments)
        if is_plain and error is not None and not comparison._is_planned(error, program):
            raise error
        raised = repr(error.args) if isinstance(error, ValueError | AssertionError) else None
        seen.append(camera.state([result, type(error).__name__, raised, program.state()]))
        seen.append(camera.state([program.diary]))
        if is_plain and not snapshots.largest_number(seen[-2]) < comparison.LARGEST_NUMBER:
            raise comparison._Stop("discarded", "large numbers")
        return result

    with comparison._loaded(source, decorator) as program:
        for _ in range(ROUNDS):
            with comparison._line_limit(program.__file__ if is_plain else ""):
                program.drive(call)
    return seen


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=200, help="how many to write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, default=Path("build/campaign"), help="for failures")
    options = parser.parse_args(arguments)
    options.save.mkdir(parents=True, exist_ok=True)
    gc.freeze()
    tally = collections.Counter()
    for number in range(options.programs):
        source = with_host_calls(options.seed, number)
        verdict = judge(source, warmup=number % 2)
        tally[verdict.status] += 1
        if verdict.status == "failed":
            print(f"program {number} failed: {verdict.kind}: {verdict.detail}", flush=True)
            (options.save / f"host_{options.seed}_{number}.py").write_text(source)
    print(", ".join(f"{count} {status}" for status, count in tally.items()))
    return int("failed" in tally)


if __name__ == "__main__":
    sys.exit(main())
