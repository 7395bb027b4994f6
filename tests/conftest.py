import os

import forks
import pytest
from hypothesis.internal.conjecture import providers

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

collect_ignore = ["cases"]

QUICK = (
    *(f"test_cases.py::test_case[{subject}/" for subject in ("headline", "unchanged", "hazards")),
    *(f"test_cases.py::test_case[{subject}/" for subject in ("state", "loops", "branches")),
    *(f"dispatch/test_{name}.py" for name in ("aliases", "boundary", "differences", "fallback")),
    *(f"rewrite/test_{name}.py" for name in ("protocol", "rewriter", "scopes", "syntax")),
    "layers/test_fit.py",
    "layers/test_losses.py",
    "state/",
    "tf1/test_files.py",
    "tracing/test_policy.py",
    "values/",
)
"""What `-m quick` runs: some of every layer, in under two minutes on two cores."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK):
            item.add_marker("quick")


def pytest_collectstart(collector):
    """Starts the fork server before any module of tests can run an op."""
    if isinstance(collector, pytest.Module) and collector.path.parent.name != "rewrite":
        forks.start()


@pytest.fixture(autouse=True)
def _same_examples_in_every_run(monkeypatch):
    """Hypothesis also draws the constants of whichever modules earlier tests have imported."""
    if hasattr(providers, "_get_local_constants"):
        monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture
def strict():
    """Every `tf.function` is ours, and none may run eagerly."""
    import inscope

    with inscope.enable(strict=True):
        yield
