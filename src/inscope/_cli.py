"""The `inscope` command. TensorFlow is imported only by the subcommand that needs it."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

import inscope
from inscope import _model_commands, _run_command
from inscope.errors import LoadError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="inscope", description=inscope.__doc__)
    parser.add_argument("--version", action="version", version=f"inscope {inscope.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _run_command.add_command(commands)
    _model_commands.add_commands(commands)
    options = parser.parse_args(argv)
    try:
        return int(options.handler(options))
    except LoadError as error:
        print("inscope:", " ".join(str(error).split()), file=sys.stderr)
        return 1
