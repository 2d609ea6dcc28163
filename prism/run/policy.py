"""The named constants by which trials are chosen and judged."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """How much evidence a change needs, and how long a shot is worth a trial.

    "Errors" are standard errors of the paired per-fold differences. A "chance" is the probability that a
    trial pays. How time is shared out is in `Budget`.
    """

    # A change is kept if its gain in the loss is this many errors.
    keep_errors: float = 1.3
    # Or if the loss is no worse, and its gain in the metric is this many.
    metric_only_errors: float = 2.0
    # A presumed change is kept unless it loses by this many.
    presumed_errors: float = 0.5
    # A presumed postprocess block gets more benefit of the doubt, since label metrics are noisier.
    presumed_adjustment_errors: float = 1.5
    # A trial helps the ensemble if mixing it in, at one of these shares, gains this many.
    blend_errors: float = 1.0
    blend_shares: tuple[float, ...] = (0.15, 0.4, 1.0)
    # A trial is pruned once it could not win even if its remaining folds went this many errors better.
    prune_errors: float = 1.5
    # A slower model is refined further only if it takes at most this multiple of the base's time, or this
    # share of the target's budget. With `far_better` times the base's loss, it gets the larger share.
    slower: float = 1.5
    slow_share: float = 1 / 60
    far_better: float = 0.7
    far_better_share: float = 1 / 15
    # Features that add more than this share of the budget to a fold stay a branch.
    slow_features: float = 1 / 9
    # Where the search runs on a sample, a final fit that took the whole budget would have to lower the loss
    # by this share, as it would leave no time for a second model.
    final_fit_price: float = 0.05
    # With this score and this share of the trivial loss, nothing is left to gain.
    solved_score: float = 0.99995
    solved_loss: float = 0.002
    most_repairs: int = 2
    # An author whose offers have started no trial this many times in a row is taken to have passed.
    most_idle_turns: int = 12

    # The chance that removing a block pays, and that a block which paid does so again on a new base.
    removal_chance: float = 0.25
    retry_chance: float = 0.8
    # The same for a bundle whose gain was within the noise.
    doubtful_retry_chance: float = 0.15
    # Factors on a retrieved skill's chance: for its variants, for a user's own skill, and for each trial at
    # its stage that gained nothing.
    variant_factor: float = 0.6
    own_skill_factor: float = 1.5
    miss_factor: float = 0.88
    # About this share of the trials of a useless change win by luck, and count in its record.
    lucky_wins: float = 0.2
    # A bundle's skills mostly pay on the same tables, so all but the likeliest count for this share.
    bundled_share: float = 0.25
    # The factor for a skill on its own, once its bundle has been tried.
    unbundled_factor: float = 0.5
    # Every later model builds on the bundles, so their value is raised by this much early in a run.
    foundation_factor: float = 3.0
    # A stage's measured share of the gain raises its chances by at most this much.
    most_stage_bonus: float = 0.4
    # With fewer rows, a change other than a model can seldom stand above the noise.
    rows_to_show_gains: int = 300
    # A trial that takes a third of the budget must be twice as likely to pay as one that takes no time.
    time_aversion: float = 3.0
    # Below this share of the trivial loss, little is left to gain on a score that ends at 1.
    small_loss: float = 0.01
    # A model with this weight in the ensemble has earned trials of its variants.
    paying_weight: float = 0.15
    # The least chance worth a trial with a budget of one minute, and with the shortest budgets.
    least_chance: float = 0.24
    least_chance_in_haste: float = 0.4
    # Trials proposed in one turn. They are not taken from the cores, so that machines agree on the result.
    models_a_turn: int = 4
    changes_a_turn: int = 3
    skills_a_stage: int = 40

    # With more rows than this, small gains can be told from luck, and longer shots are worth a trial.
    rows_to_show_small_gains: int = 1500
    # The tuner takes its turns once this many trials have not paid and this many models have been tried.
    misses_before_tuning: int = 8
    models_before_tuning: int = 7
    # It expects a trial to be this much slower.
    tuned_slowdown: float = 2.0
    # It leaves this share of the budget for scoring the finalists on the folds that the search did not use.
    confirmation_share: float = 0.2

    def worthwhile_chance(self, seconds: float, rows: int = 0) -> float:
        """A larger budget affords longer shots, and a larger table can tell whether they hit."""
        chance = min(self.least_chance_in_haste, self.least_chance * (60 / seconds) ** 0.3)
        smallness = self.rows_to_show_small_gains / rows if rows else 1.0
        return chance * (min(1.4, smallness**0.25) if smallness > 1 else max(0.3, smallness))

    def real_chance(self, chance: float, priority: float) -> float:
        """The chance of a change less its lucky wins, which are most of them if little was expected of it.
        A model is not discounted, since a blend gains from one that is merely different."""
        return chance * priority / (priority + self.lucky_wins)

    def unpruned_seconds(self, seconds: float) -> float:
        """A model's first trial gets all its folds if it takes less than this. One fold says little about a
        share in the blend, and a budget of over a minute has the time to find out."""
        return (seconds - 60) / 20

    def pairing_chance(self, model_weight: float, features_weight: float) -> float:
        """The chance that one member's model pays on another's features, from their weights in the blend."""
        return 0.8 * (model_weight * features_weight) ** 0.5

    def tuning_patience(self, seconds: float, rows: int) -> int:
        """How many fruitless trials in a row stop the tuner. On a small table it would fit the noise."""
        return int(seconds / 15 * min(3.0, max(0.0, rows / self.rows_to_show_small_gains - 0.4)))

    def most_fits(self, seconds: float) -> int:
        """Of one model in the final fit. Each also slows every prediction."""
        return min(8, round(4 * (seconds / 60) ** 0.4))
