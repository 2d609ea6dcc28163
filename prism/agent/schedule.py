"""Decide whose turn it is: which target is refined next, by which author, at which stage."""

from __future__ import annotations

import math

from prism.agent.study import Search, Turn, ablation
from prism.trials.pipeline import STAGES

REFINED_STAGES = tuple(stage for stage in STAGES if stage != "postprocess")
LLM_PATIENCE = 5
# What an LLM is expected to add at each stage, before any trial says otherwise.
LLM_STAGE_PRIOR = {"features": 1.0, "model": 0.8, "clean": 0.5, "target": 0.45, "rows": 0.25}
# Skill rounds take seconds and LLM rounds minutes, so the skills get this share of the budget first.
SKILLS_FIRST = 0.25


def next_turn(search: Search, history: list[Turn]) -> Turn | None:
    """The target with the fewest rounds goes next; None when nothing more is worth a trial."""
    limit = search.run.settings.trials
    for target in sorted(search.tasks, key=lambda name: sum(turn.target == name for turn in history)):
        if (limit and len(search.journal.of(target)) >= limit) or search.solved(target):
            continue
        past = [turn.author for turn in history if turn.target == target]
        for author in author_order(search, past):
            unscored = author == "llm" and not search.journal.base(target)
            if past.count(author) < (LLM_PATIENCE if unscored else 1):
                return Turn(target, author, None)
            if search.run.settings.strategy == "no-refinement":
                continue
            stage = skill_stage(search, target) if author == "skill" else llm_stage(search, target, history)
            if stage:
                return Turn(target, author, stage)
    return None


def author_order(search: Search, past: list[str]) -> list[str]:
    """`past` holds the authors of the target's rounds so far."""
    authors, clock = list(search.authors), search.run.clock
    if search.run.settings.trials:
        # Trials are few and the clock may not decide, so they alternate from the start, the LLM first.
        if "llm" not in past:
            authors.sort(key=lambda author: author != "llm")
        return sorted(authors, key=past.count)
    if clock.elapsed > SKILLS_FIRST * clock.budget:
        return sorted(authors, key=lambda author: [author] == past[-1:])
    return authors


def skill_stage(search: Search, target: str) -> str | None:
    """The stage whose best untried change promises most."""
    stages = REFINED_STAGES if search.journal.base(target) else ("model",)
    options = {stage: search.skill_author.options(search.brief(target, stage)) for stage in stages}
    return max(filter(options.get, stages), key=lambda stage: options[stage][0].value, default=None)


def llm_stage(search: Search, target: str, history: list[Turn]) -> str | None:
    """Weighs each stage's ablation, its unanswered challenges, and how the LLM's rounds there went."""
    trials, task = search.journal.of(target), search.tasks[target]
    paid = {trial.round for trial in trials if trial.helped}
    rounds = [
        (number in paid, turn.stage)
        for number, turn in enumerate(history, 1)
        if (turn.target, turn.author) == (target, "llm")
    ]
    stalled = len(rounds) > LLM_PATIENCE and not any(helped for helped, _ in rounds[-LLM_PATIENCE:])
    if stalled or not (base := search.journal.base(target)):
        return None
    shares = ablation(trials)
    # Most forecasters read only the times and the target, so other columns would not reach them.
    unread = ("clean", "features") if base.pipeline.model.params.get("forecaster") else ()

    def promise(stage: str) -> float:
        waiting = any(hit.challenge for hit in search.finder.hits(task, stage)[:3])
        worn = math.prod(0.9 if helped else 0.55 for helped, done in rounds if done == stage)
        prior = LLM_STAGE_PRIOR[stage] * (0.2 if stage in unread else 1)
        return prior * (1 + min(0.4, shares.get(stage, 0.0))) * (1.2 if waiting else 1) * worn

    return max((stage for stage in REFINED_STAGES if stage != "target" or not task.classes), key=promise)
