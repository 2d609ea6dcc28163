"""What all file formats share: the limits, finding the header, and one form for columns."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from profilers.errors import InputError
from profilers.parsing import MISSING_WORDS

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 25_000

Verbatim = Collection[str] | bool


def check_size(name: str, size: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 2**30:g} GiB of data, the limit. Use a sample of its rows."
        )
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def column_names(header: Iterable[Any], verbatim: Verbatim = ()) -> list[str]:
    """Trimmed, unique names. A name that the caller asks for with its spaces keeps them."""
    asked = {} if isinstance(verbatim, bool) else {name.strip(): name for name in verbatim}
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = str(cell).strip() or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return [asked.get(name, name) for name in names]


def is_verbatim(name: str, verbatim: Verbatim) -> bool:
    return verbatim if isinstance(verbatim, bool) else name in verbatim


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


def cell_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    cell = cell.tolist() if getattr(cell, "ndim", 0) else cell
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(cell)


def tidy_column(values: pd.Series, verbatim: bool) -> pd.Series:
    """Numbers, timestamps or text, whatever the source. Blank text is missing."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype | pd.ArrowDtype):
        values = values.astype(object)
    content = pd.api.types.infer_dtype(values, skipna=True)
    if not verbatim and content in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        if values.dtype in ("int64", "float64"):
            return values
        numbers = values.astype("Float64" if content == "integer" else object).fillna(float("nan"))
        numbers = pd.Series(numbers.to_numpy("float64", na_value=float("nan")), index=values.index)
        if content != "integer" or values.hasnans:
            return numbers
        if numbers.abs().max() < 2**63:
            return values.astype("int64")
    if pd.api.types.is_datetime64_any_dtype(values):
        if not verbatim:
            return values
    elif content != "string":
        values = values.astype(object).map(cell_text, na_action="ignore")
    text = values.astype(str).where(values.notna())
    trimmed = text.str.strip() if text.notna().any() else text
    return (text if verbatim else trimmed).where(trimmed != "")


def from_frame(frame: pd.DataFrame, verbatim: Verbatim = ()) -> pd.DataFrame:
    """A DataFrame in the form that `read_table` gives. A named index becomes a column."""
    check_size("The table", columns=frame.shape[1])
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    names = column_names(frame.columns, verbatim)
    columns = {n: tidy_column(frame.iloc[:, i], is_verbatim(n, verbatim)) for i, n in enumerate(names)}
    return pd.DataFrame(columns, index=frame.index, copy=False)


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


def trim_margins(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop what surrounds a table in a spreadsheet: empty rows and columns, repeated headers, totals."""
    blank = frame.isna()
    unused = [name for name in frame if name.startswith("Unnamed: ") and blank[name].all()]
    frame, filled = frame.drop(columns=unused), (~blank).sum(axis=1)
    keep = filled > 0
    if frame.shape[1] > 1:
        suspects = frame[frame.iloc[:, -1].astype(object) == frame.columns[-1]]
        keep[suspects.index[suspects.iloc[:, 0].astype(object) == frame.columns[0]]] = False
    rows = keep.index[keep]
    # Database consoles and Markdown draw a line under the header.
    if len(rows) > 1 and frame.loc[rows[0]].dropna().astype(str).str.fullmatch("[-+=:]{3,}").all():
        keep[rows[0]] = False
    elif len(rows) > 5 and is_units_row(frame.loc[rows[:20]]):
        keep[rows[0]] = False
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
        notes.append(f"Left out a {'totals row' if total else 'remark'} below the table.")
    gaps = (filled == 0) & keep.cummax() & keep[::-1].cummax()[::-1]
    if frame.shape[1] == 1:
        keep |= gaps  # here an empty row is how a blank value is saved
    elif gaps.any():
        notes.append(f"Left out empty rows: {gaps.sum():,}.")
    return frame if keep.all() else frame[keep].reset_index(drop=True)
