import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profilers.batches import batch_warnings, expectations


def shop(rows, seed):
    rng = np.random.default_rng(seed)
    strings = {
        "store": rng.choice(list("ABCD"), rows),
        "product": [f"p{n}" for n in rng.zipf(1.3, rows)],
        "voucher": np.where(rng.random(rows) < 0.7, None, "yes"),
    }
    numbers = {
        "spend": rng.lognormal(3, 0.5, rows),
        "wealth": rng.lognormal(3, 2, rows),
        "share": rng.random(rows),
        "celsius": rng.normal(15, 4, rows),
        "returns": rng.poisson(0.2, rows) * 1.0,
    }
    return pd.DataFrame(strings, dtype=object).assign(**numbers)


EXPECTED = json.loads(json.dumps(expectations(shop(2000, 0))))


@given(st.sampled_from([1, 2, 5, 20, 300, 3000]), st.integers(1, 10_000))
def test_a_sound_batch_of_any_size_gets_no_warning(rows, seed):
    assert list(batch_warnings(shop(rows, seed), EXPECTED)) == []


def test_a_batch_from_one_segment_gets_no_warning():
    batch = shop(3000, 1).query("store == 'A' and spend > 30 and celsius < 12")
    assert list(batch_warnings(batch, EXPECTED)) == []


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("spend", lambda column: column * 100, "another scale"),
        ("spend", lambda column: column / 1000, "another scale"),
        ("wealth", lambda column: column * 100, "another scale"),
        ("share", lambda column: column * 100, "another scale"),
        ("celsius", lambda column: column * 1.8 + 32, "another scale"),
        ("returns", lambda column: column * np.nan, "blank in 100%"),
        ("voucher", lambda column: column.where(column.isna() & column.notna()), "blank in 100%"),
        ("store", lambda column: "shop " + column, "such as 'shop "),
        ("product", lambda column: column.str.upper(), "such as 'P"),
    ],
)
def test_a_broken_column_is_named_and_no_other(name, change, words):
    batch = shop(200, 1)
    (warning,) = batch_warnings(batch.assign(**{name: change(batch[name])}), EXPECTED)
    assert warning.startswith(repr(name)) and words in warning


def test_columns_that_are_meant_to_change_may():
    expected = expectations(shop(2000, 0), changing=["store", "spend"])
    batch = shop(200, 1).assign(store=pd.Series(["new"] * 200, dtype=object), spend=1e6)
    assert list(batch_warnings(batch, expected)) == []
