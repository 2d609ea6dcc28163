"""What the page says, worked out from the record."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from prism.report.charts import forecast_chart, progress_chart, residual_charts
from profilers.vocabulary import CHALLENGES

Entry = dict[str, Any]

MATRIX_CLASSES = 15
LISTED_CLASSES = 100
IMPORTANT_COLUMNS = 15
LISTED_COLUMNS = 300
# Where the run went, and how it was watched, say nothing about the result.
UNSHOWN_SETTINGS = ("out", "quiet", "resume", "overwrite", "save_fit")


def page_content(record: Entry) -> Entry:
    profile, path = record.get("profile") or {}, (record.get("train") or {}).get("path")
    columns = profile.get("columns", [])
    settings = {
        name: value
        for name, value in record["settings"].items()
        if name not in UNSHOWN_SETTINGS and value is not False and value not in (None, [], {})
    }
    return {
        "record": record,
        "names": [target["name"] for target in record["targets"]] or record["settings"]["target"],
        "table": PurePath(path).name if path else "a DataFrame",
        "profile": profile,
        "columns": columns[:LISTED_COLUMNS],
        "targets": [target_content(record, t) for t in record["targets"] if record["kind"] == "search"],
        "blocks": delivered_blocks(record),
        "settings": settings,
    }


def target_content(record: Entry, target: Entry) -> Entry:
    trials = [trial for trial in record["trials"] if trial["target"] == target["name"]]
    scores = {trial["id"]: trial["score"] for trial in trials}
    forecast = target.get("forecast") or {}
    members = [
        {
            **member,
            "score": scores.get(member["trial"]),
            "blocks": [record["blocks"][k] for k in member["blocks"]],
        }
        for member in target["members"]
    ]
    return {
        "naive": None,
        **target,
        "beats_baseline": beats_baseline(target),
        "members": sorted(members, key=lambda member: -member["weight"]),
        "adjustments": [record["blocks"][key] for key in target["adjustments"]],
        "trials": [{**trial, "outcome": outcome(trial)} for trial in trials],
        "challenges": challenges(record, target, trials),
        "progress": progress_chart(target, trials),
        "confusion": confusion(**target["confusion"]) if target.get("confusion") else None,
        "residuals": residual_charts(target["residuals"]) if target.get("residuals") else [],
        "forecasts": [
            forecast_chart(target["name"], forecast["time"], one) for one in forecast.get("series", ())
        ],
        "series": forecast.get("count", 0),
        "importance": importance(target.get("importance")),
    }


def beats_baseline(target: Entry) -> bool:
    """Whether the lead over a constant prediction is more than the score's standard error."""
    if target["score"] is None or target["baseline"] is None:
        return True
    lead = (target["score"] - target["baseline"]) * (1 if target["higher_is_better"] else -1)
    return lead > (target["spread"] or 0.0) / max(len(target["fold_scores"]), 1) ** 0.5


def outcome(trial: Entry) -> str:
    if trial["status"] == "dropped":
        return "dropped early"
    if trial["status"] != "scored":
        return f"failed: {trial['status']}"
    return "in the ensemble" if trial["in_ensemble"] else "built on" if trial["kept"] else "not used"


def used_keys(target: Entry) -> list[str]:
    members = sorted(target.get("members", ()), key=lambda member: -member["weight"])
    return [*(key for member in members for key in member["blocks"]), *target.get("adjustments", ())]


def delivered_blocks(record: Entry) -> list[Entry]:
    """Each delivered block's text once, however many settings it runs with."""
    blocks = (record["blocks"][key] for target in record["targets"] for key in used_keys(target))
    return list({block["source"]: block for block in blocks}.values())


def challenges(record: Entry, target: Entry, trials: Sequence[Entry]) -> list[Entry]:
    """Each challenge with the skills it retrieved, and last the skills that needed no challenge."""
    found = [c for c in record["profile"]["challenges"] if c["target"] in (None, target["name"])]
    found.sort(key=lambda challenge: -challenge["severity"])
    tags = {challenge["tag"] for challenge in found}
    hits = [hit for r in record["retrievals"] if r["target"] == target["name"] for hit in r["hits"]]
    used = {name for key in used_keys(target) for name in record["blocks"][key]["skills"]}
    entries = []
    for challenge in [*found, {"tag": None, "evidence": ""}]:
        tag, tried = challenge["tag"], dict[str, list[Entry]]()
        for trial in trials:
            if (
                trial["action"] != "remove"
                and (trial["challenge"] if trial["challenge"] in tags else None) == tag
            ):
                for name in trial["skills"]:
                    tried.setdefault(name, []).append(trial)
        retrieved = dict.fromkeys(hit["skill"] for hit in hits if tag and hit["challenge"] == tag)
        skills = [skill_entry(record, name, own, name in used) for name, own in tried.items()]
        skills.sort(key=lambda skill: not skill["used"])
        untried = {name: about(record, name)["description"] for name in retrieved if name not in tried}
        if tag or skills:
            entries.append(
                {**challenge, "meaning": CHALLENGES.get(tag, ""), "skills": skills, "untried": untried}
            )
    return entries


def about(record: Entry, skill: str) -> Entry:
    """An LLM may name a skill that the library lacks."""
    return record["skills"].get(skill, {"description": "", "sources": []})


def skill_entry(record: Entry, name: str, trials: Sequence[Entry], used: bool) -> Entry:
    """A skill with its most telling trial: one that was delivered, or else the one that gained most."""
    best = max(trials, key=lambda t: (t["in_ensemble"], t["kept"], t["status"] == "scored", t["effect"] or 0))
    result = "in the ensemble" if used else outcome(best)
    return {**about(record, name), "name": name, "trial": best, "used": used, "outcome": result}


def confusion(classes: list[str], counts: list[list[int]]) -> Entry:
    """The matrix of the commonest classes, with each class's recall and precision."""
    actual, predicted = [sum(row) for row in counts], [sum(column) for column in zip(*counts, strict=True)]
    common = sorted(range(len(classes)), key=lambda n: -actual[n])
    shown = sorted(common[:MATRIX_CLASSES])
    rows = {
        n: {
            "name": classes[n],
            "rows": actual[n],
            "cells": [(counts[n][m], counts[n][m] / max(actual[n], 1), n == m) for m in shown],
            "recall": counts[n][n] / actual[n] if actual[n] else None,
            "precision": counts[n][n] / predicted[n] if predicted[n] else None,
        }
        for n in common[:LISTED_CLASSES]
    }
    return {
        "rows": [rows[n] for n in shown],
        "others": [rows[n] for n in common[MATRIX_CLASSES:LISTED_CLASSES]],
        "classes": len(classes),
    }


def importance(measured: Entry | None) -> Entry | None:
    if not measured:
        return None
    columns = [entry for entry in measured["columns"] if (entry["rise"] or 0) > 0][:IMPORTANT_COLUMNS]
    return {
        "trial": measured["trial"],
        "measured": len(measured["columns"]),
        "columns": [{**entry, "share": entry["rise"] / columns[0]["rise"]} for entry in columns],
    }
