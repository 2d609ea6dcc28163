"""The author that varies a model's parameters within its skill's declared space, by Optuna's ask and tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from prism.authors.base import Author, Offer, View, Workshop
from prism.trials.journal import Proposal, Trial, loss_of

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

# A range that spans this factor is searched on the logarithmic scale.
WIDE_RANGE = 8
# Few trials can be afforded, so the sampler must learn from the first ones.
RANDOM_TRIALS = 4


class Tuner(Author):
    """It keeps no state, so it resumes freely: each turn it tells a new Optuna study what the journal has."""

    name = "tuner"

    def __init__(self, workshop: Workshop) -> None:
        self.run, self.costs, self.seconds = workshop.run, workshop.costs, workshop.seconds
        self.library = workshop.finder.library

    def due(self, view: View) -> bool:
        """New features and models gain more than settings do, so they go first."""
        policy, models = self.run.policy, {trial.pipeline.model.name for trial in view.trials}
        misses = sum(not trial.helped for trial in view.trials)
        return misses >= policy.misses_before_tuning and len(models) >= policy.models_before_tuning

    def refine(self, view: View) -> Offer | None:
        own = [trial for trial in view.trials if trial.proposal.author == self.name]
        fruitless = next((n for n, trial in enumerate(reversed(own)) if trial.helped), len(own))
        running = sum(proposal.author == self.name for proposal in view.running)
        patience = self.run.policy.tuning_patience(self.seconds, len(view.task.y))
        if (
            view.task.shape != "table"
            or fruitless + running >= patience
            or not (subject := self.subject(view))
        ):
            return None
        block = replace(subject.pipeline.model, params=self.ask(view, subject))
        return Offer("model", [Proposal(subject.pipeline.with_block(block), "add", block)])

    def space(self, trial: Trial) -> dict[str, Sequence[Any]]:
        model = trial.pipeline.model
        known = model.author == "skill" and model.name in self.library
        return dict(self.library.get(model.name).space) if known else {}

    def subject(self, view: View) -> Trial | None:
        """The member of the ensemble with the most weight for the time that its model has had in tuning."""
        if not (ensemble := view.ensemble):
            return None
        # Settings differ by so little that more folds for the finalists are worth more than the last trials.
        spared = self.run.policy.confirmation_share * self.seconds if view.task.split.spare else 0.0

        def worth(trial: Trial) -> float:
            same = [t for t in view.trials if t.pipeline.model.name == trial.pipeline.model.name]
            spent = sum(self.costs.trial_seconds(view.task, t.pipeline) for t in same)
            return ensemble.weight_of(trial) / spent

        def affordable(trial: Trial) -> bool:
            seconds = self.run.policy.tuned_slowdown * self.costs.next_seconds(view.task, trial.pipeline)
            return self.run.budget.affords(seconds, self.seconds, view.deadline - spared)

        members = [trial for trial in ensemble.among(view.trials) if self.space(trial) and affordable(trial)]
        return max(members, key=worth, default=None)

    def ask(self, view: View, subject: Trial) -> dict[str, Any]:
        """Each earlier setting is valued by its gain over the subject, on the folds that it was scored on."""
        import optuna  # Slow to import, and most short runs never tune.

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        space = {name: distribution(values) for name, values in self.space(subject).items()}
        seed = (self.run.settings.seed + len(view.trials) + len(view.running)) % 2**32
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in view.trials:
            model, like = trial.pipeline.model, trial.pipeline.with_block(subject.pipeline.model)
            told = trial.proposal.author == self.name and model.name == subject.pipeline.model.name
            if told and like == subject.pipeline and model.params.keys() == space.keys():
                gain = -loss_of(subject)  # A failure counts as very bad.
                if not trial.failed:
                    gain = view.task.gain(trial.predictions, subject.predictions).mean
                study.add_trial(
                    optuna.trial.create_trial(params=model.params, distributions=space, value=gain)
                )
        return {name: rounded(value, space[name]) for name, value in study.ask(space).params.items()}


def distribution(values: Sequence[Any]) -> BaseDistribution:
    """Two numbers are the ends of a range, of whole numbers if both are whole. Anything else is a choice."""
    from optuna import distributions

    if len(values) != 2 or any(type(value) not in (int, float) for value in values):
        return distributions.CategoricalDistribution(values)
    low, high = sorted(values)
    whole = isinstance(low, int) and isinstance(high, int)
    kind = distributions.IntDistribution if whole else distributions.FloatDistribution
    return kind(low, high, log=low > 0 and high >= WIDE_RANGE * low)


def rounded(value: Any, within: Any) -> Any:
    """People read these in the script, and two digits lose nothing."""
    if not (isinstance(value, float) and hasattr(within, "low")):
        return value
    return min(max(float(f"{value:.2g}"), within.low), within.high)
