"""Compares many generated programs with eager: `python -m generated.campaign`, from `tests`."""

from __future__ import annotations

import argparse
import collections
import faulthandler
import gc
import signal
import sys
import textwrap
import time
from pathlib import Path
from random import Random

from generated import forcing
from generated.comparison import Verdict, judge
from generated.programs import SIZE, write_program

SECONDS_FOR_ONE_PROGRAM = 20
STATUSES = ("compiled", "refused", "failed", "discarded")


class _TooSlow(BaseException):
    pass


def numbered_program(seed: int, number: int, size: int = SIZE) -> str:
    """Each program has a generator of its own, so that it can be written again alone."""
    return write_program(Random(f"{seed}/{number}").randrange, size)


def run(options: argparse.Namespace) -> collections.Counter[tuple[str, str]]:
    """Runs until enough programs have been compared. Those that are discarded do not count."""
    tally: collections.Counter[tuple[str, str]] = collections.Counter()
    seed, number, folder, compared = options.seed, options.start, options.save, 0
    deadline = time.monotonic() + 60 * options.minutes
    while compared < options.programs and time.monotonic() < deadline:
        source = numbered_program(seed, number, options.size)
        verdict = _judge_watched(source, folder)
        tally[verdict.status, verdict.kind] += 1
        compared += verdict.status != "discarded"
        if verdict.status in ("failed", "refused"):
            _save(source, verdict, folder / f"{verdict.status}_{seed}_{number}.py")
        if verdict.status == "failed":
            print(f"program {number} failed: {verdict.kind}", flush=True)
        if verdict.status != "discarded" and compared % 250 == 0:
            print(_totals(tally), flush=True)
        number += 1
    return tally


def _judge_watched(source: str, folder: Path) -> Verdict:
    """A graph that hangs or crashes takes the process with it, and leaves `running.py`."""
    running = folder / "running.py"
    running.write_text(source)
    faulthandler.dump_traceback_later(5 * SECONDS_FOR_ONE_PROGRAM, exit=True, file=sys.__stderr__)
    # Processor time, so that a busy machine does not make a program fail.
    previous = signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_ONE_PROGRAM)
    try:
        verdict = judge(source)
    except _TooSlow:
        verdict = Verdict("failed", "too slow")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        faulthandler.cancel_dump_traceback_later()
    running.unlink()
    return verdict


def _interrupt(*_: object) -> None:
    raise _TooSlow


def _save(source: str, verdict: Verdict, path: Path) -> None:
    note = textwrap.indent(f"{verdict.kind}\n{verdict.detail}", "# ", lambda _: True)
    path.write_text(f"{source}\n\n{note}\n")


def _totals(tally: collections.Counter[tuple[str, str]]) -> str:
    counts = {status: sum(n for key, n in tally.items() if key[0] == status) for status in STATUSES}
    return ", ".join(f"{count} {status}" for status, count in counts.items())


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000, help="how many to compare")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=SIZE, help="larger programs take longer")
    parser.add_argument("--start", type=int, default=0, help="the number of the first program")
    parser.add_argument(
        "--save", type=Path, default=Path("build/campaign"), help="for failures and refusals"
    )
    parser.add_argument("--xla", action="store_true", help="every loop is hot from the first call")
    options = parser.parse_args(arguments)
    options.save.mkdir(parents=True, exist_ok=True)
    # Otherwise each full collection walks all of TensorFlow's modules.
    gc.freeze()
    began = time.monotonic()
    with forcing.all_loops_hot(options.xla):
        tally = run(options)
    print(f"{_totals(tally)}, in {time.monotonic() - began:.0f} s")
    for (status, kind), count in sorted(tally.items()):
        if kind:
            print(f"{count:6} {status}: {kind}")
    return int(any(status == "failed" for status, _ in tally))


if __name__ == "__main__":
    sys.exit(main())
