"""Predict how long a pipeline takes, before it is started."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prism.run.context import RunContext
from prism.trials.journal import Journal, Trial
from prism.trials.pipeline import Block, Pipeline
from prism.validation.task import Task
from skills_kb import Library, Record, Skill

JOB_SECONDS = 0.05
# The table size at which a skill's `cost` holds as stated, whatever its `cost-growth`.
REFERENCE_ROWS = 2000
# A skill's cost is stated against a default LightGBM fit, which is shorter than the one we size by.
TRANSFORMER_SCALE = 0.3


class Costs:
    """Starts from each skill's stated cost. Measured times refine it, except under `--trials`, where
    nothing may depend on the clock."""

    def __init__(self, run: RunContext, library: Library, journal: Journal, record: Record) -> None:
        self.run = run
        self.record = record
        self.skills = {skill.name: skill for skill in library.skills}
        self.journal = journal
        self.measures = run.settings.trials is None

    def skill(self, block: Block) -> Skill | None:
        return self.skills.get(block.name) if block.author == "skill" else None

    def stated(self, task: Task, blocks: Sequence[Block]) -> float:
        total = 0.0
        for block in blocks:
            skill = self.skill(block)
            cost = (
                skill.cost * max(len(task.y) / REFERENCE_ROWS, 0.1) ** (skill.cost_growth - 1) if skill else 1
            )
            total += cost * (1 if block.stage == "model" else TRANSFORMER_SCALE)
        return total * task.fit_seconds / self.run.threads**0.7

    def pace(self, task: Task) -> float:
        """How much slower than stated the trials have run on this machine and table."""
        timed = [trial for trial in self.journal.of(task.name) if trial.fold_seconds and self.measures]
        ratios = [t.fold_seconds / (JOB_SECONDS + self.stated(task, t.pipeline.blocks)) for t in timed]
        return float(np.clip(np.median([1.0, *ratios]), 0.7, 10))

    def fold_seconds(self, task: Task, pipeline: Pipeline) -> float:
        if self.measures:
            for trial in reversed(self.journal.of(task.name)):
                if trial.fold_seconds and trial.pipeline.model == pipeline.model:
                    added = [block for block in pipeline.blocks if block not in trial.pipeline.blocks]
                    return trial.fold_seconds + (self.stated(task, added) * self.pace(task) if added else 0)
        return (JOB_SECONDS + self.stated(task, pipeline.blocks)) * self.pace(task)

    def trial_seconds(self, task: Task, pipeline: Pipeline) -> float:
        """Wall time of a full trial while other trials keep the remaining slots busy."""
        return self.fold_seconds(task, pipeline) * max(1, len(task.folds) / self.run.sandbox.slots)

    def overrun(self, task: Task, block: Block | None) -> float:
        """What the record adds to a trial's stated time. It orders the search, but guards no deadline,
        since it is a mean over tables of every size."""
        fit = task.fit_seconds / self.run.threads**0.7
        if not (block and fit and (skill := self.skill(block))):
            return 0.0
        stated = self.stated(task, [block]) / fit
        folds = max(1, len(task.folds) / self.run.sandbox.slots)
        return (self.record.cost(skill, stated) - stated) * fit * folds

    def final_seconds(self, task: Task, trial: Trial) -> float:
        """Time to fit on all rows; on all cores if the search ran on a sample."""
        skills = list(filter(None, map(self.skill, trial.pipeline.blocks)))
        if any(task.total_rows > (skill.max_rows or task.total_rows) for skill in skills):
            return np.inf
        one = trial.fold_seconds if self.measures else self.fold_seconds(task, trial.pipeline)
        growth = max([1.0, *(skill.cost_growth for skill in skills)])
        scale = (task.total_rows / np.mean([len(fold.train) for fold in task.folds])) ** growth
        threaded = task.sampled and "threads" in trial.pipeline.model.source
        # More rows also put off early stopping, hence the margin.
        return float(1.25 * one * scale / (self.run.cores / self.run.threads if threaded else 1) ** 0.7)

    def final_span(self, task: Task, trials: Sequence[Trial]) -> float:
        """Wall time to fit all of these on all rows."""
        seconds = [self.final_seconds(task, trial) for trial in trials]
        if task.sampled:
            return sum(seconds)
        return max(*seconds, sum(seconds) / self.run.sandbox.slots)
