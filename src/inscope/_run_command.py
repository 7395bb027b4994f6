"""`inscope run`: a script or a module, unchanged, under `enable()`."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from inscope import _api

_LAUNCHERS = (__name__, "runpy", "inscope._pieces.modules")


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run a Python program with inscope enabled",
        usage="inscope run [--compile] [--strict] [--report] [--json FILE] "
        "(SCRIPT | -m MODULE) [ARGS ...]",
    )
    parser.add_argument(
        "--compile", action="store_true", help="also speed up the code that has no decorator"
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail where a function would run in pieces"
    )
    parser.add_argument("--report", action="store_true", help="print what was compiled, at the end")
    parser.add_argument("--json", metavar="FILE", type=Path, help="write that report as JSON")
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does"
    )
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script and its arguments")
    parser.set_defaults(handler=lambda options: _run(parser, options))


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    command = [*(options.module or ()), *options.script]
    command = command[1:] if command[:1] == ["--"] else command
    if not command:
        parser.error("give a script, or -m and a module")
    if options.module is None and not os.path.exists(command[0]):
        parser.error(f"there is no file {command[0]!r}")
    # The program may change the working directory.
    destination = options.json and options.json.expanduser().resolve()
    if destination and (destination.is_dir() or not destination.parent.is_dir()):
        parser.error(f"the report cannot be written to {str(destination)!r}")
    _api.enable(strict=options.strict)
    try:
        with _api.compiling_main(command[0]) if options.compile else contextlib.nullcontext():
            return _run_program(command, is_module=options.module is not None)
    finally:
        if options.report:
            print(_api.explain(), file=sys.stderr)
        if destination:
            text = json.dumps(_api.explain().to_dict(), indent=2)
            destination.write_text(f"{text}\n", encoding="utf-8")


def _run_program(command: list[str], is_module: bool) -> int:
    sys.argv = command
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(command[0]))
    try:
        if is_module:
            runpy.run_module(command[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(command[0], run_name="__main__")
    except Exception as error:
        entry = error.__traceback__
        while entry and entry.tb_frame.f_globals.get("__name__") in _LAUNCHERS:
            entry = entry.tb_next
        traceback.print_exception(type(error), error, entry)
        return 1
    return 0
