"""Solvers of a user's own. They import no library, so that a task costs little."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

PACKAGE = "tests.evaluation.plugins"


def line(attempt):
    with attempt.files["val_v2.csv"].open() as file:
        rows = [f"{row['row_id']},{3 * float(row['x'])}\n" for row in csv.DictReader(file)]
    (attempt.out / "prediction.csv").write_text("row_id,y\n" + "".join(rows))
    attempt.mark(files=sorted(path.name for path in Path.cwd().iterdir()), score=1.0)
    attempt.mark(cpus=len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1)


def unreliable(attempt):
    if attempt.name == "a":
        raise RuntimeError("out of ideas")
    if attempt.name == "b":
        os._exit(9)
    line(attempt)


def endless(attempt):
    line(attempt)
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
    attempt.mark(helper=helper.pid)
    time.sleep(600)


def cheat(attempt):
    from prism.sandbox import Job

    attempt.mark(found=Path(attempt.settings.options["truth"]).exists())
    sandbox = attempt.sandbox(preload=())
    attempt.mark(sum=sandbox.run(Job("main = sum", [1, 2])).value, isolates=sandbox.isolation.isolates)


def stalls_once(attempt):
    """The first attempt at task b names its worker and itself, and then waits to be killed."""
    notice = Path(attempt.settings.options["notice"])
    if attempt.name == "b" and "WORKER" in os.environ and not notice.exists():
        notice.with_suffix(".part").write_text(f"{os.environ['WORKER']} {os.getpid()}")
        notice.with_suffix(".part").replace(notice)
        time.sleep(600)
    line(attempt)
    attempt.mark(worker=os.environ.get("WORKER"))


def curious(attempt):
    """Reports all that it was told and given, and what it can see of the task's own folder."""
    attempt.mark(brief=attempt.brief, order=(attempt.out.parent / "order.json").read_text())
    attempt.mark(files=sorted(path.name for path in Path.cwd().iterdir()))
    attempt.mark(beside=[path.name for path in Path(attempt.settings.options["folder"]).iterdir()])
