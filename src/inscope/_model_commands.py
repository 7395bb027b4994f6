"""`inscope inspect` and `inscope upgrade`. TensorFlow is imported only when one of them runs."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any


def add_commands(subparsers: Any) -> None:
    inspect = subparsers.add_parser(
        "inspect",
        help="describe a TensorFlow 1 model",
        description="List a TensorFlow 1 model's signatures, variables, loops and unknown ops, "
        "and say whether each output can be differentiated.",
    )
    _add_model_arguments(inspect)
    inspect.add_argument("--json", action="store_true", help="print JSON")
    inspect.set_defaults(handler=_inspect)

    upgrade = subparsers.add_parser(
        "upgrade",
        help="write a TensorFlow 1 model as a trainable TensorFlow 2 SavedModel",
        description="Write a TensorFlow 1 model as a SavedModel that trains without inscope, "
        "and compare the two on sample inputs.",
    )
    _add_model_arguments(upgrade)
    upgrade.add_argument("out", metavar="OUT", help="the folder to write")
    upgrade.add_argument("--force", action="store_true", help="replace a SavedModel that is in OUT")
    upgrade.add_argument(
        "--sample", metavar="FILE.npz", help="inputs to compare on, as arrays named after them"
    )
    upgrade.set_defaults(handler=_upgrade)


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a SavedModel, Hub module, frozen GraphDef or checkpoint, or an archive of one",
    )
    parser.add_argument("--tags", help="which graph to use, such as serve or serve,gpu")
    for role in ("input", "output"):
        parser.add_argument(
            f"--{role}",
            f"--{role}s",
            dest=f"{role}s",
            action="append",
            metavar="[NAME=]TENSOR",
            help=f"an {role} of the signature serving_default; repeat it, or use commas",
        )


def _names(arguments: list[str] | None) -> dict[str, str] | None:
    if arguments is None:
        return None
    items = (item.strip().rpartition("=") for each in arguments for item in each.split(","))
    return {name or tensor.removesuffix(":0"): tensor for name, _, tensor in items if tensor}


def _import_tensorflow_quietly() -> None:
    """Its start-up notices would bury a one-line error."""
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.disable(logging.WARNING)
    with _standard_error_muted():
        importlib.import_module("tensorflow")


@contextlib.contextmanager
def _standard_error_muted() -> Iterator[None]:
    """Native code writes some notices to the descriptor before it reads any log level."""
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def _inspect(options: argparse.Namespace) -> int:
    _import_tensorflow_quietly()
    from inscope._tf1.report import as_text, describe

    report = describe(options.model, options.tags, _names(options.inputs), _names(options.outputs))
    print(json.dumps(report, indent=2) if options.json else as_text(report))
    return 0


def _upgrade(options: argparse.Namespace) -> int:
    _import_tensorflow_quietly()
    from inscope._tf1.upgrade import upgrade

    report = upgrade(
        options.model,
        options.out,
        tags=options.tags,
        inputs=_names(options.inputs),
        outputs=_names(options.outputs),
        sample=options.sample,
        force=options.force,
        progress=lambda message: print(message, file=sys.stderr, flush=True),
    )
    print(*report, f"wrote {options.out}", sep="\n")
    return 0
