import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.authors.llm.claims import CHECKS, verified
from prism.llm.privacy import without_values

ROWS = 200
RNG = np.random.default_rng(0)
Y = RNG.uniform(0, 100, ROWS)
X = pd.DataFrame(
    {
        "noise": RNG.normal(0, 500, ROWS),
        "code": RNG.integers(0, 30, ROWS).astype(float),
        "age": np.where(np.arange(ROWS) < 5, 999, RNG.uniform(18, 80, ROWS)),
        "north": RNG.uniform(40, 50, ROWS),
        "east": RNG.uniform(100, 120, ROWS),
        "invoice": Y * 1.2,
        "cabin": pd.Series(RNG.choice(["A/12", "B/7", "C/3"], ROWS), dtype=object),
        "colour": pd.Series(RNG.choice(["Red", "red ", "blue"], ROWS), dtype=object),
        "unique": pd.Series([f"row{n}" for n in range(ROWS)], dtype=object),
        "when": pd.date_range("2020-01-01", periods=ROWS),
        "blank": np.nan,
    }
)


@pytest.mark.parametrize(
    ("tag", "true", "false"),
    [
        ("coded-categories", {"columns": ["code"]}, {"columns": ["noise"]}),
        ("sentinel-values", {"columns": ["age"], "values": [999]}, {"columns": ["age"], "values": [-1]}),
        ("coordinates", {"columns": ["north", "east"]}, {"columns": ["east", "north"]}),
        ("structured-strings", {"columns": ["cabin"]}, {"columns": ["colour"]}),
        ("messy-categories", {"columns": ["colour"]}, {"columns": ["cabin"]}),
        ("bounded-target", {"values": [0, 100]}, {"values": [0, 1]}),
        ("groups", {"columns": ["code"]}, {"columns": ["unique"]}),
        ("suspected-leak", {"columns": ["invoice"]}, {"columns": ["noise", "unique", "code"]}),
    ],
)
def test_a_claim_holds_only_where_the_data_agrees(tag, true, false):
    assert verified({"tag": tag, **true}, X, Y, 0).columns == tuple(true.get("columns", ()))
    assert verified({"tag": tag, **false}, X, Y, 0) is None


def test_order_needs_three_classes():
    found = [verified({"tag": "ordered-classes"}, X, np.arange(ROWS) % k, k) for k in (2, 3)]
    assert [challenge is not None for challenge in found] == [False, True]


JUNK = st.none() | st.floats() | st.integers() | st.sampled_from([*X, "absent"]) | st.just({"a": []})


@given(st.sampled_from([*CHECKS]), st.lists(JUNK) | JUNK, st.lists(JUNK) | JUNK)
def test_no_claim_names_a_column_that_is_not_there(tag, columns, values):
    challenge = verified({"tag": tag, "columns": columns, "values": values}, X, Y, 0)
    assert challenge is None or set(challenge.columns) <= set(X)


@given(st.from_regex(r"Qz[a-z0-9 ':\n]{1,12}", fullmatch=True))
def test_an_error_keeps_its_cause_and_loses_its_values(value):
    line = "X['b'] = X['age'].astype(float)"
    frames = f"  <block a>, in transform: {line}\n  <block a>, in {value}: {value}\n"
    told = without_values(
        f"{frames}{value}Error: could not convert string to float: '{value}'", line, ["age"]
    )
    assert "Qz" not in told
    assert line in told
    assert "could not convert string to float" in told
