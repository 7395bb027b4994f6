"""Files cases under `tests/cases`, and writes into each the verdict that it gets today.

    python tests/pin.py ~/drafts/loops/early_exit.py    # becomes tests/cases/loops/early_exit.py
    python tests/pin.py tests/cases/hazards             # again, once a refusal has changed

A case is written only if it then passes. A refusal is pinned only where the file allows one, by an
earlier verdict or by a draft's `MAY_REFUSE = True` or `MAY_FAIL = True`. No limit is ever raised.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import judge

CASES = Path(__file__).resolve().parent / "cases"
_ALLOWS_FAILURE = {"MAY_FAIL", "FAILS"}
_ALLOWS_REFUSAL = {"MAY_REFUSE", "REFUSED", *_ALLOWS_FAILURE}


def pinned_source(path):
    """The case's text, with today's verdict in place of the lines that allow a refusal."""
    source = path.read_text(encoding="utf-8")
    allowances = {name: node for name, node in judge.assignments(source) if name in _ALLOWS_REFUSAL}
    if not allowances:
        return source
    verdict = ""
    if kind := judge.observe(path, "strict").refusal:
        fails = _ALLOWS_FAILURE & set(allowances) and judge.observe(path, "fallback").refusal
        verdict = f'{"FAILS" if fails else "REFUSED"} = "{kind}"\n'
    lines = source.splitlines(keepends=True)
    for node in reversed(allowances.values()):
        start, end = node.lineno - 1, node.end_lineno
        stands_alone = lines[start - 1] == "\n" and lines[end : end + 1] == ["\n"]
        lines[start - (stands_alone and not verdict) : end] = [verdict] if verdict else []
        verdict = ""
    return "".join(lines)


def pin(path, folder):
    """Files the case in the folder if it passes, and returns its verdict."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, path.name)
        for helper in path.parent.glob("_*.py"):
            shutil.copy(helper, scratch)
        trial.write_text(pinned_source(path), encoding="utf-8")
        judge.check(trial)
        folder.mkdir(exist_ok=True)
        return judge.Verdict.of(Path(shutil.copy(trial, folder)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="case files, or folders of them")
    parser.add_argument(
        "--subject", help="the folder to file them in; by default, their own's name"
    )
    options = parser.parse_args()
    failures = 0
    for given in map(Path.resolve, options.paths):
        for path in sorted(given.rglob("[!_]*.py")) if given.is_dir() else [given]:
            subject = options.subject or path.parent.name
            try:
                verdict = pin(path, CASES / subject)
            except AssertionError as error:
                failures += 1
                print(f"NOT FILED {subject}/{path.name}: {error}")
            else:
                print(f"{subject}/{path.name}: {verdict.refused or verdict.fails or 'compiles'}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
