"""A final fit that overruns costs its own member, and nothing else."""

import pytest

from prism.agent.tasks import make_tasks
from prism.data.load import profile_tables, read_tables
from prism.ensemble.members import Ensemble, Member
from prism.export.delivery import Delivery
from prism.export.solution import Solution
from prism.run.budget import COMBINE_SECONDS
from prism.trials.jobs import JobFailed
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline
from tests.agent.parts import houses, open_run

SOURCE = "def build(ctx):\n    return None\n"


@pytest.mark.parametrize(("members", "left"), [(1, 0), (2, 6)], ids=["alone", "in a blend"])
def test_time_is_left_to_set_thresholds_for_the_other_members(sandbox, tmp_path, monkeypatch, members, left):
    run, deadlines = open_run(houses(), "sold", sandbox, tmp_path), set()
    data = profile_tables(run, read_tables(run))
    [task] = make_tasks(run, data, 600, 1)
    models = [Pipeline((Block("model", f"model {n}", SOURCE),)) for n in range(members)]
    thresholds = Proposal(Pipeline((Block("postprocess", "thresholds", SOURCE),)), "add")
    trials = tuple(Trial(task.name, thresholds, "scored", seconds=3, kept=kept) for kept in (True, False))

    def overrun(*_, deadline, **__):
        deadlines.add(deadline)
        raise JobFailed("timeout", "the job ran out of time")

    monkeypatch.setattr(Solution, "fit", overrun)
    ensemble = Ensemble(task, tuple(Member(model, 1 / members) for model in models), trials=trials)
    assert len(Delivery(run, data, [task]).deliver([ensemble])) == members
    assert run.budget.deadline - deadlines.pop() == pytest.approx(COMBINE_SECONDS + left)


def test_a_backup_is_fitted_before_the_fit_that_it_stands_in_for(sandbox, tmp_path, monkeypatch):
    run, order = open_run(houses(), "sold", sandbox, tmp_path), []
    data = profile_tables(run, read_tables(run))
    [task] = make_tasks(run, data, 600, 1)
    model = Pipeline((Block("model", "model", SOURCE),))

    def overrun(solution, sandbox, target, number, *_, **__):
        order.append(solution.predictors[target].members[number].rows)
        raise JobFailed("timeout", "the job ran out of time")

    monkeypatch.setattr(Solution, "fit", overrun)
    members = (Member(model, 0.9, threads=run.cores), Member(model, 0.1, rows=50))
    Delivery(run, data, [task]).deliver([Ensemble(task, members)])
    assert order == [50, None]
