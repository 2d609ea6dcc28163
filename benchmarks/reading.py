"""How time and memory for reading and profiling a CSV file grow from 100,000 to 1,000,000 rows.

    python benchmarks/reading.py [ROWS ...]

Each size is read in a fresh process. Time is CPU time; time and memory both leave out the imports.
Exits with 1 if either grows over 1.2 times as fast as the rows do.
"""

from __future__ import annotations

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow
import pyarrow.csv

from prism.runtime.reading import read_table
from profilers.profiler import profile

ALLOWED = 1.2


def write_sample(path: Path, rows: int) -> None:
    """50 columns: an id, 40 of numbers (5 with blanks), 6 of categories, a price, a date and the target."""
    random = np.random.default_rng(0)
    columns: dict[str, Any] = {"id": np.arange(rows)}
    for n in range(40):
        values = random.normal(size=rows).round(5) if n < 30 else random.poisson(3 * n, rows)
        columns[f"x{n}"] = pyarrow.array(values, mask=random.random(rows) < 0.1 * (n < 5))
    for n, levels in enumerate((2, 5, 12, 50, 500, 20_000)):
        names = pyarrow.array([f"level {level}" for level in range(levels)])
        columns[f"c{n}"] = names.take(random.integers(levels, size=rows))
    prices = pyarrow.array([f"${price:,}" for price in range(5000)])
    columns["price"] = prices.take(random.integers(5000, size=rows))
    columns["day"] = np.datetime64("2020-01-01") + random.integers(1500, size=rows)
    columns["target"] = (np.asarray(columns["x9"]) + random.normal(size=rows) > 1).astype(int)
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds to read, seconds to profile, and the peak megabytes added."""
    before, start = psutil.Process().memory_info().rss, time.process_time()
    table = read_table(path, verbatim=["target"])
    read = time.process_time()
    profile(table, "target")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return read - start, time.process_time() - read, (peak - before) / 1e6


def main(sizes: list[int]) -> int:
    results = []
    print("      rows  file MB  read s  profile s  memory MB")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        path = Path(folder, "table.csv")
        for rows in sizes:
            fresh.submit(write_sample, path, rows).result()
            reading, profiling, memory = fresh.submit(measure, path).result()
            print(
                f"{rows:10,} {path.stat().st_size / 1e6:8.0f} {reading:7.1f} {profiling:10.1f} {memory:10.0f}"
            )
            results.append((rows, reading + profiling, memory))
    rows, seconds, memory = np.divide(results[-1], results[0])
    print(f"For {rows:g} times the rows: {seconds:.1f} times the time and {memory:.1f} times the memory.")
    return int(max(seconds, memory) > ALLOWED * rows)


if __name__ == "__main__":
    sys.exit(main([int(rows) for rows in sys.argv[1:]] or [100_000, 1_000_000]))
