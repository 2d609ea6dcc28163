"""SQLite files: one table, or several joined into one."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading.cells import AllBut, Verbatim, from_frame
from prism.runtime.reading.formats import pick_one, records_frame
from prism.runtime.reading.model import FileFormat, Table
from profilers.errors import InputError

SQLITE_START = b"SQLite format 3\0"


def open_database(path: Any) -> closing[sqlite3.Connection]:
    # Without a journal beside it the file is complete, and `immutable` keeps SQLite from creating one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{Path(path).resolve(strict=True).as_uri()}?{mode}", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return closing(database)


def stored_names(database: sqlite3.Connection, kind: str = "table") -> list[str]:
    found = database.execute("SELECT name FROM sqlite_master WHERE type = ?", [kind])
    return [name for (name,) in found if not name.startswith("sqlite_")]


def stored_table(database: sqlite3.Connection, name: str) -> pd.DataFrame:
    rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
    return records_frame(rows, [column[0] for column in rows.description])


def table_names(source: Any) -> list[str]:
    """The tables of an SQLite file; none for anything else."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return []
    try:
        with open_database(source) as database:
            return stored_names(database)
    except sqlite3.Error:
        return []


def read_sqlite(path: Path, verbatim: Verbatim, options: Mapping[str, Any], id_column: str | None) -> Table:
    """The tables of a declared `join`, the one asked for, the only one, or all of them joined on the id."""
    with open_database(path) as database:
        names = stored_names(database)
        known, chosen = [*names, *stored_names(database, "view")], []
        if join := len(names) > 1 and options.get("join"):
            chosen = [pick_one(path, known, name, "table") for name in join["tables"] or names]
        elif options.get("table") is not None or not names:
            chosen = [pick_one(path, known, options.get("table"), "table")]
        tables = {name: stored_table(database, name) for name in chosen or names}
    form = FileFormat("sqlite", tables=tuple(chosen))
    if join:
        if empty := [name for name, table in tables.items() if table.empty]:
            raise InputError(f"{path.name}: the table {empty[0]!r} has no rows of data.")
        if isinstance(verbatim, AllBut):
            verbatim = verbatim._replace(others=set(verbatim.others) - set(join["on"]))
        elif verbatim is not True:
            verbatim = [*(verbatim or ()), *join["on"]]
        tables = {name: from_frame(table, verbatim) for name, table in tables.items()}
        return Table(merged(tables, join["on"], join["how"]), form).having(declared_join=True)
    tables = {name: table for name, table in tables.items() if len(table)} or tables
    if len(tables) == 1:
        return Table(from_frame(tables.popitem()[1], verbatim), form)
    key = shared_id(path, tables, id_column)
    return Table(from_frame(side_by_side(tables, key), verbatim), form._replace(joined_on=key))


def merged(tables: dict[str, pd.DataFrame], on: list[str], how: str) -> pd.DataFrame:
    """Each table is joined to those before it, on the keys that both have."""
    (_, table), *others = tables.items()
    for name, other in others:
        if not (keys := [key for key in on if key in table and key in other]):
            raise InputError(f"The table {name!r} shares none of {on} with the tables before it.")
        table = table.merge(other, on=keys, how=how, suffixes=("", f".{name}"))
    return table


def shared_id(path: Path, tables: dict[str, pd.DataFrame], id_column: str | None) -> str:
    shared = [c for c in next(iter(tables.values())) if all(c in table for table in tables.values())]
    keys = [c for c in shared if any(table[c].is_unique for table in tables.values())]
    key = id_column if id_column in shared else keys[0] if len(shared) == len(keys) == 1 else None
    advice = f"give --table with one of: {', '.join(map(repr, tables))}"
    if key is None:
        raise InputError(
            f"{path.name} has {len(tables)} tables and no evident id that all of them hold. "
            f"Name it with --id, or {advice}."
        )
    if repeats := [name for name, table in tables.items() if not table[key].is_unique]:
        raise InputError(
            f"{path.name}: the table {repeats[0]!r} has several rows for one {key!r}, so it cannot be "
            f"joined. Aggregate it to one row for each, or {advice}."
        )
    return key


def side_by_side(tables: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """Tables with one row for each key, joined in the row order of the longest."""
    joined = pd.DataFrame()
    for name, table in sorted(tables.items(), key=lambda item: -len(item[1])):
        if key not in table or not table[key].is_unique:
            raise InputError(f"The table {name!r} must have one row for each {key!r}.")
        table = table.set_index(key)
        table.columns = [f"{name}.{column}" if column in joined else column for column in table]
        joined = pd.concat([joined, table], axis=1) if len(joined) else table
    return joined.rename_axis(key).reset_index()
