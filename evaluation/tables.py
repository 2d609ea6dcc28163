"""Plain reading of a task's CSV, Parquet or SQLite file, for the peers and the IF reference.

It shares no code with the agent's reader, so that a fault there cannot hide in both. It imports nothing
from this project, because AutoGluon's environment loads it too.
"""

from __future__ import annotations

import csv
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

ID = "row_id"
SUFFIXES = (".csv", ".parquet", ".sqlite", ".db")


def read_columns(path: Path) -> list[str]:
    """Without pandas, whose import would count in a solver's seconds."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return next(csv.reader(file), [])
    if path.suffix == ".parquet":
        from pyarrow.parquet import read_schema

        return [name for name in read_schema(path).names if not name.startswith("__index_level_")]
    with _connect(path) as database:
        cursors = [database.execute(f"{query} LIMIT 0") for query in _queries(database)]
        return list(dict.fromkeys(column[0] for cursor in cursors for column in cursor.description))


def read(path: Path, **csv_options: Any) -> pd.DataFrame:
    """The tables of a database are joined on row_id."""
    import pandas as pd

    if path.name.endswith((".csv", ".csv.gz")):
        return pd.read_csv(path, low_memory=False, **csv_options)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    with _connect(path) as database:
        frame, *others = (pd.read_sql_query(query, database) for query in _queries(database))
    for other in others:
        frame = frame.merge(other, on=ID)
    return frame


def keys(test: Path, id_column: str | None) -> pd.DataFrame:
    """The columns that identify the rows to predict, spelled as they are in the file."""
    frame = read(test, dtype=str, keep_default_na=False)
    return frame[[id_column]].copy() if id_column else frame


def table_names(path: Path) -> list[str]:
    """The tables of a database; other formats have none."""
    if path.suffix in (".csv", ".parquet"):
        return []
    with _connect(path) as database:
        return _names(database)


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True))


def _names(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    return [name for (name,) in database.execute(query)]


def _queries(database: sqlite3.Connection) -> list[str]:
    return ['SELECT * FROM "{}"'.format(name.replace('"', '""')) for name in _names(database)]
