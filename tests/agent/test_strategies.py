"""What each ablation leaves out, through the real retriever."""

from contextlib import ExitStack

import pytest

from prism.agent.nodes import Nodes
from prism.agent.state import resumed
from prism.authors.strategies import STRATEGIES
from prism.run import settings
from prism.run.folder import STATE
from tests.agent.parts import houses, open_run


@pytest.fixture
def turn(sandbox, tmp_path):
    """The nodes of a search whose baseline is scored, and the state after one retrieval."""
    with ExitStack() as stack:

        def retrieved(strategy):
            (tmp_path / strategy / STATE).mkdir(parents=True)
            run = open_run(houses(120), "price", sandbox, tmp_path / strategy, strategy=strategy, trials=9)
            nodes = Nodes(run, stack)
            nodes.load({})
            nodes.profile({})
            state = resumed({}, nodes.library) | {"turn": ["price", "skill"]}
            return nodes, state | nodes.retrieve(state)

        yield retrieved


def names(state):
    return [name for name, _, _ in state["hits"]]


def test_the_flag_names_every_strategy():
    assert set(settings.STRATEGIES) == set(STRATEGIES)


def test_random_skills_are_the_eligible_ones_in_another_order(turn):
    full, shuffled = (names(turn(strategy)[1]) for strategy in ("full", "random-skills"))
    assert sorted(full) == sorted(shuffled)
    assert full != shuffled


def test_the_fixed_portfolio_has_no_skill_that_a_challenge_called_for(turn):
    nodes, state = turn("fixed-portfolio")
    assert {nodes.library.get(name).stage for name in names(state)} == {"model", "postprocess"}
    assert not any(challenge for _, _, challenge in state["hits"])
    assert any(challenge for _, _, challenge in turn("full")[1]["hits"])


def test_without_the_profile_skills_for_absent_challenges_are_offered(turn):
    full, blind = (names(turn(strategy)[1]) for strategy in ("full", "no-profile"))
    assert "log-target" in full
    assert len(set(blind) - set(full)) > 10


@pytest.mark.parametrize(("strategy", "stages"), [("full", [None, "model"]), ("no-refinement", [None])])
def test_write_proposes_only_the_skills_in_the_state(turn, strategy, stages):
    nodes, state = turn(strategy)
    hits = [hit for hit in state["hits"] if hit[0] == "extra-trees"]
    for _ in range(2):
        state |= nodes.write(state | {"hits": hits})
    assert [stage for _, _, stage in state["turns"]] == stages
    assert [each["proposal"]["block"]["name"] for each in state["pending"]] == ["extra-trees"] * (
        len(stages) - 1
    )
