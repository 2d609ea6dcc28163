"""Kill runs at random moments, resume each, and compare it with a run that was left alone.

python benchmarks/kills.py [--kills 20]
"""

from __future__ import annotations

import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import typer
from sklearn.datasets import load_diabetes

GRACE_SECONDS = 3


def command(folder: Path, out: str) -> list[str]:
    files = [f"{folder}/table.csv", f"--test={folder}/table.csv", f"--out={folder}/{out}"]
    return [sys.executable, "-m", "prism", "run", *files, "--target=target", "--trials=8", "--quiet"]


def survivors_of_kill(arguments: list[str], after: float) -> list[psutil.Process] | None:
    """SIGKILL the main process alone. None if it had already finished."""
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL)
    family: set[psutil.Process] = set()
    until = time.monotonic() + after
    while time.monotonic() < until:
        if process.poll() is not None:
            return None
        with contextlib.suppress(psutil.Error):
            family.update(process.children(recursive=True))
        time.sleep(0.02)
    process.suspend()
    family.update(process.children(recursive=True))
    process.kill()
    process.wait()
    until = time.monotonic() + GRACE_SECONDS
    while (left := list(filter(alive, family))) and time.monotonic() < until:
        time.sleep(0.05)
    return left


def alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def main(kills: int = 20, seed: int = 0) -> None:
    rng, good, done = random.Random(seed), 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load_diabetes(as_frame=True).frame.to_csv(folder / "table.csv", index=False)
        for out in ("warm", "whole"):
            started = time.monotonic()
            subprocess.run(command(folder, out), check=True, stdout=subprocess.DEVNULL)
        seconds, expected = time.monotonic() - started, (folder / "whole/prediction.csv").read_bytes()
        while done < kills:
            after = rng.uniform(0, seconds)
            out = f"killed-{after}"
            if (left := survivors_of_kill(command(folder, out), after)) is None:
                continue
            resumed = subprocess.run([*command(folder, out), "--resume"], capture_output=True, text=True)
            same = not resumed.returncode and (folder / out / "prediction.csv").read_bytes() == expected
            done, good = done + 1, good + (same and not left)
            print(
                f"killed at {after:4.1f} s: same result {same}, {len(left)} processes left {resumed.stderr}"
            )
    print(f"{good} of {kills} resumed to the unbroken run's prediction and left no process behind")
    sys.exit(good < kills)


if __name__ == "__main__":
    typer.run(main)
