"""A metric, a splitter and an author, each written here and added by its registration alone."""

from dataclasses import replace

import numpy as np
import pytest

import prism
from prism.authors import strategies
from prism.authors.base import Author, Offer
from prism.trials.journal import Proposal
from prism.trials.pipeline import Block, Pipeline
from prism.validation import splitters
from prism.validation.folds import Fold, Split, dealt
from prism.validation.metrics import METRICS, register_metric
from tests.agent.parts import houses

QUICK = {"quiet": True, "budget": 900, "drop": ["sold"], "id": "id"}


def wape(y, predictions, weight):
    return float(weight @ np.abs(y - predictions) / (weight @ np.abs(y)))


class LargestHouses:
    """Holds out the largest houses, to see how a model extrapolates."""

    def __init__(self, evidence):
        self.order = np.argsort(evidence.table["area"].fillna(0).to_numpy())

    def split(self, folds):
        return Split(
            [Fold(self.order[:-40], self.order[-40:])],
            "the 40 largest houses held out",
            reason="size matters",
        )

    def inner(self, rows, parts):
        return dealt(rows, parts, seed=0)


def by_size(evidence):
    return LargestHouses(evidence) if "area" in evidence.table else None


def constant(value, pause=0.0):
    source = (
        "import time\nimport numpy as np\n\nclass Constant:\n"
        f"    def fit(self, X, y):\n        time.sleep({pause})\n"
        f"    def predict(self, X):\n        return np.full(len(X), {value})\n\n"
        "def build(ctx):\n    return Constant()\n"
    )
    return Block("model", f"constant-{value}", source, author="test")


class Physicist(Author):
    """Knows the formula, gets it wrong once, and mends it."""

    name = "physicist"
    formula = 'np.exp(X["area"].fillna(115) / 60 + (X["town"] == "Ely"))'

    def __init__(self, workshop):
        self.seen = []

    def proposal(self, formula):
        block = replace(constant(0), name="formula", author=self.name)
        block = replace(block, source=block.source.replace("np.full(len(X), 0)", formula))
        return Proposal(Pipeline((block,)), "add", block)

    def refine(self, view):
        return None if view.turns_of(self) else Offer("model", [self.proposal('X["volume"]')])

    def repair(self, view, trial):
        return self.proposal(self.formula) if "volume" in trial.error else None

    def observe(self, trial):
        self.seen.append(trial.id)


def test_a_metric_a_splitter_and_an_author_are_added_from_outside(tmp_path, monkeypatch):
    made = []
    monkeypatch.setitem(METRICS, "wape", None)  # So that it is removed after the test.
    register_metric(replace(METRICS["mae"], name="wape", label="WAPE", score=wape))
    monkeypatch.setattr(splitters, "SPLITTERS", [splitters.given, by_size, *splitters.SPLITTERS[1:]])
    register = [*strategies.AUTHORS, lambda workshop: made.append(Physicist(workshop)) or made[0]]
    monkeypatch.setattr(strategies, "AUTHORS", register)
    table = houses(200).dropna()
    result = prism.solve(table, "price", houses(30, seed=1), out=tmp_path, metric="wape", trials=4, **QUICK)

    (target,), trials = result.record["targets"], result.record["trials"]
    assert (target["metric"], target["validation"]) == ("wape", "the 40 largest houses held out")
    assert target["validation_reason"] == "size matters"
    own = [trial for trial in trials if trial["author"] == "physicist"]
    assert [(trial["status"], trial["in_ensemble"]) for trial in own] == [("error", False), ("scored", True)]
    largest = table.nlargest(40, "area")
    formula = np.exp(largest["area"] / 60 + (largest["town"] == "Ely"))
    assert own[1]["score"] == pytest.approx(wape(largest["price"], formula, np.ones(40)))
    assert made[0].seen == [1, 2, 3, 4]
    assert result.predict(houses(30, seed=1))["price"].tolist() == result.predictions["price"].tolist()


class Impatient(Author):
    """Its second turn has one trial that ends only once a trial of a later turn has."""

    name = "impatient"

    def __init__(self, workshop):
        self.turns = [[constant(1)], [constant(2, pause=600), constant(3)], [constant(4)]]
        self.workshop = workshop

    def refine(self, view):
        if not self.turns:
            return None
        blocks = self.turns.pop(0)
        return Offer("model", [Proposal(Pipeline((block,)), "add", block) for block in blocks])

    def observe(self, trial):
        if trial.pipeline.model.name == "constant-4":
            self.workshop.run.sandbox.cancel()


def test_an_idle_worker_does_not_wait_for_the_slowest_trial(tmp_path, monkeypatch):
    monkeypatch.setattr("prism.launch.available_cores", lambda: 2)
    monkeypatch.setattr(splitters, "SPLITTERS", [by_size])
    monkeypatch.setattr(strategies, "AUTHORS", [Impatient])
    trials = prism.solve(houses(200), "price", out=tmp_path, **QUICK).record["trials"]
    assert [trial["label"] for trial in trials] == [f"constant-{n}" for n in (1, 3, 4, 2)]
    assert trials[-1]["status"] == "cancelled"


class Parrot(Author):
    name = "parrot"

    def __init__(self, workshop):
        pass

    def refine(self, view):
        return Offer("model", [Proposal(Pipeline((constant(1),)), "add", constant(1))])


def test_an_author_that_repeats_itself_does_not_keep_the_run_going(tmp_path, monkeypatch):
    monkeypatch.setattr(strategies, "AUTHORS", [Parrot])
    record = prism.solve(houses(60), "price", out=tmp_path, trials=5, **QUICK).record
    assert (len(record["trials"]), record["cut_short"]) == (1, False)
