"""The ensemble's models on each other's features, as winners fit every model on every set of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from prism.authors.base import View
from prism.run.policy import Policy
from prism.trials.journal import Proposal
from prism.trials.pipeline import Pipeline


def pairings(view: View, policy: Policy) -> Iterator[tuple[Proposal, float]]:
    """Each pair that has not met, and its chance of paying, which grows with the weight of both parts."""
    if not view.ensemble or view.task.shape != "table":
        return
    models: dict[str, list[tuple[float, Pipeline]]] = defaultdict(list)
    branches: dict[str, list[tuple[float, Pipeline]]] = defaultdict(list)
    for member in view.ensemble.members:
        branches[branch_of(member.pipeline)].append((member.weight, member.pipeline))
        if member.pipeline.model.author == "skill":
            models[member.pipeline.model.name].append((member.weight, member.pipeline))
    met = {(trial.pipeline.model.name, branch_of(trial.pipeline)) for trial in view.trials}
    for name, branch in product(models, branches):
        if (name, branch) not in met:
            # The members come heaviest first.
            model, features = models[name][0][1].model, branches[branch][0][1]
            weights = (sum(weight for weight, _ in each) for each in (models[name], branches[branch]))
            yield Proposal(features.with_block(model), "add", model), policy.pairing_chance(*weights)


def branch_of(pipeline: Pipeline) -> str:
    return pipeline.without(pipeline.model).key
