"""The few lines that end a run in the terminal."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from prism.run.folder import OUTPUTS
from prism.run.progress import printable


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
        keys = [key for member in target["members"] for key in member["blocks"]] + target["adjustments"]
        if keys:
            lines.append(
                f"  built from {', '.join(dict.fromkeys(record['blocks'][key]['name'] for key in keys))}"
            )
    if llm := record["llm"]:
        tokens = llm["prompt_tokens"] + llm["completion_tokens"]
        lines.append(f"{llm['model']}: {llm['calls']} calls, {tokens:,} tokens")
    trials = f"{len(record['trials'])} trials in " if record["trials"] else ""
    cut = ", cut short by the budget" if record["cut_short"] else ""
    lines.append(f"{trials}{record['seconds']:.1f} s{cut}; isolation: {record['isolation']['name']}")
    lines.append(f"In {folder}: {', '.join(name for name in OUTPUTS if (folder / name).is_file())}")
    return printable("\n".join(lines))
