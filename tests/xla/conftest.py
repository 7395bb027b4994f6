import pytest
from generated import forcing

from inscope import _report
from inscope._dispatch import records


@pytest.fixture(autouse=True)
def _no_earlier_reports(monkeypatch):
    monkeypatch.setattr(records, "records", {})
    monkeypatch.setattr(_report, "programs", {})


@pytest.fixture
def runs():
    """Every loop is hot. This counts the runs under XLA."""
    with forcing.all_loops_hot() as tally:
        yield tally
