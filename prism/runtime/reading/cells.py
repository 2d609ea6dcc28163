"""What all file formats share: the limits, and one form for columns."""

from __future__ import annotations

import datetime
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from profilers.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 25_000
WIDE = 1000
TIDY = (np.dtype("int64"), np.dtype("float64"))


class AllBut(NamedTuple):
    """As `verbatim`: every column but the `others`. `asked` are names as the user spelled them."""

    others: Collection[str]
    asked: Collection[str] = ()


Verbatim = Collection[str] | bool | AllBut


def check_size(name: str, size: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 2**30:g} GiB of data, the limit. Use a sample of its rows."
        )
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def column_names(header: Iterable[Any], spelled: Iterable[str] = ()) -> list[str]:
    """Trimmed, unique names. A name that is in `spelled` with its spaces keeps them."""
    asked = {name.strip(): name for name in spelled}
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = str(cell).strip() or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return [asked.get(name, name) for name in names]


def asked_names(verbatim: Verbatim) -> Collection[str]:
    return () if isinstance(verbatim, bool) else verbatim.asked if isinstance(verbatim, AllBut) else verbatim


def is_verbatim(name: str, verbatim: Verbatim) -> bool:
    if isinstance(verbatim, AllBut):
        return name not in verbatim.others
    return verbatim if isinstance(verbatim, bool) else name in verbatim


def cell_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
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
        if values.dtype in TIDY:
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
    text = values.astype(str)
    if (missing := pd.isna(values.array)).any():
        text = text.mask(missing)
    trimmed = text if missing.all() else text.str.strip()
    cells, blank = text if verbatim else trimmed, trimmed.array == ""
    return cells.mask(blank) if blank.any() else cells


def from_frame(frame: pd.DataFrame, verbatim: Verbatim = ()) -> pd.DataFrame:
    """A DataFrame in the form that `read_table` gives. A named index becomes a column."""
    check_size("The table", columns=frame.shape[1])
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    names = column_names(frame.columns, asked_names(verbatim))
    frame = pd.DataFrame(frame).set_axis(names, axis=1)  # Without the attributes or the subclass that it had.
    untidy = [n for n, dtype in frame.dtypes.items() if dtype not in TIDY or is_verbatim(n, verbatim)]
    frame = replaced(frame, {name: tidy_column(frame[name], is_verbatim(name, verbatim)) for name in untidy})
    # A copy joins the columns into one array, without which each step on a wide table takes a second.
    return frame.copy() if frame.shape[1] > max(WIDE, len(frame)) else frame


def replaced(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        frame[name] = values
    return frame


def without_words(values: pd.Series, words: Sequence[Any]) -> pd.Series:
    """The column with these words as missing values. A word that is a number matches any spelling of it."""
    found = values.astype(str).isin([str(word) for word in words])
    if values.dtype.kind != "O" or not all(isinstance(word, str) for word in words):
        numbers = pd.to_numeric(pd.Series(words, dtype=object), errors="coerce").dropna()
        found |= pd.to_numeric(values, errors="coerce").isin(numbers)
    return values.mask(found)
