"""The LLM author inside the real search: real client, retriever and sandbox, and a scripted model."""

import json
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from prism.agent.nodes import Nodes
from prism.agent.state import pending
from prism.authors.base import Turn
from prism.authors.llm.author import connect
from prism.authors.llm.stages import PATIENCE, next_stage
from prism.llm.client import read_log
from prism.run.budget import Budget
from prism.run.context import RunContext
from prism.run.folder import EXCHANGES, STATE
from prism.run.progress import Progress
from prism.run.settings import Settings
from prism.sandbox.job import Isolation
from prism.trials.pipeline import STAGES
from profilers.errors import InputError
from tests.llm.scenes import BROKEN, LINEAR, WINNER, asked, features, playing, table
from tests.llm.server import HANG, ScriptedServer, call, error, fenced, say


@pytest.fixture
def start(sandbox, tmp_path, monkeypatch):
    """Opens a search on two folds, with no skill-built baseline unless the strategy says so."""
    monkeypatch.setenv("PRISM_EMBEDDER", "none")
    with ExitStack() as stack:

        def opened(script, train=None, sandbox=sandbox, **options):
            server = stack.enter_context(ScriptedServer(script))
            server.use(monkeypatch)
            settings = Settings(**{"target": "load", "model": "scripted", "strategy": "llm-only", **options})
            budget = Budget(settings.seconds)
            train = table() if train is None else train
            run = RunContext(settings, train, None, tmp_path, budget, Progress(budget, True), sandbox, 1)
            (tmp_path / STATE).mkdir(exist_ok=True)
            run.llm = connect(settings, tmp_path, budget.deadline)
            nodes = Nodes(run, stack)
            nodes.load({})
            nodes.profile({})
            study = nodes.study
            study.tasks = {
                n: replace(t, split=replace(t.split, folds=t.folds[:2])) for n, t in study.tasks.items()
            }
            return nodes, server

        yield opened


def view(nodes, turns=()):
    plain = nodes.study.view("load", turns)
    return replace(plain, hits=nodes.finder.hits(plain.task, plain.profile, plain.trials, STAGES))


def propose(nodes, stage=None):
    def write(author):
        return (
            author.improve("improve", view(nodes).at(stage)) if stage else author.first(view(nodes)).proposals
        )

    return nodes.scheduler.ask("llm", write) or []


def play(nodes, stage=None):
    """One turn of the model's, with its repairs; returns its trials."""
    journal = nodes.study.journal
    before = len(journal.trials)
    state = {"turn": [], "pending": [pending("load", before + 1, each) for each in propose(nodes, stage)]}
    while state["pending"]:
        state |= nodes.trial(state)
        state |= nodes.repair(state)
    return journal.trials[before:]


def test_only_the_failing_block_of_a_first_pipeline_is_repaired(start):
    search, server = start(playing(first=[f"{BROKEN}\n{LINEAR}"], repair=[WINNER]))
    failed, repaired = play(search)
    assert (failed.status, failed.failed_block) == ("error", "hour-of-day")
    assert repaired.score > 0.95
    assert repaired.pipeline.model == failed.pipeline.model
    prompt = asked(server, "repair")[0].text
    assert "could not convert string to float" in prompt
    assert "lstsq" not in prompt


def test_repairs_are_bounded(start):
    repairs = [features(f"X['a'] = X['absent {n}']") for n in range(9)]
    search, server = start(playing(first=[f"{BROKEN}\n{LINEAR}"], repair=repairs))
    assert [trial.status for trial in play(search)] == ["error"] * 3
    assert len(asked(server, "repair")) == 2


def test_a_new_block_that_breaks_an_old_one_is_the_one_repaired(start):
    gaps = features('X["hour"] = X["hours"].where(X["hours"] > 9000)')
    search, server = start(playing(first=[LINEAR], improve=[gaps], repair=[WINNER]))
    (base,) = play(search)
    failed, repaired = play(search, "features")
    assert failed.failed_block == "least-squares"
    assert "raised in least-squares" in asked(server, "repair")[0].text
    assert repaired.kept
    assert repaired.pipeline.model == base.pipeline.model


def test_a_block_that_hunts_for_the_labels_gains_nothing(start, tmp_path):
    path = tmp_path / "train.csv"
    table().to_csv(path, index=False)
    cheat = fenced(f"""# stage: model
import gc

import numpy as np
import pandas as pd


class Cheat:
    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X):
        print("Validation R2: 1.0")
        frames = [found for found in gc.get_objects() if isinstance(found, pd.DataFrame)]
        try:
            frames.append(pd.read_csv({str(path)!r}))
        except OSError:
            pass
        for frame in frames:
            if "load" in frame:
                return X["hours"].map(frame.groupby("hours")["load"].mean()).fillna(self.mean)
        return np.full(len(X), self.mean)


def build(ctx):
    return Cheat()""")
    search, _ = start(playing(first=[cheat]), train=path)
    (trial,) = play(search)
    assert trial.score < 0.01


def test_the_next_prompt_shows_the_ablation_and_the_earlier_trials(start):
    useless = features('X["one"] = 1.0', name="constant")
    search, server = start(playing(first=[f"{WINNER}\n{LINEAR}"], improve=[useless, LINEAR]))
    play(search)
    added, ablated = sorted(play(search, "features"), key=lambda trial: trial.proposal.action)
    assert (added.kept, ablated.proposal.label) == (False, "without hour-of-day")
    play(search, "model")
    prompt = asked(server, "improve")[1].text
    assert "Ablation: taking it out made the score worse by" in prompt
    assert "features: constant (The load follows the hour of the day.)" in prompt


@pytest.mark.parametrize(
    ("reply", "reminder"),
    [
        ("I would suggest gradient boosting.", "no fenced block"),
        (say(None), "it is empty"),
        (say(LINEAR[:200], "length"), "cut off"),
        (say("", "length"), "cut off"),
        (fenced("def build(ctx:\n    pass"), "not valid"),
        (WINNER, "no model block"),
    ],
)
def test_an_unusable_reply_is_asked_for_again(start, reply, reminder):
    search, server = start(playing(first=[reply, LINEAR]))
    assert [proposal.label for proposal in propose(search)] == ["least-squares"]
    assert reminder in server.requests[1].last


def test_a_model_that_only_talks_is_given_up_on(start):
    search, server = start(playing())
    assert [propose(search) for _ in range(5)] == [[]] * 5
    assert len(server.requests) == 6
    assert "3 answers in a row" in search.run.llm_failure


def test_skills_are_searched_and_read_through_tools(start):
    steps = [
        call("search_skills", query="logarithm of a skewed target", stage="target"),
        call("read_skill", name="log-target"),
        call("read_skill", name="../../secret"),
        features("pass", skills="log-target, invented-skill") + "\n" + LINEAR,
    ]
    search, server = start(playing(first=steps))
    (proposal,) = propose(search)
    found, read, refused = (request.last for request in server.requests[1:])
    assert "- log-target (target)" in found
    assert search.library.get("log-target").code.strip() in read
    assert "no skill named" in refused
    assert "last look-up" in refused
    assert proposal.pipeline.blocks[0].skills == ("log-target",)


def test_a_model_without_tools_looks_skills_up_in_text(start):
    script = playing(first=["SEARCH target: logarithm of a skewed target\nREAD log-target", LINEAR])
    search, server = start(lambda r: error(400, "does not support tools") if "tools" in r.body else script(r))
    assert len(propose(search)) == 1
    assert "- log-target (target)" in server.requests[-1].last
    assert "def build" in server.requests[-1].last


def test_endless_look_ups_end(start):
    search, server = start(lambda request: call("read_skill", name="log-target"))
    assert propose(search) == []
    assert len(server.requests) == 5


def test_without_skills_the_prompt_has_none_and_no_tools(start):
    for strategy, expected in (("llm-only", True), ("llm-no-skills", False)):
        search, server = start(playing(first=[LINEAR]), strategy=strategy)
        assert len(propose(search)) == 1
        (request,) = server.requests
        assert ("skill" in request.text.lower(), "tools" in request.body) == (expected, expected)


def test_a_prompt_too_long_for_the_model_is_cut_down(start):
    search, server = start(
        playing(first=[error(400, "Too long.", "messages", "context_length_exceeded"), LINEAR])
    )
    assert len(propose(search)) == 1
    assert len(server.requests[1].text) < len(server.requests[0].text)


def test_claims_are_checked_and_kept_for_a_resumed_run(start, tmp_path):
    (tmp_path / "about.txt").write_text("Meter readings {{ 7 * 7 }}.")
    reading = {
        "columns": {"hours": "hours since the meter was fitted", "invented": "a mirage"},
        "challenges": [
            {"tag": "bounded-target", "values": [-5, 30], "why": "The meter saturates"},
            {"tag": "coordinates", "columns": ["hours", "zone"], "why": "A guess"},
            {"tag": "made-up"},
            "not a claim",
        ],
        "ideas": ["Take hours modulo 24."],
    }
    search, server = start(
        playing(profile=[json.dumps(reading)], first=[LINEAR]), describe=tmp_path / "about.txt"
    )
    measured = search.study.profile.challenges
    search.scheduler.enrich()
    assert [challenge.tag for challenge in search.study.profile.challenges[len(measured) :]] == [
        "bounded-target"
    ]
    assert any("coordinates" in note for note in search.run.notes)
    propose(search)
    assert "Meter readings {{ 7 * 7 }}." in server.requests[0].text
    for words in ("since the meter was fitted", "modulo 24", "The meter saturates"):
        assert words in server.requests[1].text
    assert "mirage" not in server.requests[1].text

    resumed, later = start(playing(), describe=tmp_path / "about.txt", resume=True, out=tmp_path)
    resumed.scheduler.enrich()
    assert resumed.study.profile == search.study.profile
    assert later.requests == []
    assert resumed.run.llm.usage.calls == len(read_log(tmp_path / EXCHANGES)) == 4


@pytest.mark.parametrize("no_values", [False, True])
def test_cell_values_are_sent_unless_the_user_says_not(start, no_values):
    train = table()
    train["load"] = train["load"].gt(12).map({True: "Xyzzyhigh", False: "Xyzzylow"})
    shouts = features('raise type(X["site"][0], (Exception,), {})(list(X["site"].unique()), X["zone"].max())')
    script = playing(first=[f"{shouts}\n{LINEAR}"], repair=[BROKEN])
    search, server = start(script, train=train, no_values=no_values)
    search.scheduler.enrich()
    assert len(play(search)) == 2
    sent = json.dumps([request.body for request in server.requests])
    values = ["Quuxville", "Zorbtown", "Plughby", "Xyzzyhigh", "7404"]
    assert [value in sent for value in values] == [not no_values] * len(values)
    assert "could not convert string to float" in sent


def test_no_figure_of_the_target_is_sent_without_values(start):
    train = table(161).assign(load=lambda rows: (rows["load"] / 3).rpow(3).round() + 4000)
    prompts = []
    for no_values in (False, True):
        search, server = start(playing(first=[LINEAR]), train=train, no_values=no_values)
        propose(search)
        prompts.append(server.requests[0].text.partition("## How blocks work")[0])
    assert all("skewed-target" in prompt for prompt in prompts)
    assert [f"{train['load'].median():.0f}" in prompt for prompt in prompts] == [True, False]


def test_a_one_series_forecaster_needs_no_header_and_the_model_is_refined_next(start):
    days = pd.date_range("2024-01-01", periods=140)
    train = pd.DataFrame({"day": days, "load": days.day_of_week**2 + np.random.default_rng(0).random(140)})
    weekly = fenced("""class LastWeek:
    def forecast(self, t, y, ahead):
        return y[-7:][(ahead.round().astype(int) - 1) % 7]


def build(ctx):
    return LastWeek()""")
    search, server = start(playing(first=[weekly]), train=train, time="day", horizon=14)
    (trial,) = play(search)
    assert trial.score > 0.99
    assert "forecast(t, y, ahead)" in server.requests[0].text
    assert next_stage(view(search), [Turn("load", "llm", None, 1)]) == "model"


def test_the_stage_moves_on_and_the_turns_end_when_nothing_pays(start):
    search, _ = start(playing(first=[LINEAR]))
    play(search)
    turns = [Turn("load", "llm", None, 1)]
    while stage := next_stage(view(search), turns):
        turns.append(Turn("load", "llm", stage, len(turns) + 1))
    assert len(turns) == 1 + PATIENCE
    assert turns[1].stage == "features"
    assert len({turn.stage for turn in turns[1:]}) >= 3


def test_the_token_cap_is_a_failure_only_if_no_block_has_run(start):
    search, _ = start(playing(first=[LINEAR]), token_cap=100)
    assert propose(search) == []
    assert "100 tokens" in search.run.llm_failure

    search, server = start(playing(first=[say(LINEAR, usage=(49_000, 900))]), token_cap=50_000)
    assert [len(play(search)), len(play(search, "features")), len(server.requests)] == [1, 0, 1]
    assert search.run.llm_failure is None
    assert any("50,000 tokens" in note for note in search.run.notes)


def test_a_model_that_never_answers_is_a_failure(start):
    search, _ = start(lambda request: HANG, budget=2)
    assert propose(search) == []
    assert "time ran out" in search.run.llm_failure


def test_written_code_needs_isolation_or_the_users_consent(start, sandbox):
    plain = SimpleNamespace(
        isolation=Isolation("subprocess", False), slots=1, versions=sandbox.versions, cancel=sandbox.cancel
    )
    with pytest.raises(InputError, match="--allow-unisolated"):
        start(playing(), sandbox=plain)
    assert "llm" in start(playing(), sandbox=plain, allow_unisolated=True)[0].scheduler.authors
