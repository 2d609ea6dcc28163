"""Delimited text as people save it: any common separator, decimal mark, encoding and compression."""

from __future__ import annotations

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading_cells import (
    MAX_BYTES,
    Verbatim,
    check_size,
    column_names,
    find_header,
    from_frame,
    is_verbatim,
    looks_numeric,
    trim_margins,
)
from profilers.errors import InputError
from profilers.parsing import MISSING_WORDS, decimal_mark

HEAD_BYTES = 2**21
HEAD_ROWS = 200


def open_unpacked(path: Path) -> Any:
    """The file's bytes as a stream, unpacked if it is gzip, bzip2, xz or a zip of one file."""
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m]
            if len(members) != 1:
                raise InputError(f"{path.name} holds {len(members)} files. Unpack it and name one table.")
            check_size(path.name, archive.getinfo(members[0]).file_size)
            return archive.open(members[0])
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(path)
    if start.startswith(b"BZh") and start.endswith(b"1AY&SY"):
        return bz2.open(path)
    return lzma.open(path) if start.startswith(b"\xfd7zXZ") else path.open("rb")


def check_unpacked_size(path: Path) -> None:
    """Count the bytes, since the size that a compressed file states wraps at 4 GiB and can be false."""
    with open_unpacked(path) as file:
        size = 0
        while not isinstance(file, io.BufferedReader) and size <= MAX_BYTES and (part := file.read(2**22)):
            size += len(part)
    check_size(path.name, size)


def guess_encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:400:2], head[1:400:2]
    if abs(even.count(0) - odd.count(0)) > len(even) / 2:
        return "utf-16-le" if odd.count(0) > even.count(0) else "utf-16-be"
    return "utf-8-sig"


def split_rows(text: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, HEAD_ROWS))


def guess_separator(text: str) -> str:
    """The separator that splits the most rows into equally many cells."""
    if stated := re.match(r'"?sep=(.)"?\s*[\r\n]', text):
        return stated[1]
    agreement = {}
    for separator in "\t;|, ":
        rows = [row for row in split_rows(text, separator) if row]
        if not rows or (separator == " " and (agreement or not any(map(looks_numeric, rows[-1])))):
            continue
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda w: (w > 1, widths[w]))
        # One column of decimal commas splits evenly too, but has no names above the halves.
        halves = separator == "," and len(rows[0]) == 1 and all(looks_numeric(",".join(r)) for r in rows[1:])
        if width > 1 and not halves and (len(rows[0]) > 1 or widths[width] > 1):
            agreement[separator] = widths[width] / len(rows)
    if agreement.get(" ", 1) < 1:
        del agreement[" "]
    return max(agreement, key=agreement.__getitem__, default="\x1f")


def guess_decimal(rows: list[list[str]], separator: str) -> tuple[str, str | None]:
    """The file's decimal mark, and a cell that shows the doubt if nothing in the file settles it."""
    marked = [c.strip(" -+") for row in rows for c in row if ("," in c or "." in c) and looks_numeric(c)]
    # Dates and version numbers also hold two points, so those need groups of three to count.
    marked = [c for c in marked if c.count(".") < 2 or re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d+)?", c)]
    votes = Counter(map(decimal_mark, marked))
    if votes[","] or votes["."]:
        return "," if votes[","] > votes["."] and not (separator == "," and votes["."]) else ".", None
    commas = [cell for cell in marked if "," in cell]
    if separator == ";" and marked:
        return "," if commas else ".", (commas or marked)[0]
    return ".", commas[0] if commas and separator != "," else None


def read_delimited(
    path: Path, encoding: str, verbatim: Verbatim, options: Mapping[str, Any], limit: int | None
) -> pd.DataFrame:
    with open_unpacked(path) as file:
        head = file.read(HEAD_BYTES)
    text = codecs.getincrementaldecoder(encoding)().decode(head).lstrip("\ufeff")
    if len(re.findall("[\0-\x08\x0e-\x19]", text[:4096])) > 2 + min(len(text), 4096) / 50:
        raise InputError(f"{path.name} is not a table: use CSV, xlsx, Parquet, JSON Lines or SQLite.")
    separator = options.get("separator") or guess_separator(text)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    rows = split_rows(text, separator)
    check_size(path.name, columns=max(map(len, rows), default=0))
    header = find_header(path.name, [[] if r and r[0].startswith("sep=") else r for r in rows], options)
    body = rows[header + 1 :]
    cells = rows[header] if header >= 0 else [f"column_{i + 1}" for i in range(max(map(len, rows)))]
    width = max(len(row) for row in [cells, *body])
    long = [number for number, row in enumerate(body, header + 2) if "".join(row[len(cells) :]).strip()]
    if long and len(long) == len(body) > 1 and width == len(cells) + 1 and is_row_names(body):
        cells = ["", *cells]
    elif long:
        raise InputError(
            f"{path.name}: row {long[0]} has more cells than the header's {len(cells)}. Put quotes around "
            f"cells that hold {separator!r}, or give --separator or --header-row."
        )
    names = column_names([*cells, *[""] * (width - len(cells))], verbatim)
    decimal, doubt = (options["decimal"], None) if options.get("decimal") else guess_decimal(body, separator)
    if doubt and separator in options.get("decimal_with", ()):
        decimal, doubt = options["decimal_with"][separator], None

    # Only plain numbers are converted here. A leading zero or a 16th digit marks a code, which stays text.
    mark = re.escape(decimal)
    plain = re.compile(rf"[-+]?((0|[1-9]\d{{0,14}})|(0|[1-9]\d*)?{mark}\d*)([eE][-+]?\d+)?").fullmatch
    texts = {i for i, name in enumerate(names) if is_verbatim(name, verbatim) or decimal == separator}
    for row in body:
        texts |= {i for i, c in enumerate(row) if c and c not in MISSING_WORDS and not plain(c.strip())}
    padded = separator == " " or all(f"{separator} {cell}" in text[:100_000] for cell in cells[1:])

    def parse(as_text: set[int]) -> pd.DataFrame:
        with open_unpacked(path) as raw, io.TextIOWrapper(raw, encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about mixed types, which are dealt with below
            for _ in islice(csv.reader(file, delimiter=separator, skipinitialspace=True), header + 1):
                pass
            return pd.read_csv(
                file,
                sep=separator,
                names=range(width),
                nrows=limit,
                dtype=dict.fromkeys(as_text, str),
                decimal="." if decimal == separator else decimal,
                float_precision="round_trip",
                keep_default_na=False,
                na_values={i: [""] if i in as_text else ["", *MISSING_WORDS] for i in range(width)},
                skipinitialspace=padded,
                skip_blank_lines=False,
            )

    try:
        frame = parse(texts)
        if late := {i for i, dtype in enumerate(frame.dtypes) if dtype.kind not in "if"} - texts:
            del frame
            frame = parse(texts | late)
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + header + 1), str(error).split(": ")[-1])
        cause = "a quote is opened and never closed" if "EOF inside" in cause else cause.strip()
        raise InputError(f"{path.name}: {cause}. Check the quotes, or give --separator.") from None
    notes = [f"Took row {header + 1} as the header."] if any(map(any, rows[: max(header, 0)])) else []
    frame = trim_margins(from_frame(frame.set_axis(names, axis=1), verbatim), notes)
    frame.attrs = {"notes": notes, "decimal": decimal, "decimal_with": {separator: decimal}}
    if doubt:
        frame.attrs["doubt"] = (
            f"In {path.name}, {doubt} could be a decimal or have a thousands mark. "
            "Give --decimal . or --decimal , to say which is the decimal mark."
        )
    return frame


def is_row_names(rows: list[list[str]]) -> bool:
    """R writes row numbers without a name above them."""
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
