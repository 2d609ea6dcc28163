"""Predict how long a pipeline takes, before it is started."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prism.run.context import RunContext
from prism.trials.journal import Journal, Trial
from prism.trials.pipeline import Block, Pipeline
from prism.validation.task import Task

JOB_SECONDS = 0.05
SERIES_SECONDS = 0.02
# For a pretrained model to read one text, whatever else the table holds.
TEXT_SECONDS = 0.002
# The table size at which a skill's `cost` holds as stated, whatever its `cost-growth`.
REFERENCE_ROWS = 2000
# A skill's cost is stated against a default LightGBM fit, which is shorter than the one we size by.
TRANSFORMER_SCALE = 0.3
# Speed grows as this power of the threads.
THREAD_SPEEDUP = 0.7
# More rows also put off early stopping.
FINAL_MARGIN = 1.25
MOST_CELLS_TOGETHER = 10_000_000


def class_share(task: Task, growth: float) -> float:
    """Costs are in fits of boosting, which grows trees for each class. Most other models do not."""
    return float(task.classes ** (growth - 1)) if task.classes > 2 else 1.0


def text_seconds(task: Task, blocks: Sequence[Block]) -> float:
    embeds = any(block.stage == "features" and block.traits.pretrained for block in blocks)
    return TEXT_SECONDS * task.distinct_texts if embeds else 0.0


class Costs:
    """Predicts times from the costs that blocks declare. Measured times refine them, except under
    `--trials`, where nothing may depend on the clock."""

    def __init__(self, run: RunContext, journal: Journal) -> None:
        self.run = run
        self.journal = journal
        self.measures = not run.budget.planned

    def unit(self, task: Task) -> float:
        """The seconds of a fit whose cost is 1."""
        return task.fit_seconds / self.run.threads**THREAD_SPEEDUP

    def stated(self, task: Task, blocks: Sequence[Block]) -> float:
        size, total = max(len(task.y) / REFERENCE_ROWS, 0.1), 0.0
        for block in blocks:
            cost = (
                1 if block.traits.cost is None else block.traits.cost * size ** (block.traits.cost_growth - 1)
            )
            cost *= class_share(task, block.traits.class_growth)
            total += cost * block.length * (1 if block.stage == "model" else TRANSFORMER_SCALE)
        # A pretrained forecaster reads something of every series, however little the budget leaves for each.
        reads = any(block.forecaster and block.traits.pretrained for block in blocks)
        fitting = max(total * self.unit(task), SERIES_SECONDS * len(task.scales) * reads)
        return fitting + text_seconds(task, blocks)

    def pace(self, task: Task) -> float:
        """How much slower than stated the trials have run on this machine and table."""
        timed = [trial for trial in self.journal.of(task.name) if trial.fold_seconds and self.measures]
        ratios = [t.fold_seconds / (JOB_SECONDS + self.stated(task, t.pipeline.blocks)) for t in timed]
        return float(np.clip(np.median([1.0, *ratios]), 0.4, 10))

    def fold_seconds(self, task: Task, pipeline: Pipeline) -> float:
        if self.measures:
            timed = [trial for trial in reversed(self.journal.of(task.name)) if trial.fold_seconds]
            return self.model_seconds(task, pipeline, timed) + self.feature_seconds(task, pipeline, timed)
        return JOB_SECONDS + self.stated(task, pipeline.blocks)

    def model_seconds(self, task: Task, pipeline: Pipeline, timed: Sequence[Trial]) -> float:
        """From the latest trial of this model, with the same parameters if there is one."""
        model = pipeline.model
        alike = [trial for trial in timed if trial.pipeline.model.source == model.source]
        if trial := min(alike, key=lambda trial: trial.pipeline.model != model, default=None):
            return (trial.fold_seconds - trial.feature_seconds) * model.length / trial.pipeline.model.length
        return (JOB_SECONDS + self.stated(task, [model])) * self.pace(task)

    def feature_seconds(self, task: Task, pipeline: Pipeline, timed: Sequence[Trial]) -> float:
        """From the trial that had most of these blocks and no others, and the stated costs of the rest."""
        blocks = pipeline.blocks[:-1]
        within = [trial for trial in timed if all(block in blocks for block in trial.pipeline.blocks[:-1])]
        trial = max(within, key=lambda trial: len(trial.pipeline.blocks), default=None)
        added = [block for block in blocks if not trial or block not in trial.pipeline.blocks]
        known = trial.feature_seconds if trial else 0.0
        if not added:
            return known
        # That trees grow quickly on this table does not make its texts any quicker to read.
        return known + max(self.stated(task, added) * self.pace(task), text_seconds(task, added))

    def measured_fold(self, task: Task, trial: Trial) -> float:
        return trial.fold_seconds if self.measures else self.fold_seconds(task, trial.pipeline)

    def waves(self, task: Task) -> float:
        """How many folds' time a full trial takes while other trials keep the remaining slots busy."""
        return max(1, len(task.folds) / self.run.sandbox.slots)

    def trial_seconds(self, task: Task, pipeline: Pipeline) -> float:
        return self.fold_seconds(task, pipeline) * self.waves(task)

    def next_seconds(self, task: Task, pipeline: Pipeline) -> float:
        """What its trial would take now, if an earlier trial has left the frames of its first blocks."""
        earlier = (trial for trial in self.journal.scored(task.name) if self.measures)
        starts = (t for t in earlier if (made := t.pipeline.blocks[:-1]) == pipeline.blocks[: len(made)])
        saved = max((trial.feature_seconds for trial in starts), default=0.0)
        return max(JOB_SECONDS, self.fold_seconds(task, pipeline) - saved) * self.waves(task)

    def final_seconds(self, task: Task, trial: Trial, *, alone: bool = True) -> float:
        """Time to fit on all rows. If the search ran on a sample, a fit that runs `alone` has all cores."""
        traits = [block.traits for block in trial.pipeline.blocks]
        if any(task.total_rows > (each.max_rows or task.total_rows) for each in traits):
            return np.inf
        growth = max([1.0, *(each.cost_growth for each in traits)])
        scale = (task.total_rows / np.mean([len(fold.train) for fold in task.folds])) ** growth
        threaded = alone and task.sampled and trial.pipeline.model.traits.threaded
        speed = (self.run.cores / self.run.threads if threaded else 1) ** THREAD_SPEEDUP
        # Only the model uses the threads.
        share = 1 - self.model_share(trial) * (1 - 1 / speed) if self.measures else 1 / speed
        return float(FINAL_MARGIN * self.measured_fold(task, trial) * scale * share)

    @staticmethod
    def model_share(trial: Trial) -> float:
        return 1 - trial.feature_seconds / trial.fold_seconds if trial.fold_seconds else 1.0

    def refit_seconds(self, task: Task, trial: Trial) -> float:
        """The part of `final_seconds` that each further fit of the model takes again."""
        return max(JOB_SECONDS, self.model_share(trial) * self.final_seconds(task, trial))

    def bagged_span(self, task: Task, trials: Sequence[Trial], fits: Sequence[int]) -> float:
        """Wall time for this many fits of each model, if each pipeline in turn takes the first free slot."""
        slots = np.zeros(self.run.sandbox.slots)
        for trial, count in zip(trials, fits, strict=True):
            again = (count - 1) * self.refit_seconds(task, trial)
            slots[slots.argmin()] += self.final_seconds(task, trial) + again
        return float(slots.max())

    def final_span(self, task: Task, trials: Sequence[Trial]) -> float:
        """Wall time to fit all of these on all rows."""
        return min(self.span_in_turn(task, trials), self.span_together(task, trials))

    def span_in_turn(self, task: Task, trials: Sequence[Trial]) -> float:
        return sum(self.final_seconds(task, trial) for trial in trials)

    def span_together(self, task: Task, trials: Sequence[Trial]) -> float:
        """Each fit has its own copies of the table, so those of a large one never run side by side."""
        if task.sampled and task.total_rows * task.X.shape[1] > MOST_CELLS_TOGETHER:
            return np.inf
        seconds = [self.final_seconds(task, trial, alone=False) for trial in trials]
        return max(*seconds, sum(seconds) / self.run.sandbox.slots)
