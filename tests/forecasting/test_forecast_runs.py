import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import prism
from tests.forecasting.series import shops
from tests.reading.intake import as_text

pytestmark = pytest.mark.usefixtures("quick_starts")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Each day's sales come as two receipts, so the script must resample too."""
    folder = tmp_path_factory.mktemp("forecast")
    halves = shops(layout="%d/%m/%Y").assign(sales=lambda table: table["sales"] / 2)
    pd.concat([halves, halves]).to_csv(folder / "train.csv", index=False)
    options = {"time": "date", "entity": "shop", "horizon": 28, "resample": "1D:sum", "quantiles": (0.1, 0.9)}
    return prism.solve(folder / "train.csv", "sales", out=folder / "run", trials=4, budget=900, **options)


def test_the_forecast_follows_trend_and_week_inside_its_intervals(result):
    truth = shops(228, layout="%d/%m/%Y").groupby("shop").tail(28).reset_index(drop=True)
    assert as_text(result.out / "prediction.csv")[["date", "shop"]].equals(truth[["date", "shop"]])
    bounds = pd.read_csv(result.out / "intervals.csv")
    assert np.mean(np.abs(bounds["sales"] / truth["sales"] - 1)) < 0.03
    assert truth["sales"].between(bounds["sales_lower_95"], bounds["sales_upper_95"]).mean() > 0.8


def test_the_script_and_the_saved_fit_repeat_the_forecast(result, tmp_path):
    wanted, out = result.out / "prediction.csv", tmp_path / "again.csv"
    subprocess.run(
        [sys.executable, result.out / "pipeline.py", result.out.parent / "train.csv", wanted, out], check=True
    )
    assert out.read_text() == wanted.read_text()
    assert result.predict(wanted)["sales"].tolist() == pytest.approx(result.predictions["sales"].tolist())


def test_predict_gives_the_same_quantiles_and_intervals(result, tmp_path):
    command = ["predict", result.out, result.out / "prediction.csv", "--out", tmp_path / "again.csv"]
    subprocess.run([sys.executable, "-m", "prism", *command], check=True)
    bounds = pd.read_csv(tmp_path / "again.intervals.csv")
    pd.testing.assert_frame_equal(bounds, pd.read_csv(result.out / "intervals.csv"))
    assert (bounds["sales_lower_95"] < bounds["sales_q0.1"]).all()
    assert (bounds["sales_q0.1"] < bounds["sales_q0.9"]).all()


def test_the_report_sets_the_errors_against_repeating_the_last_week(result):
    (target,) = result.record["targets"]
    found, page = target["backtests"], (result.out / "report.html").read_text()
    assert target["score"] > found["seasonal_naive"] > target["naive"]
    assert (found["season"], found["series_as_good"], abs(found["bias"]) < 0.02) == (7, 2, True)
    assert [(row["first"], row["last"]) for row in found["by_horizon"]][::6] == [(1, 4), (25, 28)]
    assert "lower than that of repeating the last 7 steps" in page and "25 to 28" in page


def test_the_record_has_the_plot_and_no_pointless_trial(result):
    (target,) = result.record["targets"]
    assert target["score"] > target["naive"]
    assert [series["name"] for series in target["forecast"]["series"]] == ["shop B", "shop 007"]
    line = target["forecast"]["series"][0]["forecast"]
    assert (line["time"][0], len(line["upper_95"])) == ("2022-07-22T00:00:00", 28)
    assert "latest backtest" in (result.out / "report.html").read_text()
    assert not [t for t in result.record["trials"] if t["stage"] == "features" or t["label"] == "lightgbm"]


def test_the_profile_command_describes_the_series(result):
    command = ["profile", result.out.parent / "train.csv", "--target", "sales", "--time", "date", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "prism", *command, "--entity", "shop"], capture_output=True, check=True
    )
    found = json.loads(done.stdout)
    assert (found["series"]["frequency"], found["series"]["count"]) == ("1 day", 2)
    assert {"trend", "seasonality", "many-series"} <= {challenge["tag"] for challenge in found["challenges"]}


def test_a_recorded_cost_does_not_price_a_forecaster_out(tmp_path):
    """A cost is in fits of the first model, which in a forecast takes next to no time."""
    tally = {"runs": 50, "wins": 50, "gain": 5.0, "cost": 1e7}
    (record := tmp_path / "record.json").write_text(
        json.dumps({"format": 1, "skills": {"lag-boosting": {"seasonality": tally}}})
    )
    options = {"time": "date", "entity": "shop", "horizon": 7, "trials": 3, "budget": 900, "record": record}
    run = prism.solve(shops(), "sales", out=tmp_path / "run", **options)
    assert "lag-boosting" in [trial["label"] for trial in run.record["trials"]]
