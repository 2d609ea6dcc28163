"""Plot each solver's test error against its time, on the real tasks that every entrant has run.

    python benchmarks/error_by_time.py LightGBM=peers.csv:lightgbm PRISM=runs/prism-60 PRISM=runs/prism-300

An entrant is a name, and a results folder or reference errors as `prism-bench compare` takes them.
Those with one name are joined by a line. Errors are divided by the first entrant's.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean, median

from matplotlib import rc_context
from matplotlib.figure import Figure

from evaluation.compare.ratios import compare, ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("entrants", nargs="+", metavar="NAME=SOURCE")
    parser.add_argument("--out", type=Path, default=Path("error-by-time.svg"))
    options = parser.parse_args()
    pairs = (entrant.split("=", 1) for entrant in options.entrants)
    sides = [(name, side) for name, source in pairs for side in compare([Path(source)]).sides]
    tasks = set.intersection(*(set(side.rows) for _, side in sides))
    (unit_name, unit), lines = sides[0], defaultdict(list)
    for name, side in sides:
        seconds = median(fmean(row["seconds"] for row in side.rows[task]) for task in tasks)
        error = geometric_mean(ratio(side.rows[task], unit.rows[task]) for task in tasks)
        lines[name].append((seconds, error))
        print(f"{name} with a budget of {side.budget:g} s: {error:.3f} in a median of {seconds:.0f} s")
    axes = Figure(figsize=(7, 3.8), layout="constrained").subplots()
    for name, points in lines.items():
        axes.plot(*zip(*sorted(points), strict=True), marker="o", label=name)
    axes.set(xscale="log", xlabel=f"Median seconds on {len(tasks)} tasks", ylabel=f"Error over {unit_name}'s")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(options.out)


if __name__ == "__main__":
    main()
