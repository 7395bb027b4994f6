"""Generated programs, and those that once failed, do compiled what they do as plain Python."""

import collections
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from generated import campaign
from generated.comparison import judge
from generated.programs import programs

REGRESSIONS = sorted(Path(__file__).with_name("regressions").rglob("*.py"))


def test_generated_programs_agree_with_eager():
    statuses = collections.Counter()

    # `generated.shrinking` reduces a failure in far less time than Hypothesis would.
    @settings(
        max_examples=40,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(programs())
    def compare(source):
        verdict = judge(source)
        statuses[verdict.status] += 1
        assert verdict.status != "failed", f"{source}\n{verdict.detail}"

    compare()
    # To refuse or discard every program would be another way to have no failure.
    assert statuses["compiled"] >= 0.8 * statuses.total(), statuses


@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: path.stem)
def test_a_program_that_once_failed(path):
    verdict = judge(path.read_text())
    allowed = {"compiled", "refused"} if path.parent.name == "may_refuse" else {"compiled"}
    assert verdict.status in allowed, verdict.detail


def test_a_campaign_reports_its_counts(tmp_path, capsys):
    assert campaign.main(["--programs", "3", "--size", "4", "--save", str(tmp_path)]) == 0
    assert capsys.readouterr().out.startswith("3 compiled, 0 refused, 0 failed, 0 discarded")
