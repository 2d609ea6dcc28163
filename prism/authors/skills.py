"""The author that needs no LLM: it proposes the retrieved skills' own code."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from prism.authors.base import REFINED_STAGES, Author, Offer, View, Workshop
from prism.authors.bundles import bundle_steps
from prism.authors.pairings import pairings
from prism.trials.costs import class_share
from prism.trials.journal import Proposal, Trial
from prism.trials.pipeline import Block, Pipeline, Traits
from prism.validation.task import Task
from skills_kb import Hit, Skill

POSTPROCESS_TRIALS = 4
# If the usual baseline would take more of a target's budget than this, a quick one is delivered first.
SLOW_BASELINE_SHARE = 0.3


class Option(NamedTuple):
    """A change to try. `value` is the chance that it pays, discounted for its `seconds`."""

    proposal: Proposal
    value: float
    seconds: float


def traits_of(skill: Skill) -> Traits:
    return Traits(
        cost=skill.cost,
        cost_growth=skill.cost_growth,
        max_rows=skill.max_rows,
        threaded=skill.threaded,
        one_series=skill.one_series,
        baseline=tuple(skill.baseline),
        pretrained=tuple(skill.pretrained),
        bundle=skill.bundle,
        bagged=skill.bagged,
        class_growth=skill.class_growth,
    )


def skill_block(skill: Skill, variant: dict[str, Any] | None = None) -> Block:
    params = {**(variant or {}), **({"forecaster": True} if skill.forecaster else {})}
    return Block(skill.stage, skill.name, skill.code or "", params, "skill", (skill.name,), traits_of(skill))


class SkillAuthor(Author):
    """Each turn, it works on the stage whose best untried skill promises most."""

    name = "skill"

    def __init__(self, workshop: Workshop) -> None:
        self.run, self.costs, self.seconds = workshop.run, workshop.costs, workshop.seconds
        self.finder = workshop.finder
        self.policy = self.run.policy
        self.sources: dict[str, str] = {}
        self.blocks: dict[str, list[Block]] = {}

    def threshold(self, task: Task) -> float:
        """The least chance that is worth a trial. A fixed number of trials takes whatever comes next."""
        budget, rows = self.run.budget, len(task.y) if task.shape == "table" else 0
        return 0.0 if budget.planned else self.policy.worthwhile_chance(budget.seconds, rows)

    def observe(self, trial: Trial) -> None:
        # A resumed run keeps the text that it began with, or an upgrade would make every skill seem untried.
        for block in trial.pipeline.blocks:
            if block.author == self.name:
                self.sources.setdefault(block.name, block.source)

    def baseline(self, task: Task) -> Proposal:
        skill = self.declared_baseline(task, task.shape)
        scoring = self.costs.stated(task, [skill_block(skill)]) * self.costs.waves(task)
        if task.shape == "table" and skill.builtin and scoring > SLOW_BASELINE_SHARE * self.seconds:
            skill = self.declared_baseline(task, "slow-table")
        skill = self.finder.steering.baseline(skill, task, self.run.sandbox.versions)
        return Proposal(Pipeline((skill_block(skill),)), "floor")

    def declared_baseline(self, task: Task, shape: str) -> Skill:
        skill = self.finder.library.baseline(shape, task.target.task)
        trusted = skill.builtin or self.run.may_run_untrusted
        return skill if trusted else self.finder.library.builtin_baselines[shape]

    def first(self, view: View) -> Offer | None:
        """The baseline with every starter skill that the profile calls for."""
        if view.turns_of(self):
            return None
        pipeline = view.pipeline
        for hit in self.usable(view.hits):
            if hit.skill.starter and hit.skill.stage not in ("model", "postprocess"):
                pipeline = pipeline.with_block(self.variants(hit.skill)[0])
        changed = view.base and pipeline != view.pipeline
        return Offer(None, [Proposal(pipeline, "first", presumed=True)] if changed else [])

    def refine(self, view: View) -> Offer | None:
        options = {
            stage: self.options(view.at(stage)) for stage in (REFINED_STAGES if view.base else ["model"])
        }
        stage = max(filter(options.get, options), key=lambda stage: options[stage][0].value, default=None)
        if stage is None:
            return None
        most = self.policy.models_a_turn if stage == "model" else self.policy.changes_a_turn
        offered: list[Option] = []
        for option in options[stage][:most]:
            if not self.run.budget.fills_turn(sum(each.seconds for each in offered)):
                offered.append(option)
        return Offer(stage, [option.proposal for option in offered])

    def postprocess(self, view: View) -> list[Proposal]:
        """Where every class counts the same, the likeliest class is known to be the wrong decision. Held-out
        gains are too noisy to confirm that on a small table, so the foremost starter is presumed to help."""
        hits = self.usable(view.hits)[:POSTPROCESS_TRIALS]
        starters = [hit for hit in hits if hit.skill.starter and view.task.metric.equal_classes]
        favourite = max(starters, key=lambda hit: hit.skill.priority, default=None)
        return [
            replace(adding(view, hit, self.variants(hit.skill)[0]), presumed=hit is favourite) for hit in hits
        ]

    def usable(self, hits: list[Hit]) -> list[Hit]:
        trusted = self.run.may_run_untrusted
        hits = [hit for hit in hits if not hit.skill.summarises]  # Their columns are in the table already.
        return [hit for hit in hits if hit.skill.executable and (hit.skill.builtin or trusted)]

    def variants(self, skill: Skill) -> list[Block]:
        if skill.name not in self.blocks:
            blocks = (skill_block(skill, variant) for variant in ({}, *skill.variants))
            self.blocks[skill.name] = [replace(b, source=self.sources.get(b.name, b.source)) for b in blocks]
        return self.blocks[skill.name]

    def options(self, view: View) -> list[Option]:
        """The stage's untried changes that are worth their time, the most promising first."""
        tried = {trial.pipeline.key for trial in view.trials}
        busy = {block.name for proposal in view.running for block in proposal.changed}
        hits, threshold = self.usable(view.hits)[: self.policy.skills_a_stage], self.threshold(view.task)
        promise = self.stage_promise(view) * self.headroom(view)
        changes: list[tuple[Proposal, float, Skill | None]] = [
            (Proposal(view.pipeline.without(block), "remove", block), self.policy.removal_chance, None)
            for block in view.pipeline.at(view.stage or "")
            if block.stage != "model" and block.name not in busy
        ]
        for proposal, chance in bundle_steps(view, hits, lambda skill: self.variants(skill)[0], self.policy):
            if busy.isdisjoint(block.name for block in proposal.changed):
                changes.append((proposal, chance * self.headroom(view), None))
                if self.affords(view, proposal) and proposal.pipeline.key not in tried:
                    busy |= {block.name for block in proposal.changed}
        for hit in hits:
            if hit.skill.name not in busy and (step := self.next_step(view, hit, promise)):
                proposal = adding(view, hit, step[0])
                if not (hit.skill.builtin and pointless(view.task, proposal)):
                    changes.append((proposal, step[1], hit.skill))
        if view.stage == "model" and len(view.task.y) >= self.policy.rows_to_show_small_gains:
            for proposal, chance in pairings(view, self.policy):
                if proposal.pipeline.model.name not in busy:
                    changes.append((proposal, chance * self.headroom(view), None))
        options = []
        for proposal, chance, skill in changes:
            if proposal.pipeline.key not in tried and chance > threshold:
                seconds = self.costs.next_seconds(view.task, proposal.pipeline)
                learned = max(0.0, seconds + (self.overrun(view.task, skill) if skill else 0.0))
                value = chance / (1 + self.policy.time_aversion * learned / self.seconds)
                if value > threshold and self.affords(view, proposal):
                    options.append(Option(proposal, value * self.urgency(view, proposal), seconds))
        return sorted(options, key=lambda option: -option.value)

    def affords(self, view: View, proposal: Proposal) -> bool:
        """A pretrained model is fetched only once there is time to try it."""
        seconds = self.costs.next_seconds(view.task, proposal.pipeline)
        timely = self.run.budget.affords(seconds, self.seconds, view.deadline)
        return timely and self.run.pretrained.ready(proposal.pipeline.pretrained)

    def urgency(self, view: View, proposal: Proposal) -> float:
        founds = proposal.action != "remove" and any(block.traits.bundle for block in proposal.changed)
        alone = proposal.block and any(proposal.block in t.proposal.changed for t in bundled(view))
        early = (
            len(view.task.y) >= self.policy.rows_to_show_small_gains and self.run.budget.lays_foundations()
        )
        # Features that are too slow to join the base are no foundation.
        slow = self.costs.stated(view.task, proposal.changed) > self.policy.slow_features * self.seconds
        return self.policy.foundation_factor if founds and early and not (alone or slow) else 1.0

    def overrun(self, task: Task, skill: Skill) -> float:
        """What the skill record adds to a trial's stated time. It orders the search, but guards no deadline,
        since it is a mean over tables of every size. A forecast's first model is too quick to be a unit."""
        unit = self.costs.unit(task) * class_share(task, skill.class_growth)
        if task.shape != "table" or not unit:
            return 0.0
        stated = self.costs.stated(task, self.variants(skill)[:1]) / unit
        return (self.finder.retriever.record.cost(skill, stated) - stated) * unit * self.costs.waves(task)

    def headroom(self, view: View) -> float:
        if (
            view.ensemble is None
            or view.ensemble.predictions is None
            or not view.task.metric.higher_is_better
        ):
            return 1.0
        return max(0.5, min(1.0, view.task.loss(view.ensemble.predictions) / self.policy.small_loss) ** 0.15)

    def stage_promise(self, view: View) -> float:
        """Above 1 where ablation shows that the stage matters; it falls with each fruitless trial."""
        policy, misses = self.policy, 0
        for trial in view.trials:
            if trial.proposal.stage == view.stage and trial.proposal.action == "add":
                misses = misses // 2 if trial.helped else misses + 1
        bonus = min(policy.most_stage_bonus, view.ablation.get(view.stage or "", 0.0))
        promise = (1 + bonus) * policy.miss_factor**misses
        if view.stage == "model" or view.task.shape != "table":
            return promise
        # A model can pay in the blend, but any other change must stand above the noise alone.
        return promise * min(1.0, len(view.task.y) / policy.rows_to_show_gains) ** 0.25

    def next_step(self, view: View, hit: Hit, promise: float) -> tuple[Block, float] | None:
        """The skill's block to try next and its chance: the default; the same again on a base that has
        since changed, if it paid; then its variants and the settings of its nearest cases, if it paid."""
        chance = hit.score * (promise if hit.skill.builtin else self.policy.own_skill_factor)
        if hit.skill.builtin and view.stage != "model" and view.task.shape == "table":
            chance = self.policy.real_chance(chance, hit.skill.priority)
        blocks = self.variants(hit.skill)
        trials = [t for t in view.trials if any(block in blocks for block in introduced(t))]
        if not trials:
            alone = any(blocks[0] in trial.proposal.changed for trial in bundled(view))
            return blocks[0], chance * (self.policy.unbundled_factor if alone else 1.0)
        paid = [trial for trial in trials if self.paid(view, trial)]
        if not paid or trials[-1].failed:
            return None
        block = next(block for block in introduced(paid[-1]) if block in blocks)
        again = view.pipeline.with_block(block)
        if trials[-1] is paid[-1] and all(trial.pipeline.key != again.key for trial in view.trials):
            return block, self.policy.retry_chance
        seen = [block for trial in view.trials for block in introduced(trial)]
        settings = self.finder.settings(view.task, view.profile, hit.skill)
        others = [*blocks, *(replace(blocks[0], params=blocks[0].params | each) for each in settings)]
        return next(((b, chance * self.policy.variant_factor) for b in others if b not in seen), None)

    def paid(self, view: View, trial: Trial) -> bool:
        if view.stage == "model":
            weight = view.ensemble.weight_of(trial) if view.ensemble else 0.0
            return trial.pipeline.model in view.pipeline.blocks or weight >= self.policy.paying_weight
        return trial.gained


def adding(view: View, hit: Hit, block: Block) -> Proposal:
    return Proposal(view.pipeline.with_block(block), "add", block, hit.challenge)


def bundled(view: View) -> list[Trial]:
    return [trial for trial in view.trials if trial.proposal.bundle]


def introduced(trial: Trial) -> tuple[Block, ...]:
    """The blocks that a trial was the test of."""
    proposal = trial.proposal
    if proposal.block:
        return (proposal.block,) if proposal.action == "add" else ()
    return proposal.pipeline.blocks if proposal.action == "floor" else ()


def pointless(task: Task, proposal: Proposal) -> bool:
    """Columns cannot help a model that reads one series, and a table model needs some."""
    model = proposal.pipeline.model
    if proposal.stage == "model":
        return not model.forecaster and task.shape in ("series", "many-series")
    return proposal.stage in ("clean", "features") and model.traits.one_series
