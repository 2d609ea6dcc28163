import json
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from evaluation.cli import main
from evaluation.suites.make_task import Design, make_task


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def bench(monkeypatch, capfd):
    """Calls `prism-bench` in this process. Solvers still get processes of their own."""

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["prism-bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        ran = Ran(stop.value.code or 0, *capfd.readouterr())
        assert ran.status == status, ran.err
        return ran

    return call


@pytest.fixture
def rows():
    def read(folder):
        lines = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
        return {row["task"]: row for row in lines}

    return read


@pytest.fixture(scope="session")
def lines(tmp_path_factory):
    """A suite of three regression tasks, a, b and c. In each, y is 3x with a little noise."""
    root = tmp_path_factory.mktemp("lines")
    for seed, name in enumerate("abc"):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=150)
        frame = pd.DataFrame({"x": x, "y": 3 * x + rng.normal(0, 0.2, len(x))}).round(3)
        make_task(frame, Design(name, ["y"], "regression"), root)
    return root


@pytest.fixture
def run(bench, lines, tmp_path):
    """`prism-bench run` on the modelling variant of `lines`, into tmp_path/out."""

    def call(solver, *more, out="out", **expected):
        where = ("--data", lines, "--subset", "mm", "--out", tmp_path / out)
        return bench("run", *where, "--solver", solver, *more, **expected)

    return call
