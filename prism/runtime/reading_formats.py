"""The formats that store typed cells: xlsx, Parquet, JSON Lines and SQLite."""

from __future__ import annotations

import datetime
import io
import json
import re
import sqlite3
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading_bytes import Encoding, open_unpacked
from prism.runtime.reading_cells import Verbatim, check_size, find_header, from_frame, trim_margins
from prism.runtime.reading_text import HEAD_ROWS, guess_decimal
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


def excel_value(cell: Any, decimal: str) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return None
    if decimal == "," and isinstance(value, str) and re.fullmatch(r"-?[\d.]+,\d+|-?\d+(\.\d{3})+", value):
        return split_number(value, decimal)[0]  # typed as text, so it must join the cells that are numbers
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value


def read_excel(path: Path, verbatim: Verbatim, options: Mapping[str, Any], limit: int | None) -> pd.DataFrame:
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
        body = islice(book[title].iter_rows(min_row=header + 2), limit)
        texts = [[cell for cell in row if "," in cell] for row in heads[title][header + 1 :]]
        decimal = options.get("decimal") or guess_decimal(texts, "\t")[0]
        frame = records_frame([excel_value(cell, decimal) for cell in row] for row in body)
    names = heads[title][header] if header >= 0 else [f"column_{i + 1}" for i in frame]
    frame = frame.reindex(columns=range(max(len(names), frame.shape[1])))
    frame.columns = [*names, *[""] * (frame.shape[1] - len(names))]
    notes = [f"Read the sheet {title!r}."] if len(heads) > 1 else []
    notes += [f"Took row {header + 1} as the header."] if header > 0 else []
    frame = trim_margins(from_frame(frame, verbatim), notes)
    frame.attrs = {"notes": notes}
    return frame


def read_parquet(path: Path, limit: int | None) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        # Repeated values pack into almost nothing, so count the cells as well as the bytes.
        cells = file.metadata.num_rows * file.metadata.num_columns
        check_size(path.name, max(sum(g.total_byte_size for g in groups), 8 * cells), len(file.schema_arrow))
        table = file.read() if limit is None else next(file.iter_batches(limit), None) or file.read()
    return table.to_pandas(integer_object_nulls=True, split_blocks=True, self_destruct=True)


def read_json(path: Path, encoding: Encoding) -> pd.DataFrame:
    """JSON Lines, or one array of objects. Keys of nested objects are joined with a point."""

    def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for key, value in record.items():
            flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        return flat

    def record(number: int, line: Any) -> dict[str, Any]:
        try:
            value = json.loads(line) if isinstance(line, str) else line
        except json.JSONDecodeError as error:
            raise InputError(f"{path.name}: line {number} is not one JSON object ({error.msg}).") from None
        if not isinstance(value, dict):
            raise InputError(f"{path.name}: record {number} is not a JSON object.")
        return flatten(value)

    with open_unpacked(path) as raw, io.TextIOWrapper(raw, *encoding) as file:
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


def read_sqlite(path: Path, options: Mapping[str, Any], id_column: str | None) -> pd.DataFrame:
    """The one table, the one asked for, or all of them joined on the id."""
    # Without a journal beside it the file is complete, and `immutable` keeps SQLite from creating one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        found = database.execute("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
        kinds = {name: kind for name, kind in found if not name.startswith("sqlite_")}
        names = [name for name, kind in kinds.items() if kind == "table"]
        if options.get("table") is not None or not names:
            names = [pick_one(path, list(kinds), options.get("table"), "table")]
        tables = {}
        for name in names:
            rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
            tables[name] = records_frame(rows, [column[0] for column in rows.description])
    tables = {name: table for name, table in tables.items() if len(table)} or tables
    return join_tables(path, tables, id_column) if len(tables) > 1 else next(iter(tables.values()))


def join_tables(path: Path, tables: dict[str, pd.DataFrame], id_column: str | None) -> pd.DataFrame:
    shared = [c for c in next(iter(tables.values())) if all(c in table for table in tables.values())]
    keys = [c for c in shared if any(table[c].is_unique for table in tables.values())]
    key = id_column if id_column in shared else keys[0] if len(shared) == len(keys) == 1 else None
    advice = f"give --table with one of: {', '.join(map(repr, tables))}"
    if key is None:
        raise InputError(
            f"{path.name} has {len(tables)} tables and no evident id that all of them hold. "
            f"Name it with --id, or {advice}."
        )
    joined = pd.DataFrame()
    for name, table in sorted(tables.items(), key=lambda item: -len(item[1])):
        if not table[key].is_unique:
            raise InputError(
                f"{path.name}: the table {name!r} has several rows for one {key!r}, so it cannot be joined. "
                f"Aggregate it to one row for each, or {advice}."
            )
        table = table.set_index(key)
        table.columns = [f"{name}.{column}" if column in joined else column for column in table]
        joined = pd.concat([joined, table], axis=1) if len(joined) else table
    return joined.rename_axis(key).reset_index()
