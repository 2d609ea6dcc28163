"""Which folds a run gets, from its tables and its options. Nothing is fitted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.ensemble.members import Ensemble
from prism.report.diagnostics import estimate
from prism.runtime.steps import Resampler, Training
from prism.validation.ordered import TimeFolds
from profilers.errors import InputError
from profilers.structure.clocks import Clock, Later
from skills_kb import Library
from tests.agent.parts import open_task
from tests.validation.scenes import customers, orders


def task_of(train, test=None, **options):
    return open_task(train, "y", None, None, None if test is None else test.drop(columns="y"), **options)[1]


def days_ahead(task, fold):
    dates = task.X["order_date"]
    ahead = (dates[fold.valid] - dates[fold.train].max()).dt.days
    return ahead.min(), ahead.max()


@given(
    st.lists(st.integers(0, 300), min_size=2, max_size=300),
    st.floats(0, 400),
    st.none() | st.floats(1, 900),
    st.booleans(),
)
def test_time_folds_never_look_ahead_or_share_a_group(times, gap, horizon, grouped):
    times = np.array(times, dtype=float)
    groups = np.arange(len(times)) % 7 if grouped else None
    splitter = TimeFolds(Later(Clock({"t": 1.0}, False), gap, horizon and gap + horizon), times, groups)
    split = splitter.split(2)
    assert grouped or bool(split.folds) == (len(set(times)) > 1)
    for train, valid in (*split.folds, *split.spare):
        assert times[train].max() < times[valid].min()
        assert not grouped or set(groups[train]).isdisjoint(groups[valid])
    for train, valid in splitter.inner(np.arange(len(times)), 4):
        assert times[train].max() < times[valid].min()


def test_later_rows_get_their_own_gap_and_horizon():
    table, day = orders(400)
    task = task_of(table[day < 350].sample(frac=1, random_state=0), table[(day >= 360) & (day < 390)])
    assert task.split.kind == "time" and "after a gap of 10 days" in task.validation
    assert {days_ahead(task, fold) for fold in task.folds} == {(11, 40)}
    assert task.split.periods[0]["scored_until"] == table["order_date"][day == 349].iloc[0]
    assert "later-rows" in task.ctx["challenges"]


@pytest.mark.parametrize("kind", ["one row", "blank dates", "date_id"])
def test_later_rows_are_seen_in_awkward_tables(kind):
    table, day = orders(100)
    if kind == "blank dates":
        table.loc[::4, "order_date"] = None
    if kind == "date_id":
        table = table.drop(columns="order_date").assign(date_id=day)
    assert (
        task_of(table[day < 80], table[-1:] if kind == "one row" else table[day >= 80]).split.kind == "time"
    )


@pytest.mark.parametrize(
    ("column", "advice", "kind"),
    [
        ("order_date", {"validation": "time", "time": "order_date"}, "time"),
        ("customer_id", {"group": "customer_id"}, "group"),
    ],
)
@pytest.mark.parametrize("absent", [False, True])
def test_a_time_or_group_that_is_no_feature_is_warned_of_with_advice_that_works(column, advice, kind, absent):
    table, day = orders(100)
    table = table.assign(customer_id=day)[[column, "x", "y"]]
    train, test = table[day < 80], table[day >= 80].drop(columns=["y", *[column] * absent])
    options = {} if absent else {"drop": [column]}
    run, _ = open_task(train, "y", None, None, test, **options)
    if absent and kind == "time":
        assert sum("the latest rows as --valid" in message for message in run.warnings) == 1
        return
    assert sum(f"--{kind} {column}" in message for message in run.warnings) == 1
    run, task = open_task(train, "y", None, None, test, **options, **advice)
    assert task.split.kind == kind and not any(f"--{kind}" in message for message in run.warnings)


def test_the_user_can_overrule_the_evidence():
    table, day = orders()
    train, test = table[day < 250], table[day >= 250]
    assert task_of(train, test, validation="shuffled").split.kind == "shuffled"
    task = task_of(train, test, gap=7)
    assert {days_ahead(task, fold)[0] for fold in task.folds} == {8}
    for options in ({}, {"time": "order_date"}):
        task = task_of(train, validation="time", **options)
        assert (task.target.task, task.split.kind) == ("regression", "time")
    assert task_of(customers()[0], validation="group").split.kind == "group"


@pytest.mark.parametrize("options", [{}, {"time": "order_date", "task": "regression"}])
def test_new_groups_in_later_rows_get_both(options):
    table, day = orders()
    who = np.random.default_rng(0).integers(200, size=len(day))
    table["shop"] = [f"s{n}" for n in who]
    task = task_of(table[(day < 200) & (who < 140)], table[(day >= 200) & (who >= 140)], **options)
    shops = task.identifiers["shop"]
    assert task.split.kind == "time+group" and "shop" not in task.X
    for fold in task.folds:
        assert days_ahead(task, fold)[0] > 0 and set(shops[fold.train]).isdisjoint(shops[fold.valid])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": "time"}, "Add --time COL"),
        ({"validation": "group"}, "Add --group COL"),
        ({"validation": "kfold"}, "auto, shuffled, time, group"),
        ({"gap": 3}, "Add --validation time"),
        ({"gap": -1}, "zero or more"),
        ({"validation": "shuffled", "group": "x"}, "only one of them"),
        ({"validation": "group", "horizon": 3}, "ignores time"),
    ],
)
def test_options_that_cannot_be_followed_name_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        task_of(orders(20)[0].drop(columns="order_date").assign(z=lambda t: t["x"] ** 2), **options)


def test_a_constant_has_a_roc_auc_of_one_half_however_the_folds_differ():
    table, day = orders()
    table["y"] = np.where(np.random.default_rng(0).random(len(day)) < day / 300, "yes", "no")
    task = task_of(table[day < 200], table[day >= 200], metric="roc_auc")
    assert estimate(Ensemble(task))["baseline"] == 0.5


@pytest.fixture(scope="module")
def helpers():
    """As a block gets them."""
    library, found = Library.load([]), {}
    for name in ("lightgbm", "target-encoding"):
        exec(library.get(name).code, found)
    return found


@given(st.lists(st.integers(0, 40), min_size=2, max_size=120), st.booleans())
def test_inner_splits_keep_units_whole_and_follow_time(helpers, units, ordered):
    units = np.array(units)
    ctx = {"units": units, "clock": {"t": 1.0} if ordered else {}, "seed": 0, "n_classes": 0}
    rows = np.arange(len(units))
    folds = helpers["inner_folds"](ctx, rows, 5)
    if folds:
        assert (sum(held * 1 for _, held in folds) == 1).all()
    for number, (kept, held) in enumerate(
        [helpers["holdout"](ctx, rows, 0.2), *folds] if np.ptp(units) else []
    ):
        assert kept.any() and held.any() and set(units[kept]).isdisjoint(units[held])
        if ordered and number < len(folds):  # Nothing comes before the last fold, which is the earliest.
            assert units[kept].max() < units[held].min()


def test_units_follow_the_rows_through_a_block_that_resamples():
    class Shuffle:
        def fit_resample(self, X, y, weight):
            X = pd.concat([X.iloc[[3, 1, 1]], X.iloc[:1] + 0.5], ignore_index=True)
            return X, np.zeros(4), np.ones(4)

    data = Training(pd.DataFrame({"a": np.arange(5.0)}), np.zeros(5), None, np.arange(5) * 10)
    found = Resampler(lambda ctx: Shuffle()).fit_transform(data, {"text": []})
    assert found.units.tolist() == [30, 10, 10, -1]
