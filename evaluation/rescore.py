"""Scores outputs that already exist, whichever agent made them."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from evaluation import suites
from evaluation.model import Row, Settings, Suite
from evaluation.results import MANIFEST, Results
from evaluation.runner import score_row
from profilers.errors import InputError


def rescore(
    folder: Path,
    data: Path | None,
    suite_name: str | None,
    subset: str | None,
    names: str | None,
    python: str | None,
) -> tuple[list[Row], Suite]:
    """The rows, and the suite that scored them. A folder of ours supplies the defaults, and its own tasks."""
    ours = Results.read(folder) if (folder / MANIFEST).exists() else None
    before = ours.conditions if ours else {}
    if data is None and ours and ours.manifest.get("data"):
        data = Path(ours.manifest["data"])
    settings = Settings(
        suite=suite_name or before.get("suite", "dare"), python=python or before.get("python")
    )
    with closing(suites.load(settings.suite)(data, settings)) as suite:
        tasks = suites.select(suite, subset or "all", names)
        if subset is None and ours:
            ran = {row["folder"] for row in ours.rows}
            tasks = [task for task in tasks if task.folder in ran]
        elif subset is None:
            # Whole subsets: leaving out the tasks without an output would flatter an agent that often fails.
            tried = {task.variant for task in tasks if (folder / task.folder).is_dir()}
            tasks = [task for task in tasks if task.variant in tried]
        if not tasks:
            raise InputError(f"{folder} has no output for these tasks, such as v2/<task>/prediction.csv.")
        return [score_row(suite, task, folder / task.folder) for task in tasks], suite
