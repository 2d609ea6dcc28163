"""The author that needs no LLM: it proposes the retrieved skills' own code."""

from __future__ import annotations

from typing import NamedTuple

from prism.authors.base import Brief, skill_block
from prism.ensemble.greedy import Blend
from prism.ensemble.tempered import pointless
from prism.run.context import RunContext
from prism.trials.costs import Costs
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block
from prism.validation.task import Task
from profilers.model import Profile
from skills_kb import Hit, Skill

# Each is a chance that the trial pays, or a factor on the retrieved skill's own chance.
ABLATION_CHANCE = 0.3
RETRY_CHANCE = 0.8
VARIANT_FACTOR = 0.6
OWN_SKILL_FACTOR = 1.5
MISS_FACTOR = 0.88
ROWS_TO_SHOW_GAINS = 300
# A trial that takes a third of the budget must be twice as likely to pay as one that takes no time.
TIME_AVERSION = 3
# Below this share of the trivial loss, little is left to gain on a score that ends at 1.
SMALL_LOSS = 0.01
MOST_HITS = 40
POSTPROCESS_TRIALS = 4


class Option(NamedTuple):
    proposal: Proposal
    value: float


class SkillAuthor:
    """`seconds` is each target's share of the budget; `blends` is each target's ensemble so far."""

    name = "skill"

    def __init__(self, run: RunContext, costs: Costs, blends: dict[str, Blend], seconds: float) -> None:
        self.run = run
        self.costs = costs
        self.blends = blends
        self.seconds = seconds
        self.blocks: dict[str, list[Block]] = {}
        # A larger budget affords longer shots; a fixed number of trials takes whatever comes next.
        self.threshold = 0.0 if run.settings.trials else min(0.4, 0.24 * (60 / run.settings.seconds) ** 0.3)

    def study(self, profile: Profile) -> Profile:
        return profile

    def repair(self, brief: Brief, trial: Trial) -> Proposal | None:
        return None

    def propose(self, brief: Brief) -> list[Proposal]:
        if brief.stage is None:
            return self.first(brief)
        if brief.stage == "postprocess":
            return [self.adding(brief, hit) for hit in self.usable(brief.hits)[:POSTPROCESS_TRIALS]]
        # The number is fixed, not taken from the cores, so that results do not vary more than they must.
        return [option.proposal for option in self.options(brief)[: 4 if brief.stage == "model" else 3]]

    def first(self, brief: Brief) -> list[Proposal]:
        pipeline = brief.pipeline
        for hit in self.usable(brief.hits):
            if hit.skill.starter and hit.skill.stage not in ("model", "postprocess"):
                pipeline = pipeline.with_block(self.variants(hit.skill)[0])
        return [Proposal(pipeline, "first")] if brief.base and pipeline != brief.pipeline else []

    def usable(self, hits: list[Hit]) -> list[Hit]:
        trusted = self.run.may_run_untrusted
        return [hit for hit in hits if hit.skill.executable and (hit.skill.builtin or trusted)]

    def variants(self, skill: Skill) -> list[Block]:
        if skill.name not in self.blocks:
            self.blocks[skill.name] = [skill_block(skill, variant) for variant in ({}, *skill.variants)]
        return self.blocks[skill.name]

    def adding(self, brief: Brief, hit: Hit, block: Block | None = None) -> Proposal:
        block = block or self.variants(hit.skill)[0]
        return Proposal(brief.pipeline.with_block(block), "add", block, hit.challenge)

    def options(self, brief: Brief) -> list[Option]:
        """The stage's untried changes that are worth their time, the most promising first."""
        tried = {trial.pipeline.key for trial in brief.trials}
        promise = stage_promise(brief) * self.headroom(brief.task)
        options = [
            Option(Proposal(brief.pipeline.without(block), "remove", block), ABLATION_CHANCE)
            for block in brief.pipeline.at(brief.stage or "")
            if block.stage != "model"
        ]
        for hit in self.usable(brief.hits)[:MOST_HITS]:
            if step := self.next_step(brief, hit, promise):
                proposal = self.adding(brief, hit, step[0])
                if not (hit.skill.builtin and pointless(brief.task, proposal)):
                    options.append(Option(proposal, step[1]))
        worthwhile = []
        for proposal, chance in options:
            if proposal.pipeline.key not in tried and chance > self.threshold:
                seconds = self.costs.trial_seconds(brief.task, proposal.pipeline)
                added = proposal.block if proposal.action == "add" else None
                learned = max(0.0, seconds + self.costs.overrun(brief.task, added))
                value = chance / (1 + TIME_AVERSION * learned / self.seconds)
                if value > self.threshold and self.affordable(brief, seconds):
                    worthwhile.append(Option(proposal, value))
        return sorted(worthwhile, key=lambda option: -option.value)

    def headroom(self, task: Task) -> float:
        mix = self.blends.get(task.name)
        if mix is None or not task.metric.higher_is_better:
            return 1.0
        return max(0.5, min(1.0, task.loss(mix.predictions) / SMALL_LOSS) ** 0.15)

    def affordable(self, brief: Brief, seconds: float) -> bool:
        clock = self.run.clock
        left = brief.deadline - clock.started - clock.elapsed if self.costs.measures else self.seconds
        return seconds < min(0.8 * left, 0.4 * self.seconds)

    def next_step(self, brief: Brief, hit: Hit, promise: float) -> tuple[Block, float] | None:
        """The skill's block to try next and its chance: the default; the same again on a base that has
        since changed, if it paid; then its variants, if it paid."""
        chance = hit.score * (promise if hit.skill.builtin else OWN_SKILL_FACTOR)
        blocks = self.variants(hit.skill)
        trials = [t for t in brief.trials if any(block in blocks for block in introduced(t))]
        if not trials:
            return blocks[0], chance
        paid = [trial for trial in trials if self.paid(brief, trial)]
        if not paid or trials[-1].failed:
            return None
        block = next(block for block in introduced(paid[-1]) if block in blocks)
        again = brief.pipeline.with_block(block)
        if trials[-1] is paid[-1] and all(trial.pipeline.key != again.key for trial in brief.trials):
            return block, RETRY_CHANCE
        seen = [block for trial in trials for block in introduced(trial)]
        return next(((block, chance * VARIANT_FACTOR) for block in blocks if block not in seen), None)

    def paid(self, brief: Brief, trial: Trial) -> bool:
        if brief.stage == "model":
            in_base = trial.pipeline.model in brief.pipeline.blocks
            return in_base or self.blends[trial.target].weight_of(trial) >= 0.15
        return trial.kept or (trial.helped and (trial.gain or 0) > 0)


def introduced(trial: Trial) -> tuple[Block, ...]:
    """The blocks that a trial was the test of."""
    proposal = trial.proposal
    if proposal.block:
        return (proposal.block,) if proposal.action == "add" else ()
    return proposal.pipeline.blocks if proposal.action == "floor" else ()


def stage_promise(brief: Brief) -> float:
    """Above 1 where ablation shows that the stage matters; it falls with each trial that gained nothing."""
    misses = 0
    for trial in brief.trials:
        if trial.proposal.stage == brief.stage and trial.proposal.action == "add":
            misses = misses // 2 if trial.helped else misses + 1
    promise = (1 + min(0.4, brief.ablation.get(brief.stage or "", 0.0))) * MISS_FACTOR**misses
    if brief.stage == "model" or brief.task.ctx["series"]:
        return promise
    # A model can pay in the blend, but any other change must stand above the noise alone.
    return promise * min(1.0, len(brief.task.y) / ROWS_TO_SHOW_GAINS) ** 0.25
