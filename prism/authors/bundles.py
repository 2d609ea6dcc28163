"""Feature skills that are tried together, since each alone may gain too little to stand above the noise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from prism.authors.base import View
from prism.run.policy import Policy
from prism.trials.journal import Proposal
from prism.trials.pipeline import Block
from prism.validation.task import Gain
from skills_kb import Hit, Skill


def bundle_steps(
    view: View, hits: Sequence[Hit], block_of: Callable[[Skill], Block], policy: Policy
) -> Iterator[tuple[Proposal, float]]:
    """Each bundle that is worth adding whole to the base, and the chance that this pays.

    One that paid on an earlier base stays in the journal as a branch, and is merged into the present one.
    """
    bundles = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: (-hit.skill.priority, hit.skill.name)):
        bundles[hit.skill.bundle].append(hit)
    for name, members in bundles.items():
        if not name or len(members) < 2 or view.task.shape != "table":
            continue
        pipeline = view.pipeline
        for hit in members:
            pipeline = pipeline.with_block(block_of(hit.skill))
        proposal = Proposal(pipeline, "bundle", challenge=members[0].challenge, bundle=name)
        earlier = [trial for trial in view.trials if trial.proposal.bundle == name]
        if not earlier:
            *others, likeliest = sorted(policy.real_chance(hit.score, hit.skill.priority) for hit in members)
            yield proposal, min(1.0, likeliest + policy.bundled_share * sum(others))
        elif (last := earlier[-1]).gained and all(b.traits.bundle != name for b in view.pipeline.blocks):
            clear = Gain(last.gain or 0.0, last.noise or 0.0).exceeds(0, policy.keep_errors)
            yield proposal, policy.retry_chance if clear else policy.doubtful_retry_chance
