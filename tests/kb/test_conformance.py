import re
from types import SimpleNamespace

import pytest

from prism.conformance.check import Checker, check_skill
from profilers.errors import InputError
from skills_kb import Library
from skills_kb.manage import scaffold
from skills_kb.parsing import read_skill
from skills_kb.skill import STAGES
from tests.kb.parts import features_block, write_skill

LEAVE_ONE_OUT = """\
class Step:
    def fit_transform(self, X, y):
        return X.assign(rest=(y.sum() - y) / (len(y) - 1))

    def transform(self, X):
        return X.assign(rest=0.0)


def build(ctx):
    return Step()
"""


@pytest.mark.parametrize("stage", STAGES)
def test_a_scaffold_already_passes(tmp_path, sandbox, stage):
    skill = read_skill(scaffold("mine", tmp_path, stage))
    verdict = check_skill(skill, sandbox)
    assert (verdict.status, verdict.reasons) == ("passed", ())
    assert bool(verdict.effect) == skill.executable


@pytest.mark.parametrize(
    ("block", "fault"),
    [
        (features_block("X['size'] = len(X)"), "depends on the other rows"),
        (LEAVE_ONE_OUT, "'rest' leaks"),
        (features_block("X['k'] = self.k", "self.k = np.random.default_rng().random()"), "two fits"),
        (features_block("X['twice'] = 2 * X['amount']"), r"columns only.*KeyError.*block.py, line 10"),
        (features_block("X = X.iloc[1:]"), "rows"),
        (features_block("import os; os._exit(3)"), "the check ended in"),
        (features_block("import xgboost"), "imports xgboost"),
        (features_block("import prism"), "imports PRISM"),
        ("def make(ctx): ...", r"build\(ctx\)"),
    ],
    ids=["batch", "leak", "seed", "awkward", "contract", "exit", "needs", "prism", "no build"],
)
def test_a_faulty_block_is_refused_with_its_fault(tmp_path, sandbox, block, fault):
    verdict = check_skill(read_skill(write_skill(tmp_path, "bad", block=block, tasks="regression")), sandbox)
    assert verdict.status == "failed"
    assert any(re.search(fault, reason) for reason in verdict.reasons), verdict.reasons


MEAN = """\
class Mean:
    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X):
        return [self.mean] * len(X)


def build(ctx):
    return Mean()
"""
LAST = """\
class Last:
    def forecast(self, t, y, ahead):
        return 0 * ahead + y[-1]


def build(ctx):
    return Last()
"""


@pytest.mark.parametrize(
    ("block", "metadata", "fault"),
    [
        (LAST, {"forecaster": "true"}, None),
        (LAST, {"forecaster": "true", "one_series": "true"}, None),
        (LAST, {"one_series": "true"}, "needs forecaster: true"),
        (MEAN, {"forecaster": "true", "one_series": "true"}, "and no fit"),
        (MEAN + "# threads", {"threaded": "true"}, "never reads"),
        (MEAN.replace("return Mean()", "return {**ctx}['threads'] and Mean()"), {"threaded": "true"}, None),
        (MEAN, {"baseline": "table"}, "needs the task classification or regression"),
        (None, {"baseline": "series"}, "only a model with a block"),
    ],
    ids=["undeclared", "declared", "no forecaster", "has fit", "one thread", "threads", "task", "advice"],
)
def test_a_declared_trait_must_be_true(tmp_path, sandbox, block, metadata, fault):
    folder = write_skill(tmp_path, "mine", block=block, stage="model", tasks="forecasting", **metadata)
    reasons = check_skill(read_skill(folder), sandbox).reasons
    assert [fault in reason for reason in reasons] == ([True] if fault else []), reasons


@pytest.mark.parametrize(
    ("line", "place"),
    [("X['absent']", "(block.py, line 11)"), ("some_rows(X, {}, 5)", "(in a shared helper)")],
)
def test_a_fault_cites_the_authors_own_line_despite_helpers(tmp_path, sandbox, line, place):
    block = "from skill_helpers.screening import some_rows\n" + features_block(line)
    verdict = check_skill(read_skill(write_skill(tmp_path, "bad", block=block, tasks="regression")), sandbox)
    assert verdict.reasons[0].endswith(place)


def test_a_block_that_changes_nothing_fails_its_example(tmp_path, sandbox):
    folder = scaffold("idle", tmp_path)
    (folder / "scripts" / "block.py").write_text(features_block("pass"))
    assert "does not help" in check_skill(read_skill(folder), sandbox).reasons[0]


def test_an_unknown_challenge_is_refused_with_a_hint(tmp_path):
    verdict = check_skill(read_skill(write_skill(tmp_path, "typo", challenges="date")), None)
    assert "did you mean 'dates'" in verdict.reasons[0]


def test_a_skill_whose_library_is_absent_is_not_admitted(tmp_path, sandbox):
    folder = write_skill(tmp_path, "future", block=features_block("pass"), needs="lightgbm>=99")
    verdict = check_skill(read_skill(folder), sandbox)
    assert verdict.status == "skipped"
    assert "lightgbm>=99" in verdict.reasons[0]


def test_without_isolation_only_built_in_code_is_run(tmp_path, sandbox, monkeypatch):
    weak = SimpleNamespace(
        isolation=SimpleNamespace(isolates=False, name="subprocess"),
        run=sandbox.run,
        versions=sandbox.versions,
    )
    monkeypatch.setattr("prism.conformance.check.open_sandbox", lambda *_, **__: weak)
    mine = read_skill(scaffold("mine", tmp_path))
    with pytest.raises(InputError, match="--allow-unisolated"):
        Checker().faults(mine)
    assert Checker(allow_unisolated=True).faults(mine) == []
    assert next(Checker().check_all([Library.load().get("log-target")])).status == "passed"
