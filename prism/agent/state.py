"""What the graph's nodes pass to each other, and how a stopped run's state is taken up again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypedDict

from prism.authors.base import Turn
from prism.authors.skills import SkillAuthor, traits_of
from prism.trials.journal import Proposal
from prism.trials.pipeline import Block, Pipeline, Traits
from skills_kb import Library


class State(TypedDict, total=False):
    """Names and block text only, never frames or clients: it is checkpointed after every node."""

    # The target and author whose turn it is; empty if nobody has anything to offer now.
    turn: list[str]
    # The skills retrieved for this turn, each as its name, score and challenge.
    hits: list[list[Any]]
    # The target, author and stage of each turn taken, and the skills that the report shows for it.
    turns: list[list[Any]]
    retrievals: list[dict[str, Any]]
    # The proposals that have been written and are not in the journal, each with its target and round.
    pending: list[dict[str, Any]]
    # The trials that have just failed, by id.
    failed: list[int]


def turns_in(state: State) -> list[Turn]:
    return [Turn(target, author, stage, n) for n, (target, author, stage) in enumerate(state["turns"], 1)]


def pending(target: str, round: int, proposal: Proposal) -> dict[str, Any]:
    return {"target": target, "round": round, "proposal": proposal.to_dict()}


def resumed(saved: Mapping[str, Any], library: Library) -> State:
    """The state to go on from. A turn that had written nothing yet is taken again."""
    turns, retrievals = saved.get("turns", []), saved.get("retrievals", [])
    waiting = list(saved.get("pending", []))
    if "searching" in saved:
        # Format 1 counted a turn as soon as it was scheduled, and kept only the last turn's proposals.
        proposals = (with_traits(Proposal.from_dict(each), library) for each in saved.get("proposals", []))
        waiting += [pending(turns[-1][0], len(turns), proposal) for proposal in proposals]
        if "branch:to:retrieve" in saved or "branch:to:write" in saved:
            turns, retrievals = turns[:-1], retrievals[: len(turns) - 1]
    return State(turn=[], hits=[], turns=turns, retrievals=retrievals, pending=waiting, failed=[])


def with_traits(proposal: Proposal, library: Library) -> Proposal:
    """Format 1 stored no traits with a block, so they are taken from its skill."""

    def declared(block: Block) -> Block:
        if block.author == SkillAuthor.name and block.traits == Traits() and block.name in library:
            return replace(block, traits=traits_of(library.get(block.name)))
        return block

    pipeline = Pipeline(tuple(map(declared, proposal.pipeline.blocks)))
    return replace(proposal, pipeline=pipeline, block=proposal.block and declared(proposal.block))
