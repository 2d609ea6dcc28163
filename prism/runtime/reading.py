"""Read a table from a file, whatever its format, and write one.

Columns come back as numbers, timestamps or text. `frame.attrs` holds `notes` on what was done, the
file's `decimal` mark, a `doubt` if that mark had to be guessed, and `decimal_with`: as an option, it lets a
file with the same separator, whose few rows leave the mark open, take this file's.
"""

from __future__ import annotations

import csv
import lzma
import os
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading_bytes import HEAD_BYTES, check_unpacked_size, encodings_to_try, open_unpacked
from prism.runtime.reading_cells import Verbatim, check_size, from_frame
from prism.runtime.reading_formats import read_excel, read_json, read_parquet, read_sqlite
from prism.runtime.reading_text import HEAD_ROWS, read_delimited
from profilers.errors import InputError

__all__ = ["from_frame", "read_header", "read_table", "write_table"]


def read_table(
    path: str | Path,
    *,
    verbatim: Verbatim = (),
    options: Mapping[str, Any] | None = None,
    id_column: str | None = None,
    limit: int | None = None,
) -> pd.DataFrame:
    """Columns named in `verbatim` (all, if it is True) stay text, spelled as in the file.

    `options` may state the `separator`, `decimal`, `encoding`, `header_row`, `sheet` or `table`. SQLite
    tables are joined on `id_column`. With a `limit`, formats that can do so stop early.
    """
    path, options = Path(path), options or {}
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if options.get("decimal") not in (None, ".", ","):
        raise InputError(f"--decimal takes . or , and not {options['decimal']!r}.")
    check_size(path.name, path.stat().st_size)
    try:
        frame = read_any_format(path, verbatim, options, id_column, limit)
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied.") from None
    except (
        *(OSError, EOFError, ValueError, SyntaxError, csv.Error, sqlite3.Error),
        *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    ) as error:
        raise InputError(f"{path.name} is damaged or cut short: {error}") from error
    if frame.empty and limit is None:
        raise InputError(f"{path.name} has no rows of data.")
    return frame


def read_any_format(
    path: Path, verbatim: Verbatim, options: Mapping[str, Any], id_column: str | None, limit: int | None
) -> pd.DataFrame:
    """The content decides the format, since extensions are often wrong."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PAR1") and not start[4:].decode("latin-1").strip().isprintable():
        return from_frame(read_parquet(path, limit), verbatim)
    if start == b"SQLite format 3\0":
        return from_frame(read_sqlite(path, options, id_column), verbatim)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path.name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return read_excel(path, verbatim, options, limit)
    if limit is None:
        check_unpacked_size(path)
    with open_unpacked(path) as file:
        head = file.read(HEAD_BYTES)
    encodings = encodings_to_try(path.name, head, options.get("encoding"))
    while True:  # until one fits, or they run out and say so
        encoding, note = next(encodings)
        with suppress(UnicodeError):
            if re.match(r'\s*(\[\s*)?\{\s*"', head[:4096].decode(encoding[0], errors="ignore")):
                frame = from_frame(read_json(path, encoding), verbatim)
            else:
                frame = read_delimited(path, encoding, verbatim, options, limit)
            frame.attrs["notes"] = [*frame.attrs.get("notes", ()), *filter(None, [note])]
            return frame


def read_header(
    path: str | Path, options: Mapping[str, Any] | None = None, id_column: str | None = None
) -> list[str]:
    """The column names that `read_table` gives."""
    return list(read_table(path, options=options, id_column=id_column, limit=HEAD_ROWS))


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write atomically, as the extension says: Parquet, xlsx, JSON Lines, TSV, otherwise UTF-8 CSV."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix == ".parquet":
            frame.to_parquet(partial, index=False)
        elif suffix == ".xlsx":
            with pd.ExcelWriter(partial, engine="openpyxl") as writer:
                frame.to_excel(writer, index=False)
                for row in writer.book.active.iter_rows():
                    for cell in row:
                        if cell.data_type == "f":  # a label that starts with "=" is text, not a formula
                            cell.data_type = "s"
        elif suffix in (".jsonl", ".ndjson"):
            frame.to_json(partial, orient="records", lines=True, date_format="iso", double_precision=15)
        else:
            frame.to_csv(partial, index=False, sep="\t" if suffix == ".tsv" else ",", lineterminator="\n")
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
