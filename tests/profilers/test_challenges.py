import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import profilers
from prism.cli.main import app
from profilers import InputError
from profilers.vocabulary import CHALLENGES

ROWS = 1200


def plain(rows=ROWS, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"a": a, "b": b, "y": a + noise})


def tags(table, **options):
    return {challenge.tag: challenge for challenge in profilers.profile(table, "y", **options).challenges}


def codes(rows, count, prefix="c"):
    return [f"{prefix}{n}" for n in np.random.default_rng(1).integers(count, size=rows)]


T = plain()
PLANTED = {
    "skewed-target": T.assign(y=np.exp(T.y)),
    "target-outliers": T.assign(y=T.y.mask(T.index < 3, 80)),
    "zero-inflated": T.assign(y=T.y.clip(0)),
    "discrete-target": T.assign(y=T.y.round() / 2),
    "bounded-target": T.assign(y=T.y.clip(upper=1.5)),
    "class-imbalance": T.assign(y=T.y > 2),
    "rare-classes": T.assign(y=["rare"] * 3 + codes(ROWS - 3, 2)),
    "many-classes": T.assign(y=codes(ROWS, 20)),
    "ordered-classes": T.assign(y=pd.cut(T.y, 3, labels=["low", "medium", "high"]).astype(str)),
    "categoricals": T.assign(b=codes(ROWS, 3)),
    "high-cardinality": T.assign(b=codes(ROWS, 200)),
    "rare-categories": T.assign(b=codes(ROWS, 900)),
    "messy-categories": T.assign(b=["New York", "new-york", "Paris"] * 400),
    "coded-categories": T.assign(store=np.arange(ROWS) % 8),
    "structured-strings": T.assign(b=[f"{n % 9} bed, {n % 4} bath" for n in range(ROWS)]),
    "text-columns": T.assign(b=codes(ROWS, 999, "this is a rather long remark on ")),
    "dates": T.assign(b=pd.date_range("2020-01-01", periods=ROWS)),
    "coordinates": T.rename(columns={"a": "pickup_lat", "b": "pickup_lon"}),
    "missing-values": T.assign(b=T.b.mask(T.index < 100)),
    "informative-missingness": T.assign(b=T.b.mask(T.y > 1)),
    "sentinel-values": T.assign(b=T.b.mask(T.index < 50, -999)),
    "skewed-features": T.assign(b=np.exp(T.b)),
    "feature-outliers": T.assign(b=T.b.mask(T.index < 2, 500)),
    "many-amounts": T.join(pd.DataFrame(np.random.default_rng(2).lognormal(size=(ROWS, 10))).add_prefix("x")),
    "sparse-features": T.assign(**{f"s{n}": (T.index % 20 == n) * 1 for n in range(15)}),
    "correlated-features": T.assign(b=T.a + T.b / 10),
    "tiny-data": T[:100],
    "wide-data": T[:100].join(pd.DataFrame(np.random.default_rng(2).normal(size=(100, 30)))),
    "large-data": plain(100_000),
    "duplicate-rows": pd.concat([T, T[:300]]),
    "groups": T.assign(customer=codes(ROWS, 100)),
    "suspected-leak": T.assign(b=np.exp(T.y)),
}


@pytest.mark.parametrize("seed", range(5))
def test_a_plain_table_has_no_challenges(seed):
    assert not tags(plain(seed=seed), test=plain(300, seed + 10).drop(columns="y"))


@pytest.mark.parametrize("tag", PLANTED)
def test_a_planted_challenge_is_found_with_evidence(tag):
    challenge = tags(PLANTED[tag])[tag]
    assert tag in CHALLENGES and challenge.evidence and challenge.figures and 0 < challenge.severity <= 1


def test_blanks_at_random_are_not_informative():
    assert "informative-missingness" not in tags(PLANTED["missing-values"])


def test_zeros_are_placeholders_only_far_below_the_other_values():
    assert "sentinel-values" in tags(T.assign(b=(120 + 10 * T.b).mask(T.index < 50, 0)))
    assert "sentinel-values" not in tags(T.assign(b=T.b.clip(0)))


def test_shift_names_the_column_that_moved():
    test = plain(300, 1).drop(columns="y")
    assert tags(T, test=test.assign(b=test.b + 1))["train-test-shift"].columns == ("b",)


def test_unlabelled_rows_do_not_count():
    table = pd.concat([T[:200], T.assign(b=T.b + 5, y=np.nan)])
    assert set(tags(table, test=plain(300, 1).drop(columns="y"))) == {"tiny-data"}


def test_groups_share_a_fold_only_if_the_test_rows_are_from_new_ones():
    table, test = PLANTED["groups"], plain(300, 1).drop(columns="y")
    assert profilers.profile(table, "y", test=test.assign(customer=codes(300, 100))).group is None
    found = profilers.profile(table, "y", test=test.assign(customer=codes(300, 30, "new")))
    assert found.group == "customer" and [column.name for column in found.features] == ["a", "b"]


def test_a_possible_group_is_pointed_out():
    found = profilers.profile(T.assign(shop_id=codes(ROWS, 100)), "y")
    assert found.group is None and any("'shop_id'" in note and "--group" in note for note in found.notes)


@pytest.mark.parametrize(
    ("y", "options", "task", "metric"),
    [
        (T.y, {}, "regression", "r2"),
        (T.index % 5 + 1, {}, "classification", "macro_f1"),
        (T.index % 5 + 1, {"metric": "mae"}, "regression", "mae"),
        (T.index % 5 + 1, {"task": "regression"}, "regression", "r2"),
        (T.index % 50, {}, "regression", "r2"),
        (T.index % 50, {"metric": "accuracy"}, "classification", "accuracy"),
        ([f"${n:,}" for n in range(ROWS)], {}, "regression", "r2"),
    ],
)
def test_the_stated_task_or_metric_decides_and_otherwise_the_values(y, options, task, metric):
    (target,) = profilers.profile(T.assign(y=y), "y", **options).targets
    assert (target.task, target.metric) == (task, metric)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (T.rename(columns={"y": "Y "}), {}, "Did you mean 'Y '"),
        (T.assign(y=np.nan), {}, "blank in every row"),
        (T, {"task": "classification"}, "1,200 classes; the limit is 1,000"),
        (T, {"metric": "rmsle"}, "negative values"),
        (T, {"metric": "f2"}, "no metric 'f2'"),
        (T, {"task": "regression", "metric": "accuracy"}, "does not apply"),
        (T.assign(y=["cat", "dog"] * 600), {"metric": "rmse"}, "--task classification"),
    ],
)
def test_an_impossible_target_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        profilers.profile(table, "y", **options)


def test_modality():
    text = PLANTED["text-columns"]
    found = [profilers.profile(table, "y").modality for table in (T, text, text[["b", "y"]])]
    assert found == ["tabular", "tabular_text", "text"]


def test_the_command_prints_a_table_or_json(tmp_path):
    path = tmp_path / "table.csv"
    PLANTED["skewed-target"].assign(**{"[red]b\x1b[2J": "[/bold]"}).to_csv(path, index=False)
    command = ["profile", str(path), "--target", "y"]
    shown = CliRunner().invoke(app, command).stdout
    assert "skewed-target" in shown and "[red]b" in shown and "\x1b[2J" not in shown
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert printed["format"] == 1 and printed["targets"][0]["task"] == "regression"
