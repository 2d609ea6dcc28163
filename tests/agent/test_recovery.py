import errno
import json
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
import typer

import prism as api
from prism.cli.errors import run_app
from skills_kb.files import write_text
from tests.agent.parts import PRISM, houses, prism


def arguments(folder, out, trials=9):
    files = [folder / "train.csv", "--test", folder / "test.csv", "--out", folder / out]
    return ["run", *map(str, files), "--target", "price", "--trials", str(trials), "--budget", "900"]


@pytest.fixture
def folder(tmp_path):
    houses(320).drop(columns="sold").to_csv(tmp_path / "train.csv", index=False)
    houses(30, seed=1).drop(columns=["sold", "price"]).to_csv(tmp_path / "test.csv", index=False)
    return tmp_path


def stopped_after_two_trials(folder, how, trials):
    # A shell's background job ignores SIGINT, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*PRISM, *arguments(folder, "run", trials)], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    while len(list(folder.glob("run/.prism-state/trials/[!.]*.npz"))) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    process.send_signal(how)
    process.communicate()
    return process.returncode, json.loads((folder / "run/run.json").read_text())


def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(folder):
    _, killed = stopped_after_two_trials(folder, signal.SIGKILL, 7)
    assert killed["status"] == "running"
    # What a kill leaves if it comes while a trial is being written.
    (folder / "run/.prism-state/trials/.partial-1-1-000003.npz").write_bytes(b"PK")
    resumed = prism(*arguments(folder, "run", 7), "--resume")
    assert resumed.returncode == 0, resumed.stderr
    assert "Resuming after" in resumed.stderr and "#1 baseline" not in resumed.stderr
    assert prism(*arguments(folder, "whole", 7)).returncode == 0
    assert (folder / "run/prediction.csv").read_text() == (folder / "whole/prediction.csv").read_text()
    assert not (folder / "run/.prism-state").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_sigterm_delivers_the_best_so_far(folder, how):
    status, record = stopped_after_two_trials(folder, how, 500)
    assert (status, record["status"]) == (0, "interrupted")
    assert record["targets"][0]["score"] > 0.7
    assert pd.read_csv(folder / "run/prediction.csv")["price"].nunique() > 10
    assert "interrupted" in (folder / "run/report.html").read_text()


def test_a_budget_too_small_for_any_fit_still_delivers_and_says_so(folder):
    result = api.solve(folder / "train.csv", "price", folder / "test.csv", out=folder / "run", budget=0.01)
    assert len(result.predictions) == 30
    assert any("raise --budget" in warning for warning in result.record["warnings"])


def test_a_full_disk_keeps_the_old_file_and_is_named(tmp_path, monkeypatch, capsys):
    def fill(path, data):
        path.write_text("part")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_text(tmp_path / "prediction.csv", "old")
    app = typer.Typer()
    app.command()(lambda: write_text(tmp_path / "prediction.csv", "new"))
    monkeypatch.setattr(Path, "write_bytes", fill)
    monkeypatch.setattr("sys.argv", ["prism"])
    with pytest.raises(SystemExit, match="1"):
        run_app(app)
    assert "the disk is full" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"prediction.csv": "old"}


def test_a_run_refuses_to_write_over_its_input(folder):
    (folder / "train.csv").rename(folder / "prediction.csv")
    with pytest.raises(api.InputError, match="its own input"):
        api.solve(folder / "prediction.csv", "price", out=folder, overwrite=True)
