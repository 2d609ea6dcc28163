"""Time, memory and accuracy of `prism run` on a large generated table, beside default LightGBM.

python benchmarks/large_table.py [--rows 1000000] [--budget 300]
"""

from __future__ import annotations

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import psutil
import pyarrow
import pyarrow.csv
import typer
from sklearn.metrics import f1_score

NUMERIC, CATEGORICAL = 44, 6
TEST_ROWS = 100_000


def make_table(rows: int) -> pd.DataFrame:
    """Interactions, curves, category effects, gaps and noise; most columns carry nothing."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(NUMERIC, rows))
    signal = x[0] * x[1] + np.sin(2 * x[2]) + np.abs(x[3]) * x[4] + 0.3 * x[5:15].sum(axis=0)
    x[5:10][rng.random((5, rows)) < 0.05] = np.nan
    table = pd.DataFrame({f"x{n}": column.round(4) for n, column in enumerate(x)})
    for n, levels in enumerate(np.geomspace(3, 500, CATEGORICAL).astype(int)):
        codes = rng.integers(levels, size=rows)
        table[f"c{n}"] = pd.Categorical.from_codes(codes, [f"level {k}" for k in range(levels)])
        signal += rng.normal(0, 0.3, levels)[codes]
    return table.assign(label=np.where(signal + rng.normal(size=rows) > 1, "yes", "no"))


def peak_memory(command: list[str]) -> int:
    """Run the command. Shared pages are split among the processes that share them."""
    process, peak = psutil.Popen(command), 0
    while process.poll() is None:
        total = 0
        with contextlib.suppress(psutil.Error):
            for member in (process, *process.children(recursive=True)):
                with contextlib.suppress(psutil.Error):
                    total += member.memory_full_info().pss
        peak = max(peak, total)
        time.sleep(0.5)
    if process.returncode:
        sys.exit(f"prism run ended with status {process.returncode}")
    return peak


def main(rows: int = 1_000_000, budget: float = 300) -> None:
    table = make_table(rows + TEST_ROWS)
    train, test, truth = table[:rows], table[rows:].drop(columns="label"), table["label"][rows:]
    default = lightgbm.LGBMClassifier(verbose=-1).fit(train.drop(columns="label"), train["label"])
    baseline = f1_score(truth, default.predict(test), average="macro")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, frame in (("train.csv", train), ("test.csv", test)):
            pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame, preserve_index=False), folder / file)
        command = [sys.executable, "-m", "prism", "run", f"{folder}/train.csv", f"--test={folder}/test.csv"]
        started = time.monotonic()
        peak = peak_memory([*command, "--target=label", f"--budget={budget}", f"--out={folder}/run"])
        seconds = time.monotonic() - started
        score = f1_score(truth, pd.read_csv(folder / "run/prediction.csv")["label"], average="macro")
        (target,) = json.loads((folder / "run/run.json").read_text(encoding="utf-8"))["targets"]
    fitted = target["members"][0]["rows"]
    print(f"{seconds:.0f} s of {budget:.0f}; peak memory {peak / 1e9:.2f} GB; final fit on {fitted:,} rows")
    print(f"macro-F1 {score:.4f}; default LightGBM {baseline:.4f}")


if __name__ == "__main__":
    typer.run(main)
