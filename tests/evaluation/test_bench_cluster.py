import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from evaluation.cluster import Parcel
from evaluation.model import Settings
from tests.evaluation.plugins import PACKAGE

distributed = pytest.importorskip("distributed")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


@pytest.fixture
def cluster(tmp_path, monkeypatch, request):
    """The scheduler's address, and two workers by name."""
    monkeypatch.chdir(request.config.rootpath)
    with ExitStack() as stack:

        def start(*arguments, **variables):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(
                subprocess.Popen(command, env={**os.environ, **variables}, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        alone = ("--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        workers = {name: start("worker", address, *alone, WORKER=name, TMPDIR=str(tmp_path)) for name in "12"}
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield address, workers


def test_a_killed_workers_task_is_run_again_and_scores_as_it_does_locally(cluster, run, rows, tmp_path):
    address, workers = cluster
    notice = tmp_path / "notice"
    solver = (f"{PACKAGE}:stalls_once", "--option", f"notice={notice}")

    over = threading.Event()

    def kill_the_stalled_worker():
        wait_for(lambda: notice.exists() or over.is_set())
        name, solver_id = notice.read_text().split()
        orphan = psutil.Process(int(solver_id))
        workers[name].kill()
        wait_for(lambda: not orphan.is_running() or orphan.status() == "zombie")
        return name

    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(over.set)
        killed = pool.submit(kill_the_stalled_worker)
        run(*solver, "--scheduler", address, out="cluster")
    run(*solver, out="local")
    there, here = rows(tmp_path / "cluster"), rows(tmp_path / "local")
    assert len((tmp_path / "cluster" / "results.jsonl").read_text().splitlines()) == 3
    assert {there["b"]["worker"], killed.result()} == {"1", "2"}
    assert all(there[name]["score"] == here[name]["score"] > 0.98 for name in "abc")


def test_an_address_without_a_scheduler_is_the_users_fault(run, monkeypatch):
    monkeypatch.setattr("evaluation.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in run("lightgbm", "--scheduler", address, status=2).err


def test_the_files_that_settings_name_travel_with_the_task(tmp_path):
    (tmp_path / "mine" / "one").mkdir(parents=True)
    (tmp_path / "mine" / "one" / "SKILL.md").write_text("a skill")
    (tmp_path / "without-b.json").write_text("a record")
    settings = Settings(
        skills=str(tmp_path / "mine"), options={"record": str(tmp_path / "without-{task}.json")}
    )
    opened = Parcel.pack(settings, "b").open(tmp_path / "worker")
    assert opened.skills == str(tmp_path / "worker/skills/mine")
    assert (tmp_path / "worker/skills/mine/one/SKILL.md").read_text() == "a skill"
    assert opened.options == {"record": str(tmp_path / "worker/record.json")}
    assert (tmp_path / "worker/record.json").read_text() == "a record"
