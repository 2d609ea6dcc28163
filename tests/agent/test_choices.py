"""How a study and its ensembler choose, given trials whose predictions and times are made up."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.agent.study import Study
from prism.authors.pairings import pairings
from prism.authors.skills import skill_block
from prism.ensemble.greedy import LEAST_WEIGHT, MOST_MEMBERS, Greedy, merged
from prism.ensemble.select import choose
from prism.trials.costs import TEXT_SECONDS, Costs
from prism.trials.journal import Journal, Proposal, Trial
from prism.trials.pipeline import Pipeline
from prism.validation.task import Candidate
from skills_kb import Library
from tests.agent.parts import houses, open_task


@pytest.fixture
def opened(sandbox, tmp_path):
    return open_task(houses(600), "price", sandbox, tmp_path, metric="rmse")


def study_of(run, task, seconds=300):
    journal = Journal(run.folder)
    return Study(run, None, [task], journal, Costs(run, journal), None, seconds)


def proposal(*names):
    """The first block is the new one."""
    blocks, pipeline = [skill_block(Library.load().get(name)) for name in names], Pipeline()
    for block in blocks:
        pipeline = pipeline.with_block(block)
    return Proposal(pipeline, "add", blocks[0])


def trial(task, names, errors, **figures):
    predictions = task.truth + errors
    figures |= {"loss": task.loss(predictions), "predictions": predictions}
    return Trial(task.name, proposal(*names), "scored", **figures)


def noises(task, count):
    return np.random.default_rng(0).normal(size=(count, len(task.truth)))


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_a_different_model_is_not_crowded_out_by_variants_of_a_better_one(sandbox, tmp_path, metric):
    _, task = open_task(houses(600), "price", sandbox, tmp_path, metric=metric)
    shared, different, *own = noises(task, 62)
    errors = [*(shared + 0.1 * each for each in own), 1.2 * different]
    weights = Greedy().weights(task, [Candidate(0, task.truth + each, "", ()) for each in errors])
    assert 0.3 < weights[-1] < 0.5


def test_a_kind_of_model_keeps_its_weight_when_its_variants_leave():
    kinds = np.repeat(np.random.default_rng(0).normal(size=(8, 50)), [20, *[1] * 7], axis=0)
    weights = merged(kinds, np.r_[np.full(20, 0.015), np.full(7, 0.1)])
    assert np.count_nonzero(weights[:20]) == 1 and weights[:20].sum() >= 0.3 - 1e-9


@given(st.integers(1, 40), st.integers(0, 99))
def test_merging_leaves_few_members_and_loses_no_weight(count, seed):
    rng = np.random.default_rng(seed)
    weights = merged(rng.normal(size=(count, 30)), rng.dirichlet(np.full(count, 0.3)))
    assert weights.sum() == pytest.approx(1)
    assert np.count_nonzero(weights) <= MOST_MEMBERS and weights[weights > 0].min() >= LEAST_WEIGHT


def test_each_members_model_is_offered_the_features_that_it_has_not_met(opened):
    run, task = opened
    study, (first, second, third) = study_of(run, task), noises(task, 3)
    study.journal.add(trial(task, ["lightgbm"], first))
    study.journal.add(trial(task, ["catboost", "date-parts"], second))

    def offered():
        study.reblend(task.name)
        found = pairings(study.view(task.name), run.policy)
        return {tuple(block.name for block in each.pipeline.blocks) for each, _ in found}

    assert offered() == {("date-parts", "lightgbm"), ("catboost",)}
    study.journal.add(trial(task, ["catboost"], 50 * third))
    assert offered() == {("date-parts", "lightgbm")}


def test_only_a_long_budget_gives_a_new_model_all_its_folds(opened):
    run, task = opened
    short, long = study_of(run, task, 60), study_of(run, task, 300)
    long.journal.add(trial(task, ["lightgbm"], 1.0))
    view = long.view(task.name)
    assert short.prunable(view, proposal("catboost")) and not long.prunable(view, proposal("catboost"))
    assert long.prunable(view, proposal("date-parts", "lightgbm"))


@pytest.mark.parametrize(("rows", "replaces"), [(600, True), (30_000, False)])
def test_on_a_sample_slow_features_must_earn_their_final_fit(opened, rows, replaces):
    run, task = opened
    task = replace(task, total_rows=rows)
    study, (errors,) = study_of(run, task), noises(task, 1)
    base = study.journal.add(trial(task, ["lightgbm"], errors, kept=True, fold_seconds=0.2))
    slow = {"kept": True, "parent": base.id, "fold_seconds": 3.0, "feature_seconds": 2.8}
    assert study.replaces_base(trial(task, ["date-parts", "lightgbm"], 0.995 * errors, **slow)) == replaces
    assert study.replaces_base(trial(task, ["date-parts", "lightgbm"], 0.9 * errors, **slow))


@pytest.mark.parametrize(("rows", "threads"), [(1000, 1), (10_000_000, 2)])
def test_the_fits_of_a_sampled_table_run_side_by_side_unless_it_is_large(opened, monkeypatch, rows, threads):
    run, task = opened
    run, task = replace(run, cores=2), replace(task, total_rows=rows)
    monkeypatch.setattr(type(run.sandbox), "slots", 2)
    study = study_of(run, task)
    for name, errors in zip(("lightgbm", "catboost"), noises(task, 2), strict=True):
        study.journal.add(trial(task, [name], errors, fold_seconds=1.0))
    ensemble = choose(run, study.costs, task, study.journal.trials, 1e9)
    assert [member.threads for member in ensemble.members] == [threads] * 2


def test_more_threads_do_not_lower_the_price_of_features(opened, monkeypatch):
    run, task = opened
    monkeypatch.setattr(type(run.sandbox), "slots", 2)
    run, task = replace(run, cores=2), replace(task, total_rows=60_000)
    costs = study_of(run, task).costs
    model, features = (trial(task, ["lightgbm"], 1.0, fold_seconds=1.0, feature_seconds=s) for s in (0, 1))
    assert costs.final_seconds(task, features) == costs.final_seconds(task, features, alone=False)
    assert costs.final_seconds(task, model) < 0.7 * costs.final_seconds(task, features)


@pytest.mark.parametrize(
    ("rows", "spare", "backed"), [(6000, 1.5, True), (6000, 4, False), (900, 1.5, False)]
)
def test_a_fit_that_may_run_late_has_a_backup_on_the_sample(opened, rows, spare, backed):
    run, task = opened
    task = replace(task, total_rows=rows)
    study = study_of(run, task)
    only = study.journal.add(trial(task, ["lightgbm"], 1.0, fold_seconds=1.0))
    ensemble = choose(run, study.costs, task, [only], spare * study.costs.final_seconds(task, only))
    expected = [(0.9, None), (0.1, task.searched_rows)] if backed else [(1.0, None)]
    assert [(member.weight, member.rows) for member in ensemble.members] == expected


def test_quick_trees_do_not_lower_the_price_of_reading_texts(sandbox, tmp_path):
    table = houses(600).assign(remarks=[f"a fine house, number {n} in a quiet street" for n in range(600)])
    run, task = open_task(table, "price", sandbox, tmp_path, metric="rmse")
    study = study_of(run, task)
    for name in ("lightgbm", "catboost"):
        study.journal.add(trial(task, [name], 1.0, fold_seconds=0.001))
    embedding = proposal("pretrained-text-embeddings", "lightgbm").pipeline
    assert study.costs.pace(task) < 0.5
    assert study.costs.fold_seconds(task, embedding) >= 600 * TEXT_SECONDS
