"""What is replayed, read on every call, or trusted."""

import logging
import os
import time

import tensorflow as tf
from support import compiled

import inscope


def test_effects_are_replayed_in_order_under_their_conditions(capsys, caplog):
    def report(xs):
        for i, x in enumerate(xs):
            if x > 0:
                print(i, f"{float(x):.1f}", x.numpy(), sep="|")
            else:
                logging.getLogger("test").warning("%d is %s", i, x)
        print("done")

    seen = []
    for function in (report, compiled(report)):
        function(tf.constant([1.5, -2.0, 3.0]))
        records = [(r.getMessage(), r.pathname, r.lineno, r.funcName) for r in caplog.records]
        seen.append((capsys.readouterr().out, records))
        caplog.clear()
    assert seen[1] == seen[0]


def test_a_setting_is_read_on_every_call(monkeypatch):
    gain = compiled(lambda: float(os.getenv("GAIN", "1")))
    assert gain() == 1
    monkeypatch.setenv("GAIN", "3")
    assert gain() == 3


def test_trusted_code_runs_only_while_tracing():
    ticks = []
    tick = inscope.trust(lambda: ticks.append(time.time()))
    step = compiled(lambda x: tick() or x)
    assert [int(step(tf.constant(n))) for n in range(3)] == [0, 1, 2]
    assert len(ticks) == 1
