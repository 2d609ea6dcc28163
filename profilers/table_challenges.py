"""Challenges that concern the whole table, the test rows, or a column's relation to a target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from profilers.column_challenges import challenge_from
from profilers.model import Challenge, Target
from profilers.names import is_id_name, is_subject_name
from profilers.sample import Measured
from profilers.statistics import distribution_gap, flag_effect, neighbour_agreement, ramp, ranks

LEAK_AGREEMENT = 0.98


def size_challenges(rows: int, columns: int) -> Iterator[Challenge]:
    figures = {"rows": float(rows), "columns": float(columns)}
    if rows < 1000:
        yield Challenge("tiny-data", f"{rows:,} training rows", ramp(-rows, -1000, -100), figures=figures)
    if rows >= 100_000:
        yield Challenge("large-data", f"{rows:,} training rows", ramp(rows, 1e5, 1e6), figures=figures)
    if columns >= 200 or (columns >= 20 and rows < 10 * columns):
        evidence = f"{columns:,} feature columns for {rows:,} rows"
        yield Challenge("wide-data", evidence, ramp(columns / rows, 0.1, 1), figures=figures)


def find_duplicates(columns: Sequence[Measured]) -> tuple[Challenge | None, bool]:
    """The challenge, and whether repeated rows must share a fold because the rows to predict are new."""
    if not columns:
        return None, False
    train = _row_hashes([column.train for column in columns])
    repeated = float(pd.Series(train).duplicated(keep=False).mean())
    if repeated < 0.01:
        return None, False
    evidence, figures = f"{repeated:.0%} of rows have a twin with the same features", {"share": repeated}
    if columns[0].test is None:
        # With few possible rows, twins are coincidences that new rows will have too.
        chance = np.prod([np.square(_shares(column.train)).sum() for column in columns])
        together = bool(chance * len(train) < repeated / 1000)
    else:
        seen = np.isin(_row_hashes([column.test for column in columns if column.test is not None]), train)
        evidence += f"; {seen.mean():.0%} of test rows have one among the training rows"
        figures["test_share"] = float(seen.mean())
        together = bool(seen.mean() < repeated / 3 and repeated * len(seen) >= 5)
    return Challenge("duplicate-rows", evidence, ramp(repeated, 0.01, 0.5), figures=figures), together


def _row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    cells = np.nan_to_num(np.array(columns, dtype=float), nan=-1e300) + 0.0
    hashes = np.zeros(cells.shape[1], dtype="uint64")
    for column in pd.util.hash_array(cells.ravel()).reshape(cells.shape):
        hashes = hashes * np.uint64(1_000_003) ^ column
    return hashes


def _shares(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_counts=True)[1] / len(values)


def find_groups(columns: Sequence[Measured], stated: str | None) -> tuple[Challenge | None, str | None, bool]:
    """The challenge; the column whose rows must share a fold; and whether its values recur in test rows."""
    found = []
    for column in columns:
        named = is_id_name(column.name) or is_subject_name(column.name)
        known = column.known
        if column.name != stated and not (column.labels or (named and column.column.figures.get("whole"))):
            continue
        counts = np.unique(known, return_counts=True)[1]
        alone = np.count_nonzero(counts == 1) / max(len(known), 1)
        shared = len(counts) >= 10 and alone <= 0.5 and len(known) >= 0.9 * len(column.train)
        if column.name != stated and not (shared and counts.max() <= len(known) / 4):
            continue
        unseen = column.unseen()
        if unseen is None:
            new = is_subject_name(column.name) and len(counts) >= 20 and column.test is None
        else:
            # The share of single rows is the share of unseen values that a random split would give.
            new = unseen >= max(0.8, alone + 0.4) and column.test is not None and len(column.test) >= 5
        if new or named or column.name == stated:
            found.append((column.name == stated, new, named, -len(counts), len(known), unseen, column.name))
    if not found:
        return None, None, True
    is_stated, new, _, negative_count, rows, unseen, name = max(found, key=lambda item: item[:4])
    figures = {"groups": float(-negative_count), "rows_each": rows / max(-negative_count, 1)}
    evidence = f"{name!r}: {figures['groups']:,.0f} groups of {figures['rows_each']:.1f} rows on average"
    if unseen is not None:
        figures["new_in_test"] = unseen
        evidence += f"; {unseen:.0%} of test rows are from new ones"
    challenge = Challenge("groups", evidence, 0.8 if new or is_stated else 0.4, None, (name,), figures)
    return challenge, name if new or is_stated else None, unseen is not None and unseen < 0.8


def find_shift(columns: Sequence[Measured]) -> Iterator[Challenge]:
    gaps = {}
    for column in columns:
        if column.test is None or column.column.kind == "text":
            continue
        if column.labels is None:
            gap = distribution_gap(column.train, column.test)
        else:
            codes = [np.nan_to_num(part + 1).astype(int) for part in (column.train, column.test)]
            train, test = (np.bincount(part, minlength=len(column.labels) + 1) / len(part) for part in codes)
            novelty = test[train == 0].sum() - np.count_nonzero(column.counts == 1) / len(column.train)
            gap = max(np.abs(train - test).max(), novelty)
        # One table in about a hundred passes this bound by chance, however many columns it has.
        noise = np.sqrt(np.log(200 * len(columns)) / 2 * (1 / len(column.train) + 1 / len(column.test)))
        if gap > max(0.1, noise):
            gaps[column.name] = gap
    if gaps:
        evidence = "the training and test distributions are up to {:.0%} apart"
        yield challenge_from("train-test-shift", gaps, evidence, 0.1, 0.7)


def relation_challenges(columns: Sequence[Measured], target: Target, y: np.ndarray) -> Iterator[Challenge]:
    """Leaks and informative blanks. Ranks keep a few extreme targets from deciding either."""
    rows = np.flatnonzero(np.isfinite(y))
    if len(rows) < 20:
        return
    y, classes = (y[rows], len(np.unique(y[rows]))) if target.classes else (ranks(y[rows]), 0)
    leaks, blanks = {}, {}
    for column in columns:
        values = column.train[rows]
        # A smooth series follows its own time closely, and that is no leak.
        if classes or column.column.kind != "date":
            leaks[column.name] = neighbour_agreement(values[:10_000], y[:10_000], classes)
        if column.column.missing:
            effect, z = flag_effect(np.isnan(values), y, classes)
            if effect >= 0.05 and z >= 3.5:
                blanks[column.name] = effect
    if leaks := {name: score for name, score in leaks.items() if score >= LEAK_AGREEMENT}:
        evidence = "one column alone predicts the target up to {:.1%} of the way from chance to perfect"
        yield challenge_from("suspected-leak", leaks, evidence, 0.9, 1, target.name)
    if blanks:
        evidence = "being blank correlates with the target, up to {:.2f}"
        yield challenge_from("informative-missingness", blanks, evidence, 0.05, 0.4, target.name)
