"""A short, seeded sample of programs with host calls in them, under `compile`."""

import pytest

from generated.host_calls import judge, with_host_calls


@pytest.mark.parametrize("warmup", [0, 1])
def test_compile_gives_the_plain_run(warmup):
    verdicts = [judge(with_host_calls(warmup, number), warmup) for number in range(12)]
    assert [verdict for verdict in verdicts if verdict.status == "failed"] == []
    assert sum(verdict.status == "compiled" for verdict in verdicts) >= 6
