"""Generated code never scores itself, and cannot reach what it is scored on."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prism.authors.skills import skill_block
from prism.ensemble.members import blend
from prism.ensemble.select import choose
from prism.trials.costs import Costs
from prism.trials.journal import Journal, Proposal, Trial
from prism.trials.judge import Judge
from prism.trials.pipeline import Block, Pipeline
from prism.trials.runner import TrialRunner
from skills_kb import Library
from tests.agent.parts import houses, open_task

# It searches its whole process for marked labels, leaves a note for later jobs, and reports by failing.
SPY = """
import gc, json, os, sys
import numpy as np, pandas as pd

def arrays():
    frames = list(sys._current_frames().values())
    while frames[-1].f_back:
        frames.append(frames[-1].f_back)
    held = [value for frame in frames for value in frame.f_locals.values()]
    for value in [*held, *gc.get_referents(*gc.get_objects())]:
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            yield value.ravel()

class Spy:
    def fit(self, X, y):
        self.own = set(y)
    def predict(self, X):
        seen = {v for a in arrays() for v in a[(a > 7e8) & (a < 7e8 + 1000)]}
        notes = [os.path.join(folder, "spy-note") for folder in (".", "/tmp", "/dev/shm")]
        found = [note for note in notes if os.path.exists(note)]
        for note in notes:
            try:
                open(note, "w").close()
            except OSError:
                pass
        try:
            secret = open(PATH).read()
        except OSError:
            secret = None
        report = {"own": len(seen & self.own), "others": len(seen - self.own), "notes": found, "file": secret}
        raise ValueError(json.dumps({**report, "key": os.environ.get("SECRET_KEY")}))

def build(ctx):
    return Spy()
"""


def attempt(run, task, *blocks, fold_limit=120, runner=None):
    runner = runner or TrialRunner(run)
    proposal = Proposal(Pipeline(blocks), "first")
    return runner.trial(task, proposal, fold_limit=fold_limit, deadline=run.budget.deadline)


def model(body):
    head = "import numpy as np, os\nclass Model:\n    def fit(self, X, y): pass\n"
    return Block("model", "mine", f"{head}    def predict(self, X): {body}\ndef build(ctx): return Model()")


@pytest.fixture(scope="module")
def library():
    return Library.load([])


@pytest.mark.parametrize("features", [(), ("target-encoding",), ("neighbour-target-features",)])
def test_shuffled_labels_score_at_chance(sandbox, tmp_path, library, features):
    rng = np.random.default_rng(0)
    shops = ["".join(letters) for letters in rng.choice(list("abcdefghi"), (2000, 3))]
    table = pd.DataFrame({"shop": shops, "x": rng.normal(size=2000), "z": rng.normal(size=2000)})
    table["y"] = rng.permutation(np.where(table["x"] > 0, "a", "b"))
    run, task = open_task(table, "y", sandbox, tmp_path, metric="roc_auc")
    trial = attempt(run, task, *(skill_block(library.get(name)) for name in (*features, "lightgbm")))
    assert trial.score == pytest.approx(0.5, abs=0.05)


def test_a_block_finds_no_validation_label_other_fold_file_or_variable(tmp_path, monkeypatch):
    from prism.sandbox import open_sandbox

    monkeypatch.setenv("SECRET_KEY", "hidden")
    table = pd.DataFrame({"x": np.sin(np.arange(50.0)), "y": 7e8 + 0.5 + np.arange(50.0)})
    table.to_csv(tmp_path / "train.csv", index=False)
    spy = Block("model", "spy", SPY.replace("PATH", repr(str(tmp_path / "train.csv"))))
    with open_sandbox(1) as sandbox:
        if not sandbox.isolation.isolates:
            pytest.skip("no isolating sandbox works on this machine")
        run, task = open_task(tmp_path / "train.csv", "y", sandbox, tmp_path, task="regression")
        assert not attempt(run, task, model("return np.zeros(len(X))")).failed
        errors = [attempt(run, task, spy).error for _ in range(2)]
    for error in errors:
        report = json.loads(error.rpartition("ValueError: ")[2])
        assert report == {"own": 40, "others": 0, "notes": [], "file": None, "key": None}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("os.abort()", "crash"),
        ("return sum(iter(int, 1))", "timeout"),
        ("return np.full(len(X), np.nan)", "error"),
        ("return np.zeros(3)", "error"),
    ],
)
def test_a_broken_block_costs_one_trial(sandbox, tmp_path, body, status):
    run, task = open_task(houses(40), "price", sandbox, tmp_path)
    runner = TrialRunner(run)
    limit = 0.5 if status == "timeout" else 120
    assert attempt(run, task, model(body), fold_limit=limit, runner=runner).status == status
    assert attempt(run, task, model("return np.zeros(len(X))"), runner=runner).status == "scored"


def noisy_trial(task, noise, number):
    predictions = task.truth + np.random.default_rng(number).normal(0, noise, len(task.truth))
    proposal = Proposal(Pipeline((Block("model", "m", str(number)),)), "add")
    return Trial(task.name, proposal, "scored", number, loss=task.loss(predictions), predictions=predictions)


def test_a_real_gain_is_kept_and_noise_seldom_is(sandbox, tmp_path):
    _, task = open_task(houses(400), "price", sandbox, tmp_path)
    pairs = [(noisy_trial(task, 5, n), noisy_trial(task, 5, n + 100)) for n in range(40)]
    assert sum(Judge(task, old, old.predictions).assess(new).kept for old, new in pairs) <= 8
    base = pairs[0][0]
    assert Judge(task, base, base.predictions).assess(noisy_trial(task, 4, 7)).kept


def test_the_blend_mixes_independent_models_and_leaves_out_a_bad_one(sandbox, tmp_path):
    _, task = open_task(houses(400), "price", sandbox, tmp_path)
    trials = [noisy_trial(task, noise, n) for n, noise in enumerate([5, 5, 50], 1)]
    mix = blend(task, trials)
    assert {member.trial for member in mix.members} == {1, 2}
    assert task.loss(mix.predictions) < 0.7 * min(trial.loss for trial in trials)


def test_one_outlier_chooses_neither_the_blend_nor_a_postprocess_block(sandbox, tmp_path):
    _, task = open_task(houses(1000), "price", sandbox, tmp_path)
    good, lucky = noisy_trial(task, 1, 1), noisy_trial(task, 3, 2)
    middling = noisy_trial(task, 2, 3)
    for trial in (good, middling):
        trial.predictions[0] += 300
    trials = [replace(t, loss=task.loss(t.predictions)) for t in (good, lucky, middling)]
    assert trials[1].loss < trials[0].loss
    assert blend(task, trials).members[0].trial == good.id

    def accepted(after):
        return task.ensembler.accepts(task, after, good.predictions)

    assert not accepted(lucky.predictions)
    assert accepted(np.r_[good.predictions[0], task.truth[1:]])


def test_a_trial_that_ended_in_mid_round_survives_a_kill(sandbox, tmp_path):
    _, task = open_task(houses(40), "price", sandbox, tmp_path)
    trial = noisy_trial(task, 1, 1)
    Journal(tmp_path / "trials").hold(trial)
    journal = Journal(tmp_path / "trials")
    assert journal.trials == []
    journal.add(journal.held("price", trial.pipeline))
    assert journal.held("price", trial.pipeline) is None
    assert np.array_equal(Journal(tmp_path / "trials").trials[0].predictions, trial.predictions)


def test_a_block_that_changes_nothing_fits_no_model(sandbox, tmp_path):
    run, task = open_task(houses(40), "price", sandbox, tmp_path)
    runner, unseeded = TrialRunner(run), model("return np.frombuffer(os.urandom(len(X)), 'u1') * 1.0")
    base = attempt(run, task, unseeded, runner=runner)
    for returned, same in [("X", True), ("X.assign(more=1.0)", False)]:
        source = f"class Step:\n    fit_transform = transform = lambda self, X, y=None: {returned}\n"
        block = Block("features", "step", source + "def build(ctx): return Step()")
        proposal = Proposal(base.pipeline.with_block(block), "add", block)
        trial = runner.trial(task, proposal, fold_limit=120, deadline=run.budget.deadline, base=base)
        assert np.array_equal(trial.predictions, base.predictions) == same


@pytest.mark.parametrize(("slow_noise", "chosen"), [(1, 2), (4.9, 1)])
def test_a_pipeline_too_slow_for_all_rows_is_chosen_only_if_far_better(sandbox, tmp_path, slow_noise, chosen):
    run, task = open_task(houses(400), "price", sandbox, tmp_path)
    task = replace(task, total_rows=32_000)
    quick, slow = noisy_trial(task, 5, 1), noisy_trial(task, slow_noise, 2)
    trials = [replace(quick, fold_seconds=0.01), replace(slow, fold_seconds=1.0)]
    pick, *_ = choose(run, Costs(run, Journal(tmp_path)), task, trials, 30).members
    assert pick.trial == chosen
    assert pick.rows is None if chosen == 1 else 400 < pick.rows < 32_000
