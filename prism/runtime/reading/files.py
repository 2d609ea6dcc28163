"""Find out a file's format, and read it."""

from __future__ import annotations

import codecs
import csv
import lzma
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading.cells import Verbatim, check_size, from_frame
from prism.runtime.reading.delimited import HEAD_ROWS, read_delimited
from prism.runtime.reading.encoding import text_encoding
from prism.runtime.reading.formats import read_excel, read_json, read_parquet
from prism.runtime.reading.model import FileFormat, Table
from prism.runtime.reading.packing import SUFFIXES, compression_of, unpacked_parts
from prism.runtime.reading.sqlite import SQLITE_START, read_sqlite
from profilers.errors import InputError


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

    Columns come back as numbers, timestamps or text. `frame.attrs` holds `notes` on what was done, the
    file's `decimal` mark, a `doubt` if that mark had to be guessed, and `decimal_with`: as an option, it lets
    a file with the same separator, whose few rows leave the mark open, take this file's.
    """
    frame, form, notes, doubt, warnings = read_file(path, verbatim, options, id_column, limit)
    frame.attrs = {"notes": [*notes, *warnings], **({"doubt": doubt} if doubt else {})}
    if form.kind == "csv":
        frame.attrs |= {"decimal": form.decimal, "decimal_with": {form.separator: form.decimal}}
    return frame


def read_header(
    path: str | Path, options: Mapping[str, Any] | None = None, id_column: str | None = None
) -> list[str]:
    """The column names that `read_table` gives."""
    return list(read_table(path, options=options, id_column=id_column, limit=HEAD_ROWS))


def read_file(
    path: str | Path,
    verbatim: Verbatim = (),
    options: Mapping[str, Any] | None = None,
    id_column: str | None = None,
    limit: int | None = None,
) -> Table:
    """What `read_table` reads, with the findings beside the frame. `options` may also hold a `join`."""
    path, options = Path(path), options or {}
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if options.get("decimal") not in (None, ".", ","):
        raise InputError(f"--decimal takes . or , and not {options['decimal']!r}.")
    check_size(path.name, path.stat().st_size)
    try:
        table = read_any_format(path, verbatim, options, id_column, limit)
    except InputError:
        raise
    except UnicodeError as error:
        tried = getattr(error, "encoding", "Unicode").replace("charmap", options.get("encoding") or "cp1252")
        raise InputError(
            f"{path.name} is not {tried} text. Name its --encoding, such as cp1251 or shift-jis."
        ) from None
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied.") from None
    except (
        *(OSError, EOFError, ValueError, SyntaxError, csv.Error, sqlite3.Error),
        *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    ) as error:
        raise InputError(f"{path.name} is damaged or cut short: {error}") from error
    if table.frame.empty and limit is None:
        raise InputError(f"{path.name} has no rows of data.")
    return table


def read_any_format(
    path: Path, verbatim: Verbatim, options: Mapping[str, Any], id_column: str | None, limit: int | None
) -> Table:
    """The content decides the format, since extensions are often wrong."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PAR1") and not start[4:].decode("latin-1").strip().isprintable():
        return Table(from_frame(read_parquet(path, limit), verbatim), FileFormat("parquet"))
    if start == SQLITE_START:
        return read_sqlite(path, verbatim, options, id_column)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path.name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return read_excel(path, verbatim, options, limit)
    return read_text_format(path, verbatim, options, limit)


def read_text_format(path: Path, verbatim: Verbatim, options: Mapping[str, Any], limit: int | None) -> Table:
    parts = unpacked_parts(path)
    head = next(parts, b"")
    # Whoever asks for the first rows does not wait for the whole file.
    rest = islice(parts, None if limit is None else 15)
    stated = options.get("encoding")
    encoding = text_encoding(chain([head], rest), stated)
    try:
        start = head[:8192].decode(encoding, errors="replace").lstrip("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {stated} is unknown. Try utf-8, cp1252 or shift-jis.") from None
    if re.match(r"(?i)\s*<(!doctype|html|table|\?xml)", start):
        raise InputError(f"{path.name} is HTML or XML. Open it in a spreadsheet and save it as xlsx or CSV.")
    if len(re.findall("[\0-\x08\x0e-\x19]", start)) > 2 + len(start) / 50:
        raise InputError(f"{path.name} is not a table: use CSV, xlsx, Parquet, JSON Lines or SQLite.")
    form = FileFormat(compression=compression_of(path), encoding=encoding)
    if found := re.match(r'\s*(\[\s*)?\{\s*"', start):
        form = form._replace(kind="json" if found[1] else "jsonl")
        table = Table(from_frame(read_json(path, encoding), verbatim), form)
    else:
        text = codecs.getincrementaldecoder(encoding)().decode(head).lstrip("\ufeff")
        table = read_delimited(path, text, form, verbatim, options, limit)
    if not stated and not encoding.startswith("utf"):
        # Any bytes can be read as cp1252, so only the user can tell whether that is right.
        warning = (
            f"Read {path.name} as {encoding}, since it is not UTF-8. If letters look wrong, give --encoding."
        )
        table = table._replace(warnings=(warning,))
    archive = False
    if form.compression == "zip":
        with zipfile.ZipFile(path) as file:
            archive = len(file.namelist()) > 1
    return table.having(misnamed=SUFFIXES.get(path.suffix.lower()) != form.compression, archive=archive)
