"""Sends every loop that may go to XLA there from its first call."""

import collections
import contextlib
from unittest import mock

from inscope._xla import hot, kernels


@contextlib.contextmanager
def all_loops_hot(is_wanted=True):
    """Gives the tally of the runs under XLA, and prints it at the end."""
    tally, run = collections.Counter(), kernels.Kernel.run

    def counting(kernel, leaves):
        tally["begun"] += 1
        outputs = run(kernel, leaves)
        tally["stopped by a check" if outputs is None else "finished"] += 1
        return outputs

    if not is_wanted:
        yield tally
        return
    with (
        mock.patch.multiple(hot, HOT_OPS=0, LEAST_OPS=0, LEAST_CALLS=0),
        mock.patch.object(kernels.Kernel, "run", counting),
    ):
        yield tally
    print(f"Runs under XLA: {dict(tally)}")
