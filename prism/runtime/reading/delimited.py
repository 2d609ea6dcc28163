"""Delimited text as people save it: any common separator and decimal mark, with or without titles."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from prism.runtime.reading.cells import (
    WIDE,
    Verbatim,
    asked_names,
    check_size,
    column_names,
    from_frame,
    is_verbatim,
)
from prism.runtime.reading.margins import find_header, header_notes, looks_numeric, trim_margins
from prism.runtime.reading.model import FileFormat, Table
from prism.runtime.reading.packing import HEAD_BYTES, open_unpacked
from prism.runtime.reading.quotes import quote_warnings
from profilers.errors import InputError
from profilers.parsing import MISSING_WORDS, decimal_mark

HEAD_ROWS = 200
NO_SEPARATOR = "\x1f"


def split_rows(text: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, HEAD_ROWS))


def guess_separator(text: str) -> str:
    """The separator that splits the most rows into equally many cells."""
    if stated := re.match(r'"?sep=(.)"?\s*[\r\n]', text):
        return stated[1]
    agreement: dict[str, float] = {}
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
    return max(agreement, key=agreement.__getitem__, default=NO_SEPARATOR)


def guess_decimal(rows: list[list[str]], separator: str) -> tuple[str, str | None]:
    """The file's decimal mark, and a cell that shows the doubt if nothing in the file settles it."""
    cells = (c.strip(" -+") for row in rows for c in row if ("," in c or "." in c) and looks_numeric(c))
    marked = list(islice(cells, 20_000))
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
    path: Path, text: str, form: FileFormat, verbatim: Verbatim, options: Mapping[str, Any], limit: int | None
) -> Table:
    """`text` is the start of the file, and `form` holds its compression and encoding."""
    separator = options.get("separator") or guess_separator(text)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    rows = split_rows(text, separator)
    check_size(path.name, columns=max(map(len, rows), default=0))
    header = find_header(path.name, without_preamble(rows), options)
    like = options.get("like")
    if like and header >= 0 and len(rows[header]) == 1 and rows[header][0] in like.columns:
        # One known name means one column, whatever marks its cells hold.
        separator = separator if options.get("separator") else NO_SEPARATOR
        rows = split_rows(text, separator)
    body = rows[header + 1 :]
    cells = rows[header] if header >= 0 else [f"column_{i + 1}" for i in range(max(map(len, rows)))]
    width = max(len(row) for row in [cells, *body])
    long = [number for number, row in enumerate(body, header + 2) if "".join(row[len(cells) :]).strip()]
    row_names = len(long) == len(body) > 1 and width == len(cells) + 1 and is_row_names(body)
    if row_names:
        cells = ["", *cells]
    elif long:
        quote_warnings(path, form._replace(separator=separator), len(cells))  # a stray one may be the cause
        raise InputError(
            f"{path.name}: row {long[0]} has more cells than the header's {len(cells)}. Put quotes around "
            f"cells that hold {separator!r}, or give --separator or --header-row."
        )
    names = column_names([*cells, *[""] * (width - len(cells))], asked_names(verbatim))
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

    form = form._replace(
        separator=separator, decimal=decimal, header_row=header + 1, spare_cells=width - len(cells)
    )
    try:
        # Options for each column of a wide table would take longer than reading its text in a second pass.
        early = () if width > WIDE + len(texts) else texts
        cells_read, returns = parse_body(path, form, width, early, padded, nrows=limit)
        texts |= {i for i, dtype in enumerate(cells_read.dtypes) if dtype.kind not in "if"}
        if (late := sorted(texts.difference(early))) and len(cells_read):
            cells_read[late] = parse_body(path, form, width, late, padded, nrows=limit, usecols=late)[0]
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + header + 1), str(error).split(": ")[-1])
        cause = "a quote is opened and never closed" if "EOF inside" in cause else cause.strip()
        raise InputError(f"{path.name}: {cause}. Check the quotes, or give --separator.") from None
    frame = from_frame(cells_read.set_axis(names, axis=1), verbatim)
    doubt = doubt and (
        f"In {path.name}, {doubt} could be a decimal or have a thousands mark. "
        "Give --decimal . or --decimal , to say which is the decimal mark."
    )
    words = [(cells_read[i], frame[names[i]]) for i in texts]
    broken = any(before.str.contains("\n", regex=False).any() for before, _ in words)
    table = Table(frame, form, header_notes(rows, header), doubt)
    if broken and limit is None:
        table = table.warning(*quote_warnings(path, form, width))
    return trim_margins(table, path.name, like).having(
        padded=padded and width > 1,
        row_names=row_names,
        odd_names=any(
            name != (cell.strip() if cell else f"Unnamed: {i}")
            for i, (name, cell) in enumerate(zip(names, cells, strict=False))
        ),
        blank_cells=any(before.count() > after.count() for before, after in words),
        line_breaks=returns and broken,
    )


def parse_body(
    path: Path, form: FileFormat, width: int, texts: Collection[int], padded: bool, **options: Any
) -> tuple[pd.DataFrame, bool]:
    """The rows below the header, with numbered columns, and whether any line ended in a carriage return."""
    blanks, columns = ["", *MISSING_WORDS], options.get("usecols", range(width))
    with open_unpacked(path) as raw, io.TextIOWrapper(raw, form.encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about mixed types, which the caller deals with
        for _ in islice(csv.reader(file, delimiter=form.separator, skipinitialspace=True), form.header_row):
            pass
        frame = pd.read_csv(
            file,
            sep=form.separator,
            names=range(width),
            dtype=dict.fromkeys(texts, str),
            decimal="." if form.decimal == form.separator else form.decimal,
            float_precision="round_trip",
            keep_default_na=False,
            na_values={i: [""] if i in texts else blanks for i in columns} if texts else blanks,
            skipinitialspace=padded,
            low_memory=path.stat().st_size > 2**25,  # It makes a wide table three times as slow.
            skip_blank_lines=width > 1,  # in one column, an empty line is how a blank is saved
            **options,
        )
        return frame, file.newlines not in (None, "\n")


def without_preamble(rows: list[list[str]]) -> list[list[str]]:
    """Blank a `sep=` line, and comments if names follow them; numbers below show a commented header."""
    top = next((n for n, row in enumerate(rows) if row and not row[0].startswith(("# ", "sep="))), 0)
    named = top and not any(map(looks_numeric, rows[top]))
    return [
        [] if n < top and (named or "".join(row).startswith("sep=")) else row for n, row in enumerate(rows)
    ]


def is_row_names(rows: list[list[str]]) -> bool:
    """R writes row numbers without a name above them."""
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
