"""What a run says in the terminal: its tasks, each trial, and the summary at the end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prism.report.ranking import with_parameters
from prism.report.verdict import decision_sentence, quantile_sentence
from prism.run.folder import OUTPUTS
from prism.run.progress import printable
from profilers.names import counted

if TYPE_CHECKING:
    from prism.ensemble.members import Ensemble
    from prism.trials.journal import Trial
    from prism.validation.task import Task
    from profilers.model import Profile


def profile_lines(profile: Profile, tasks: Sequence[Task]) -> Iterator[str]:
    yield f"{profile.rows:,} rows, {len(profile.features)} usable columns, {profile.modality}"
    for task in tasks:
        tags = ", ".join(dict.fromkeys(challenge.tag for challenge in profile.challenges_for(task.name)))
        yield f"{task.name}: {task.target.task}, {task.metric.label}. Challenges: {tags or 'none'}"


def trial_line(task: Task, trial: Trial, name_target: bool) -> str:
    proposal = trial.proposal
    what = proposal.stage or ("baseline" if proposal.action == "floor" else proposal.action)
    why = f" (for {proposal.challenge})" if proposal.challenge else ""
    if trial.score is not None:
        result = f"{task.metric.label} {trial.score:.4g}" + why_kept(trial)
    elif trial.failed:
        result = f"failed ({trial.status}): {trial.error.strip().rpartition(chr(10))[2][:120]}"
    else:
        result = f"dropped after {trial.folds} of {len(task.folds)} folds"
    label = with_parameters(proposal.label, proposal.block.params if proposal.block else {})
    return f"{task.name + ' ' if name_target else ''}#{trial.id} {what}: {label}{why}: {result}"


def why_kept(trial: Trial) -> str:
    """The search judges by a smoother loss than the metric, so a kept trial's score may even be worse."""
    if not trial.kept:
        return ", may join the blend" if trial.helped else ""
    if trial.gain is None or trial.loss is None:
        return ", kept as the first"
    before = trial.loss + trial.gain or 1.0
    change = f"{abs(trial.gain) / before:.1%} ± {(trial.noise or 0) / before:.1%}"
    if trial.gain > 0:
        return f", kept: its loss is {change} below #{trial.parent}'s"
    return f", kept: it usually helps, and its loss is only {change} above #{trial.parent}'s"


def ensemble_line(ensemble: Ensemble) -> str:
    members = ", ".join(
        f"{member.weight:.0%} {'the baseline' if member.trial is None else f'#{member.trial}'}"
        for member in ensemble.members
    )
    after = "".join(f", then {block.name}" for block, _ in ensemble.adjustments)
    return f"Ensemble for {ensemble.task.name}: {members or 'a constant'}{after}"


def summary(folder: Path, record: dict[str, Any]) -> str:
    lines = [f"Warning: {warning}" for warning in record["warnings"]]
    for target in record["targets"]:
        if target.get("score") is None:
            lines.append(f"{target['name']}: not validated")
            continue
        spread = "" if target["spread"] is None else f" ± {target['spread']:.2g} over folds"
        # Where higher is better the scale is 0 to 1, and a baseline of -9e-05 is 0.
        baseline = round(target["baseline"], 3) + 0.0 if target["higher_is_better"] else target["baseline"]
        lines.append(
            f"{target['name']}: {target['metric_label']} {target['score']:.4g}{spread} "
            f"(a constant prediction scores {baseline:.4g})"
        )
        reason = target.get("validation_reason")
        lines.append(f"  validated by {target['validation']}" + (f", because {reason}" if reason else ""))
        if decision := target.get("decision"):
            lines.append(f"  {decision_sentence(decision)}")
        if "below" in target.get("quantiles", {}):
            lines.append(f"  {quantile_sentence(target['quantiles'])}")
        keys = [key for member in target["members"] for key in member["blocks"]] + target["adjustments"]
        if keys:
            lines.append(
                f"  built from {', '.join(dict.fromkeys(record['blocks'][key]['name'] for key in keys))}"
            )
    if llm := record["llm"]:
        tokens = llm["prompt_tokens"] + llm["completion_tokens"]
        lines.append(f"{llm['model']}: {llm['calls']} calls, {tokens:,} tokens")
    trials = f"{counted(len(record['trials']), 'trial')} in " if record["trials"] else ""
    cut = ", cut short by the budget" if record["cut_short"] else ""
    lines.append(f"{trials}{record['seconds']:.1f} s{cut}; isolation: {record['isolation']['name']}")
    lines.append(f"In {folder}: {', '.join(name for name in OUTPUTS if (folder / name).is_file())}")
    return printable("\n".join(lines))
