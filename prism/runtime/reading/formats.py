"""The formats that store typed cells: xlsx, Parquet and JSON."""

from __future__ import annotations

import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading.cells import Verbatim, check_size, from_frame
from prism.runtime.reading.delimited import HEAD_ROWS, guess_decimal
from prism.runtime.reading.margins import find_header, trim_margins
from prism.runtime.reading.model import FileFormat, Table
from prism.runtime.reading.packing import open_unpacked
from profilers.errors import InputError
from profilers.parsing import split_number


def records_frame(records: Iterable[Any], columns: list[Any] | None = None) -> pd.DataFrame:
    """Built in parts, to keep few Python objects alive. Integers stay exact beside missing cells."""
    parts, records = [], iter(records)
    while batch := list(islice(records, 50_000)):
        part = pd.DataFrame(batch, columns=columns, dtype=object)
        floats = [name for name in part if pd.api.types.infer_dtype(part[name]) == "floating"]
        parts.append(part.astype(dict.fromkeys(floats, "float64")))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def pick_one(path: Path, found: list[str], asked: str | None, what: str) -> str:
    if asked in found or (asked is None and len(found) == 1):
        return found[0] if asked is None else str(asked)
    problem = f"has no {what} {asked!r}" if asked is not None else f"has {len(found)} {what}s with data"
    choice = f" Give --{what} with one of: {', '.join(map(repr, found))}." if found else ""
    raise InputError(f"{path.name} {problem}.{choice}")


def with_comma(value: Any) -> Any:
    """A number that was typed as text with a decimal comma must join the cells that are numbers."""
    if isinstance(value, str) and re.fullmatch(r"-?[\d.]+,\d+|-?\d+(\.\d{3})+", value):
        return split_number(value, ",")[0]
    return value


def excel_value(cell: Any) -> Any:
    """A cell as the sheet shows it: an error is blank, a day has no time, and a code keeps its zeros."""
    value = cell.value
    if cell.data_type == "e":
        return None
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value


def sheet_frame(sheet: Any, header_row: int, commas: bool = False, limit: int | None = None) -> pd.DataFrame:
    """The rows below the header. With `commas`, numbers that were typed as text have a decimal comma."""
    sheet.reset_dimensions()
    rows = (map(excel_value, row) for row in islice(sheet.iter_rows(min_row=header_row + 1), limit))
    if commas:
        rows = (map(with_comma, row) for row in rows)
    frame = records_frame(map(list, rows))
    names = [f"column_{i + 1}" for i in frame]
    if header_row:
        names = [
            "" if cell.value is None else cell.value for cell in next(sheet.iter_rows(min_row=header_row), ())
        ]
    frame = frame.reindex(columns=range(max(len(names), frame.shape[1])))
    return frame.set_axis([*map(str, names), *[""] * (frame.shape[1] - len(names))], axis=1)


def read_excel(path: Path, verbatim: Verbatim, options: Mapping[str, Any], limit: int | None) -> Table:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        check_size(path.name, sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        heads = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many programs state them wrongly
            rows = islice(sheet.iter_rows(values_only=True), HEAD_ROWS)
            heads[sheet.title] = [["" if cell is None else str(cell) for cell in row] for row in rows]
        # A cover or notes sheet is no rival to a table; two tables are for the user to choose between.
        wide = {title: sum(sum(map(bool, row)) > 1 for row in rows) for title, rows in heads.items()}
        shown = [title for title in heads if book[title].sheet_state == "visible"]
        tables = [t for t in shown if wide[t] > 1] or [t for t in shown if any(map(any, heads[t]))]
        asked = options.get("sheet")
        title = pick_one(path, tables if asked is None else list(heads), asked, "sheet")
        header = find_header(path.name, heads[title], options)
        texts = [[cell for cell in row if "," in cell] for row in heads[title][header + 1 :]]
        commas = (options.get("decimal") or guess_decimal(texts, "\t")[0]) == ","
        frame = sheet_frame(book[title], header + 1, commas, limit)
    notes = [f"Read the sheet {title!r}."] if len(heads) > 1 else []
    notes += [f"Took row {header + 1} as the header."] if header > 0 else []
    form = FileFormat("xlsx", header_row=header + 1, sheet=title if len(heads) > 1 else None)
    return trim_margins(Table(from_frame(frame, verbatim), form, tuple(notes))).having(commas=commas)


def read_parquet(path: Path, limit: int | None) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        # Repeated values pack into almost nothing, so count the cells as well as the bytes.
        cells = file.metadata.num_rows * file.metadata.num_columns
        check_size(path.name, max(sum(g.total_byte_size for g in groups), 8 * cells), len(file.schema_arrow))
        table = file.read() if limit is None else next(file.iter_batches(limit), None) or file.read()
    return table.to_pandas(integer_object_nulls=True, split_blocks=True, self_destruct=True)


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys of nested objects are joined with a point."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def read_json(path: Path, encoding: str) -> pd.DataFrame:
    """JSON Lines, or one array of objects."""

    def record(number: int, line: Any) -> dict[str, Any]:
        try:
            value = json.loads(line) if isinstance(line, str) else line
        except json.JSONDecodeError as error:
            raise InputError(f"{path.name}: line {number} is not one JSON object ({error.msg}).") from None
        if not isinstance(value, dict):
            raise InputError(f"{path.name}: record {number} is not a JSON object.")
        return flatten(value)

    with open_unpacked(path) as raw, io.TextIOWrapper(raw, encoding) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        first = next(lines)
        if first[1].lstrip().startswith("["):
            return records_frame(record(*item) for item in enumerate(json.loads(first[1] + file.read()), 1))
        start = [first, *islice(lines, 1)]
        if len(start) == 1 and record(*first) and holds_a_table(json.loads(first[1])):
            raise InputError(
                f"{path.name} is one JSON object. Save its rows as JSON Lines, or as an array of objects."
            )
        return records_frame(record(*item) for item in chain(start, lines))


def holds_a_table(document: dict[str, Any]) -> bool:
    """Whether an object is a whole table, by columns or with its rows under a key, rather than one row."""
    parts = document.values()
    rows = any(isinstance(part, list) and len(part) > 1 and isinstance(part[0], dict) for part in parts)
    return rows or all(isinstance(part, list | dict) for part in parts)
