"""A run folder from an earlier release opens, predicts and resumes."""

import html
import json
import pickle
import platform
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest

import prism
from prism.report import write_report
from tests.promises.history import since

FINISHED = ["classification", "forecast", "recipe", "frame"]
STOPPED = [
    "classification-ctrl-c",
    "classification-killed",
    "forecast-ctrl-c",
    "forecast-killed",
    "llm-killed",
]


def record_of(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def has_the_versions_of(folder):
    def installed(name):
        return platform.python_version() if name == "python" else metadata.version(name)

    return all(installed(name) == version for name, version in record_of(folder)["versions"].items())


def assert_same_predictions(file, expected, folder):
    """Other versions of the libraries may fit another model, so then only the layout must be the same."""
    found, expected = pd.read_csv(file), pd.read_csv(expected)
    if has_the_versions_of(folder):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)
    else:
        pd.testing.assert_frame_equal(found.isna(), expected.isna())


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_opens_and_gives_its_report(stored, name):
    folder = Path("finished", name)
    before = record_of(folder)
    result = prism.Result(folder)
    assert result.scores == stored["finished"][name]["scores"]
    assert before.keys() <= result.record.keys()
    assert len(result.record["trials"]) == len(before["trials"])
    written = pd.read_csv(folder / "prediction.csv")
    assert list(result.predictions) == list(written)
    for target in result.scores:
        pd.testing.assert_series_equal(result.predictions[target], written[target], check_dtype=False)

    (folder / "report.html").unlink()
    write_report(folder)
    page = html.unescape((folder / "report.html").read_text(encoding="utf-8"))
    skills = [skill for trial in before["trials"] for skill in trial["skills"]]
    assert [text for text in (*result.scores, *skills, *before["warnings"]) if text not in page] == []


@pytest.mark.parametrize("name", FINISHED)
def test_a_saved_fit_predicts_without_the_training_table(stored, shell, name):
    run, folder = stored["finished"][name], f"finished/{name}"
    if not has_the_versions_of(folder):
        pytest.skip("a saved fit is loaded only by the versions of the libraries that made it")
    assert not Path(record_of(folder)["train"]["path"] or "none").exists()
    shell(f"prism predict {folder} {run['new']} --out out.csv")
    assert_same_predictions("out.csv", run["predicted"], folder)


@pytest.mark.parametrize("name", FINISHED)
def test_a_fit_from_other_libraries_is_rebuilt_from_its_script(stored, shell, name):
    run, folder = stored["finished"][name], Path("finished", name)
    original = (folder / "run.json").read_bytes()
    record = record_of(folder)
    record["versions"]["numpy"] = "1.0"
    (folder / "run.json").write_text(json.dumps(record), encoding="utf-8")
    shell(f"prism predict {folder} {run['new']} --train {run['train']} --out out.csv")
    (folder / "run.json").write_bytes(original)
    assert_same_predictions("out.csv", run["predicted"], folder)


@since("v2")
@pytest.mark.parametrize("name", ["related", "quantiles", "timed"])
def test_related_tables_quantiles_and_bagged_fits_predict_as_they_did(stored, shell, name):
    run = stored["further"][name]
    shell(f"{run['predict']} --train data/houses.csv --out out.csv")
    assert_same_predictions("out.csv", run["predicted"], f"further/{name}")


@since("v2")
def test_a_finished_run_goes_on_from_its_trials(stored, shell):
    def searched():
        return [t["seconds"] for t in record_of("further/timed")["trials"] if t["stage"] != "postprocess"]

    before = searched()
    shell(stored["further"]["timed"]["extend"])
    assert record_of("further/timed")["settings"]["budget"] == 60
    assert searched()[: len(before)] == before


@since("v2")
def test_a_pickled_estimator_predicts_as_it_did(stored):
    if not has_the_versions_of("finished/frame"):
        pytest.skip("a saved fit is loaded only by the versions of the libraries that made it")
    for file, expected in stored["estimators"].items():
        model = pickle.loads(Path(file).read_bytes())
        found = model.predict(pd.read_csv("data/houses-new.csv")).tolist()
        pd.testing.assert_series_equal(pd.Series(found), pd.Series(expected), rtol=1e-4)


def test_a_recipe_file_gives_the_predictions_that_it_gave(stored, shell):
    shell(f"{stored['finished']['recipe']['command']} --out again")
    found, expected = (pd.read_csv(f"{folder}/prediction.csv") for folder in ("again", "finished/recipe"))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_finishes_and_repeats_no_trial(stored, shell, llm, name):
    run, folder = stored["stopped"][name], Path("stopped", name)
    rows = len(pd.read_csv(folder / "prediction.csv"))
    shell(f"{run['command']} --resume")

    result = prism.Result(folder)
    assert result.record["status"] == "done"
    assert result.score is not None and len(result.predictions.dropna()) == rows
    assert (folder / "report.html").is_file() and not (folder / ".prism-state").exists()

    def pipeline(blocks):
        # Not by their text, since a later release may reword a skill's block.
        return sorted(json.dumps(block, sort_keys=True) for block in blocks)

    blocks = {key: [block["name"], block["params"]] for key, block in result.record["blocks"].items()}
    trials = [trial for trial in result.record["trials"] if trial["stage"] != "postprocess"]
    assert len(trials) > len(run["trials"])
    for earlier in run["trials"]:
        same = [t for t in trials if pipeline(map(blocks.get, t["blocks"])) == pipeline(earlier["blocks"])]
        # A trial that had been run again would have taken another time.
        figures = [(t["status"], t["score"], t["seconds"]) for t in same]
        assert figures == [(earlier["status"], earlier["score"], earlier["seconds"])], earlier["blocks"]
