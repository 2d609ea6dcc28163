import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.authors.skills import skill_block
from prism.ensemble.intervals import intervals
from prism.ensemble.members import blend
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Pipeline
from prism.trials.runner import fold_data
from prism.validation.rolling import rolling_folds
from tests.forecasting.series import fitted_chain, forecast, intake, shops


@given(
    st.lists(st.integers(0, 300), min_size=1, max_size=200), st.none() | st.floats(0.5, 900), st.floats(0, 50)
)
def test_every_fold_trains_strictly_before_it_validates(days, horizon, gap):
    days = np.array(days, dtype=float)
    folds = rolling_folds(days, horizon, gap)
    assert bool(folds) == (len(set(days)) > 1)
    for train, valid in folds:
        assert days[train].max() < days[valid].min()


def test_backtests_are_as_long_as_the_horizon_and_skip_its_gap(tmp_path):
    table = shops(400)
    train, test = (
        table[table["date"] < "2023-01-01"],
        table[table["date"].between("2023-01-11", "2023-01-30")],
    )
    task = intake(tmp_path, train, test[["date", "shop"]]).task
    assert len(task.folds) >= 3
    for train, valid in task.folds:
        ahead = (task.X["date"][valid] - task.X["date"][train].max()).dt.days
        assert (ahead.min(), ahead.max()) == (11, 30)


def test_nothing_after_an_origin_reaches_a_folds_features(tmp_path, library):
    """Rewrite all that was unknown at an origin, and no feature or forecast made there may change."""
    table = shops(450).assign(price=np.arange(900) % 11 + 0.5, visitors=lambda t: t["sales"] * 2)
    train, test = table[table["date"] < "2023-03-10"], table[table["date"] >= "2023-03-10"]
    test = test[["date", "shop", "price"]]
    before = intake(tmp_path, train, test).task
    assert "visitors" not in before.X
    fold = before.folds[1]
    origin, end = (str(before.X["date"][rows].max().date()) for rows in fold)
    changed = train.copy()
    changed.loc[train["date"] > origin, ["sales", "visitors"]] *= 7
    changed.loc[train["date"] > end, "price"] += 100
    after = intake(tmp_path, changed, test).task
    assert not np.array_equal(before.y[fold.valid], after.y[fold.valid])
    assert before.ctx["series"] == after.ctx["series"]

    skills = [s for s in library.skills if s.executable and list(s.tasks) == ["forecasting"]]
    assert len(skills) > 20
    for skill in skills:
        names = [skill.name] if skill.stage == "model" else [skill.name, "known-future-regression"]
        seen = []
        for task in (before, after):
            *data, X_valid = fold_data(task, 1)
            chain = fitted_chain(library, task, data, *names)
            features = chain.steps[0].transform(X_valid) if chain.steps else X_valid
            seen.append((features, chain.predict(X_valid)))
        pd.testing.assert_frame_equal(seen[0][0], seen[1][0], obj=skill.name)
        np.testing.assert_array_equal(seen[0][1], seen[1][1], skill.name)
    sent = pickle.dumps([fold_data(after, 1), after.ctx])
    assert not any(value.tobytes() in sent for value in after.y[fold.valid])


def test_time_orders_the_folds_of_a_classification(tmp_path):
    train = (
        shops().sample(frac=1, random_state=0).assign(busy=lambda t: np.where(t["sales"] > 200, "yes", "no"))
    )
    task = intake(tmp_path, train, target="busy", task=None, time="date").task
    assert (task.target.task, task.shape, len(task.y)) == ("classification", "table", 400)
    assert len(task.folds) == 3
    assert all(task.X["date"][train].max() < task.X["date"][valid].min() for train, valid in task.folds)


def leader(library, task, errors):
    """The heaviest member when the baseline has these errors, and a rival 0.6 times as much."""
    trials = []
    for number, (name, share) in enumerate([("structural-trend", 1), ("last-value", 0.6)]):
        predictions = task.truth + share * errors
        proposal = Proposal(Pipeline((skill_block(library.get(name)),)), "add" if number else "floor")
        loss = task.loss(predictions)
        trials.append(Trial(task.name, proposal, "scored", id=number, loss=loss, predictions=predictions))
    return blend(task, trials).members[0].pipeline.model.name


def test_a_rival_needs_independent_errors_to_displace_the_default(tmp_path, library):
    task = intake(tmp_path, shops(names="A"), horizon=50).task
    noise = np.random.default_rng(0).normal(size=len(task.truth))
    assert leader(library, task, noise) == "last-value"
    assert leader(library, task, np.ones_like(noise)) == "structural-trend"


def test_intervals_cover_what_they_claim_and_widen_with_distance(tmp_path, library):
    steps = np.random.default_rng(0).normal(size=(40, 220)) * np.arange(1, 41)[:, None]
    table = shops(220, [f"s{n}" for n in range(40)]).assign(sales=steps.cumsum(axis=1).ravel())
    later = table["date"] >= table["date"][200]
    found = intake(tmp_path, table[~later], table[later][["date", "shop"]])
    task, truth = found.task, table["sales"][later].to_numpy()
    folds = (fold_data(task, number) for number in range(len(task.folds)))
    backtested = np.concatenate(
        [fitted_chain(library, task, f[:-1], "last-value").predict(f[-1]) for f in folds]
    )
    bounds = intervals(task, backtested, found.data.X_new, forecast(library, found, "last-value"))
    for level in (80, 95):
        inside = (bounds[f"lower_{level}"] <= truth) & (truth <= bounds[f"upper_{level}"])
        assert inside.mean() == pytest.approx(level / 100, abs=0.07)
    width = (bounds["upper_80"] - bounds["lower_80"]).to_numpy().reshape(40, 20)
    assert np.all(width[:, -1] > 2 * width[:, 0])
    assert width[-1, 0] > 10 * width[0, 0]
