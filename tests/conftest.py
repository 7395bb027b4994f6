import os

import forks
import pytest
from hypothesis.internal.conjecture import providers

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

collect_ignore = ["cases"]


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
