"""A slot is never idle between the folds of a trial, nor held when the final fit needs it."""

import time
from dataclasses import replace
from threading import Event
from types import SimpleNamespace

import pytest

from prism.agent.study import FIT_MARGIN, Study
from prism.trials.costs import Costs
from prism.trials.journal import Journal, Proposal
from prism.trials.judge import Judge
from prism.trials.pipeline import Block, Pipeline
from prism.trials.runner import FoldCount, TrialRunner
from tests.agent.parts import houses, open_task

SLOPE = """
import numpy as np

class Model:
    def __init__(self, ctx):
        self.trust = ctx["params"]["trust"]

    def fit(self, X, y):
        self.mean, self.line = y.mean(), np.polyfit(X["area"].fillna(115), y, 1)

    def predict(self, X):
        return self.mean + self.trust * (np.polyval(self.line, X["area"].fillna(115)) - self.mean)

def build(ctx):
    return Model(ctx)
"""


def trusting(trust):
    block = Block("model", "slope", SLOPE, {"trust": trust})
    return Proposal(Pipeline((block,)), "add", block)


@pytest.fixture
def started(sandbox, tmp_path):
    """A run, its task, a runner, and a first trial that goes half the way from the mean to a fitted line."""
    run, task = open_task(houses(800), "price", sandbox, tmp_path, metric="rmse")
    runner = TrialRunner(run)
    return run, task, runner, runner.trial(task, trusting(0.5), fold_limit=120, deadline=run.budget.deadline)


@pytest.mark.parametrize(
    ("trust", "status", "stops"), [(1, "scored", [1, 5]), (-1, "dropped", [1])], ids=["winner", "loser"]
)
def test_one_look_settles_a_clear_case(started, trust, status, stops):
    (run, task, runner, base), asked = started, set()
    count = FoldCount(len(task.folds), lambda: asked.add(count.asked))
    trial = runner.trial(
        task,
        trusting(trust),
        fold_limit=120,
        deadline=run.budget.deadline,
        judge=Judge(task, base, base.predictions),
        count=count,
    )
    assert (trial.status, sorted(asked), trial.folds) == (status, stops, stops[-1])


def test_a_second_slot_is_offered_while_a_first_fold_runs_alone(started, monkeypatch):
    run, task, runner, base = started
    journal, running, go_on, fold = Journal(run.folder), Event(), Event(), runner.fold
    journal.add(replace(base, kept=True))
    two_slots = replace(run, sandbox=SimpleNamespace(slots=2))
    study = Study(two_slots, None, [task], journal, Costs(two_slots, journal), runner, 60)

    def held_fold(*arguments):
        running.set()
        go_on.wait()
        return fold(*arguments)

    monkeypatch.setattr(runner, "fold", held_fold)
    study.start(task.name, trusting(1), 1)
    try:
        assert running.wait(60) and study.has_idle_worker()
    finally:
        go_on.set()
    assert [trial.kept for trial in study.collect()] == [True]


def test_a_running_trial_gives_way_to_the_final_fit_of_a_slow_leader(started, monkeypatch):
    run, task, runner, base = started
    journal = Journal(run.folder)
    journal.add(replace(base, kept=True))
    study = Study(run, None, [task], journal, Costs(run, journal), runner, 60)
    block = Block("model", "endless", "import time\n\ndef build(ctx):\n    time.sleep(1000)\n")
    study.start(task.name, Proposal(Pipeline((block,)), "add", block), 1)
    # The budget is now just enough to fit the leader.
    monkeypatch.setattr(study.costs, "final_seconds", lambda *_, **__: 100)
    run.budget.deadline += time.monotonic() + 1 - run.budget.last_call(FIT_MARGIN * 100)
    [trial] = study.collect()
    assert (trial.status, study.cut_short) == ("timeout", True) and "final fit" in trial.error
