"""What surrounds a table in a spreadsheet: titles above the header, units below it, totals at the end."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from prism.runtime.reading.model import Table
from profilers.errors import InputError
from profilers.parsing import MISSING_WORDS


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?", cell.strip()))


def find_header(name: str, rows: Sequence[Sequence[str]], options: Mapping[str, Any]) -> int:
    """The header's position among a table's first rows, below any titles; -1 if there is none."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty.")
    if options.get("header_row") is not None:
        if not 0 <= options["header_row"] <= len(rows):
            raise InputError(f"{name} has no row {options['header_row']}; check --header-row.")
        return int(options["header_row"]) - 1
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) * 3 // 4]
    # An exported index leaves the first name blank, which matters when there is just one more.
    indexed = [len(row) == 2 and not row[0] and bool(row[1]) for row in rows]
    header = next(i for i, count in enumerate(filled) if 2 * (count + indexed[i]) > usual)
    for i in range(header + 1, min(header + 20, len(rows) - 1)):
        numbers_start = any(map(looks_numeric, rows[i + 1])) or not filled[i - 1]
        names_only = not any(map(looks_numeric, rows[i]))
        fuller = filled[i] > max(filled[header:i]) + indexed[header]
        if names_only and numbers_start and (fuller or (not filled[i - 1] and rows[header][0].endswith(":"))):
            header = i
    first, below = rows[header], rows[header + 1 :]
    repeats = [any(cell in row[i : i + 1] for row in below) for i, cell in enumerate(first)]
    numbers = [looks_numeric(cell) for cell in first]
    if all(map(max, repeats, numbers)) and any(numbers) and re.search(r"\d[.,]\d", " ".join(first)):
        raise InputError(
            f"{name} seems to have no header: row {header + 1} looks like data. Give --header-row 0 to name "
            f"the columns column_1, column_2, ..., or --header-row {header + 1} if these are their names."
        )
    return header


def is_units_row(head: pd.DataFrame) -> bool:
    """Whether the first row has words where all later ones have numbers, and nothing that looks like data."""
    first = head.iloc[0].dropna().astype(str)
    if first.str.fullmatch(r"[\d\W]*\d[\d\W]*").any():
        return False
    if first.isin(["-", "–"]).all():
        return True
    words = first.index[~first.isin([*MISSING_WORDS, "?", "-"])]
    below = [head[name].iloc[1:].dropna().astype(str) for name in words]
    numeric = sum(len(cells) > 2 and cells.map(looks_numeric).all() for cells in below)
    return numeric >= min(2, len(first)) and numeric > 0


def trim_margins(table: Table) -> Table:
    """Drop empty rows and columns, repeated headers, units and totals, and record what was dropped."""
    frame, form, notes = table.frame, table.format, list(table.notes)
    blank = frame.isna()
    unused = [name for name in frame if name.startswith("Unnamed: ") and blank[name].all()]
    frame, filled = frame.drop(columns=unused), (~blank).sum(axis=1)
    keep = filled > 0
    if frame.shape[1] > 1:
        suspects = frame[frame.iloc[:, -1].astype(object) == frame.columns[-1]]
        keep[suspects.index[suspects.iloc[:, 0].astype(object) == frame.columns[0]]] = False
    rows = keep.index[keep]
    # Database consoles and Markdown draw a line under the header.
    ruled = len(rows) > 1 and frame.loc[rows[0]].dropna().astype(str).str.fullmatch("[-+=:]{3,}").all()
    if ruled:
        keep[rows[0]] = False
    elif len(rows) > 5 and is_units_row(frame.loc[rows[:20]]):
        keep[rows[0]] = False
        form = form._replace(units=tuple(str(cell).strip() for cell in frame.loc[rows[0]].dropna()))
        notes.append("Left out a row of units below the header.")
    for row in reversed(rows[1:][-5:] if frame.shape[1] > 1 else rows[:0]):
        cells = frame.loc[row].dropna()
        first = str(cells.iloc[0]).strip()
        total = re.fullmatch(r"(?i)(grand )?(totals?|sum|summe|gesamt):?", first)
        remark = len(cells) == 1 and (not keep.loc[rows[0] : row].tail(5).all() or first[:1] in "#*(")
        remark = first in ("```", "\x1a") or (remark and " " in first and filled[keep].median() > 1)
        if not (remark or (total and (frame[cells.index[0]] == cells.iloc[0]).sum() == 1)):
            break
        keep[row] = False
        form = form._replace(footers=(first, *form.footers))
        notes.append(f"Left out a {'totals row' if total else 'remark'} below the table.")
    gaps = (filled == 0) & keep.cummax() & keep[::-1].cummax()[::-1]
    if frame.shape[1] == 1:
        keep |= gaps  # here an empty row is how a blank value is saved
    elif gaps.any():
        notes.append(f"Left out empty rows: {gaps.sum():,}.")
    table = Table(
        frame if keep.all() else frame[keep].reset_index(drop=True), form, tuple(notes), table.doubt
    )
    repeated = len(rows) < (filled > 0).sum()
    return table.having(rule=ruled, repeated_headers=repeated, one_column=frame.shape[1] == 1)
