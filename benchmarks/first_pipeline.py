"""How soon a warm run on 1,000 rows shows a scored pipeline, against importing the libraries it needs.

python benchmarks/first_pipeline.py [--repeats 7]
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import typer
from sklearn.datasets import make_classification


def import_seconds() -> float:
    """Until the imports are done; the interpreter's exit is left out, as it is for the run."""
    started = time.monotonic()
    subprocess.run([sys.executable, "-c", "import os, pandas, sklearn, lightgbm; os._exit(0)"], check=True)
    return time.monotonic() - started


def first_score_seconds(folder: Path) -> float:
    flags = [
        f"--test={folder}/table.csv",
        "--target=label",
        "--budget=60",
        f"--out={folder}/run",
        "--overwrite",
    ]
    started = time.monotonic()
    command = [sys.executable, "-m", "prism", "run", f"{folder}/table.csv", *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        next(line for line in process.stderr if "#1 " in line)
        seconds = time.monotonic() - started
        process.kill()
    return seconds


def main(repeats: int = 7) -> None:
    subprocess.run([sys.executable, "-m", "prism", "skills", "index"], check=True)
    X, y = make_classification(1000, 12, n_informative=6, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(Path(name, "table.csv"), index=False)
        pairs = [(import_seconds(), first_score_seconds(Path(name))) for _ in range(repeats)]
    imports, first = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(
        f"medians: imports {imports:.2f} s, first scored pipeline {first:.2f} s, ratio {first / imports:.2f}"
    )


if __name__ == "__main__":
    typer.run(main)
