"""The `inscope` command. TensorFlow is imported only by the subcommand that needs it."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from inscope import _model_commands
from inscope.errors import LoadError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="inscope")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _model_commands.add_commands(commands)
    options = parser.parse_args(argv)
    try:
        return int(options.handler(options))
    except LoadError as error:
        print("inscope:", " ".join(str(error).split()), file=sys.stderr)
        return 1
