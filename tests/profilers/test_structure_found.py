"""Later rows and new groups are found from the two tables alone, and never in a random split."""

import calendar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profilers.structure.model import find_structure, possible_structures
from profilers.structure.units import split_units


def orders(rows=3000, seed=0):
    """Customers with repeated attributes order over two years. `row` only numbers the file."""
    rng = np.random.default_rng(seed)
    who, when = (
        rng.integers(300, size=rows),
        pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(730, size=rows), "D"),
    )
    attributes = {
        "age": rng.integers(18, 80, 300),
        "tenure": rng.integers(40, size=300),
        "region": rng.integers(8, size=300),
    }
    return pd.DataFrame(
        {
            "customer_id": who * 1.0,
            **{name: values[who] * 1.0 for name, values in attributes.items()},
            "basket": rng.normal(size=rows),
            "items": rng.integers(12, size=rows) * 1.0,
            "delivered": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(3000, size=rows), "D"),
            "when": when,
        }
    )


def found(table, is_test):
    train, test = table[~is_test].reset_index(drop=True), table[is_test].reset_index(drop=True)
    train["row"], test["row"] = np.arange(len(train)) * 1.0, len(train) + np.arange(len(test)) * 1.0
    return find_structure(train, test, ["row", "customer_id"])


CLOCKS = {
    "a date": lambda t: {"when": t},
    "year and month": lambda t: {"YrSold": t.dt.year * 1.0, "MoSold": t.dt.month * 1.0},
    "a month's name and a day": lambda t: {
        "order_year": t.dt.year * 1.0,
        "order_month": t.dt.month.map(lambda n: calendar.month_name[n]).astype(object),
        "order_day": t.dt.day * 1.0,
    },
    "a named counter": lambda t: {"week_no": (t - t.min()).dt.days // 7 * 1.0},
    "any counter": lambda t: {"f17": (t - t.min()).dt.total_seconds()},
}


@pytest.mark.parametrize("kind", CLOCKS)
def test_later_rows_are_found_by_any_kind_of_clock(kind):
    table = orders()
    clock = CLOCKS[kind](when := table.pop("when"))
    structure = found(table.assign(**clock), when >= "2023-09-01")
    assert (set(structure.terms), structure.groups, structure.later.gap) == (set(clock), (), 0)


def test_the_gap_and_the_horizon_are_those_of_the_rows_to_predict():
    table = orders(9000)
    table = table[~table["when"].between("2023-09-01", "2023-09-30")]
    later = found(table, table["when"] >= "2023-10-01").later
    assert (later.gap, later.horizon) == (30, pytest.approx(122, abs=1))


def test_a_few_stray_dates_do_not_hide_the_order():
    table = orders()
    is_test = table["when"] >= "2023-09-01"
    table.loc[table.index[~is_test][:3], "when"] = pd.Timestamp("2099-01-01")
    table.loc[table.index[is_test][:9], "when"] = pd.Timestamp("2001-01-01")
    later = found(table, is_test).later
    assert later.gap == 0 and 115 < later.horizon < 130


def test_new_groups_are_found_by_their_id_or_by_their_attributes():
    table = orders()
    is_test = table["customer_id"] >= 200
    table["customer_id"] = table["customer_id"] * 37 % 301
    assert found(table, is_test).groups == ("customer_id",)
    hidden = found(table.drop(columns="customer_id"), is_test)
    assert {"age", "tenure"} <= set(hidden.groups) <= {"age", "tenure", "region"} and not hidden.later


@pytest.mark.parametrize("hidden", [False, True])
def test_later_rows_of_new_groups_get_both(hidden):
    table = orders(9000)
    late, new = table["when"] >= "2023-07-01", table["customer_id"] % 3 == 0
    structure = found(table[late == new].drop(columns=["customer_id"] * hidden), late[late == new])
    assert list(structure.terms) == ["when"]
    assert "age" in structure.groups if hidden else structure.groups == ("customer_id",)


def test_a_figure_that_changes_each_quarter_is_no_group():
    table = orders(9000).sort_values("when")
    quarters = table.groupby([table["when"].dt.to_period("Q"), "region"]).ngroup()
    table["rate"] = np.random.default_rng(0).random(quarters.max() + 1)[quarters]
    assert found(table, table["when"] >= "2023-04-01").groups == ()
    # Nor is one that wavers, and then moves to a new range.
    weeks = table.groupby([table["when"].dt.to_period("W"), "region"]).ngroup()
    table["rate"] = np.random.default_rng(0).integers(40, size=weeks.max() + 1)[weeks] + 40.0 * (
        table["when"] >= "2023-04-01"
    )
    assert found(table, table["when"] >= "2023-04-01").groups == ()


@given(st.sampled_from([30, 200, 3000]), st.sampled_from([0.02, 0.3, 0.7]), st.integers(0, 10_000))
def test_a_random_split_raises_no_alarm(rows, share, seed):
    is_test = np.random.default_rng(seed).permutation(rows) <= share * rows
    assert found(orders(rows, seed), is_test).columns == []


def test_without_rows_to_predict_both_are_suspected():
    by_time, by_group = possible_structures(orders().sort_values("when").drop(columns="customer_id"))
    assert list(by_time.terms) == ["when"] and {"age", "tenure"} <= set(by_group.groups)
    assert list(possible_structures(orders()[["basket", "items"]])) == []


def test_units_keep_times_in_order_and_groups_whole():
    table = orders(500)
    assert (
        pd.Series(split_units(table, {"when": 1.0}, [], 0)).rank().equals(table["when"].rank().rename(None))
    )
    for clock in ({}, {"when": 1.0}):
        units = pd.Series(split_units(table, clock, ["customer_id"], 0))
        assert units.groupby(table["customer_id"]).nunique().max() == 1
        assert units.nunique() == table["customer_id"].nunique()
