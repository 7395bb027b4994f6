"""Runs every benchmark and prints the tables.

python benchmarks/run.py [--only TEXT] [--chart FILE]
"""

import argparse
import json
import os
import subprocess
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import calls
import harness
import layers
import loops
import programs
import scaling
import techniques
import tf1


def _workloads(only):
    return [w for module in (calls, loops, layers) for w in module.workloads() if only in w.name]


def _peaks(only):
    """Counting bytes needs an allocator other than the timed one, and so another process."""
    command = [sys.executable, __file__, "--peaks", "--only", only]
    output = subprocess.check_output(
        command, env={**os.environ, "TF_CPU_ALLOCATOR_USE_BFC": "true"}
    )
    return json.loads(output)


def _print_peaks(only):
    compared = (harness.BASELINE, "inscope")
    found = {
        workload.name: {
            name: harness.peak_bytes(workload.contenders[name], workload.warm_calls)
            for name in compared
        }
        for workload in _workloads(only)
        if "200-layer" not in workload.name
    }
    print(json.dumps(found))


def _print_comparisons(only):
    peaks, ratios = _peaks(only), {}
    print("| Workload | Contender | Median, ms | Spread | Ratio | Aim | First, s | Peak, MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for workload in _workloads(only):
        timings = harness.measure(workload)
        ratios[workload.name] = timings["inscope"].ratio
        for name, timing in timings.items():
            peak = peaks.get(workload.name, {}).get(name)
            cells = [
                workload.name if name == harness.BASELINE else "",
                name,
                f"{timing.median * 1e3:.{3 if timing.median < 0.002 else 1}f}",
                f"{timing.spread:.0%}",
                f"{timing.ratio:.2f}",
                f"{workload.target:.2f}" if workload.target and name == "inscope" else "",
                f"{timing.first:.2f}",
                f"{peak / 1e6:.1f}" if peak and peak > 50_000 else "",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    return ratios


def _draw(ratios, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 0.3 * len(ratios) + 1), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("inscope's time over the hand rewrite's")
    axes.margins(x=0.12)
    axes.invert_yaxis()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the comparisons whose name has this text")
    parser.add_argument("--chart", help="draw the ratios into this file")
    parser.add_argument("--peaks", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peaks:
        _print_peaks(options.only)
        return
    ratios = _print_comparisons(options.only)
    if options.chart:
        _draw(ratios, options.chart)
    if not options.only:
        for module in (techniques, scaling, programs):
            print("\n| Measure | Result |\n|---|---|")
            for name, result in module.measurements():
                print(f"| {name} | {result} |", flush=True)
        print()
        tf1.main(["--rounds", "50", "--load-rounds", "1"])


if __name__ == "__main__":
    main()
