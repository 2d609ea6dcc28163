"""Any table, saved in any dialect, is read back as it was; and no file crashes the reader."""

import csv
import gzip
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import profilers
from prism.runtime.reading import read_table, write_table
from profilers.parsing import parse_numbers, typed_frame

EXAMPLES = 200
WORDS = st.text("abcXYZéü€ ,;|\t\"'\n<>=#", max_size=12).map(lambda text: f"w{text}w")
NUMBERS = st.floats(-1e9, 1e9) | st.integers(-(10**9), 10**9).map(float) | st.none()
ROWS = st.lists(
    st.tuples(st.from_regex("0[0-9]{1,20}", fullmatch=True), WORDS, NUMBERS), min_size=2, max_size=12
)


def read(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(content)
        return read_table(path, **options)


def assert_holds(table, rows):
    codes, words, numbers = zip(*rows, strict=True)
    assert list(table) == ["code", "word", "amount"]
    assert (tuple(table["code"]), tuple(table["word"])) == (codes, words)
    np.testing.assert_allclose(
        parse_numbers(table["amount"], table.attrs), np.array(numbers, float), 1e-14, 1e-14
    )


@settings(max_examples=EXAMPLES)
@given(
    rows=ROWS,
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.sampled_from([[], [["A title"]], [["A title"], ["and more"], []], [[], []]]),
    packed=st.booleans(),
)
def test_any_dialect_is_read_back(rows, marks, encoding, ending, quoting, titles, packed):
    separator, decimal = marks
    rows = [("01", "first", 0.5), *rows]  # a number that shows the decimal mark
    cells = [(code, word, "" if x is None else repr(x).replace(".", decimal)) for code, word, x in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*titles, ["code", "word", "amount"], *cells])
    content = text.getvalue().encode(encoding)
    assert_holds(read(gzip.compress(content) if packed else content), rows)


@given(rows=ROWS, suffix=st.sampled_from(["xlsx", "parquet", "jsonl", "tsv"]))
def test_any_format_is_read_back(rows, suffix):
    with tempfile.TemporaryDirectory() as folder:
        write_table(
            pd.DataFrame(rows, columns=["code", "word", "amount"]), path := Path(folder, f"t.{suffix}")
        )
        assert_holds(read_table(path), rows)


PIECES = [*",,,;\t\n\n\n\r\" '{}[]:-.%$\0", "1", "23", "0", "a", "NA", "é", "1e999", "2020-01-02", "Total"]
STARTS = [
    b"",
    b"a,b\n",
    b"a;b\n",
    b"\xff\xfe",
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"PAR1",
    b"SQLite format 3\0",
    b'{"a":',
]


@settings(max_examples=EXAMPLES)
@given(
    start=st.sampled_from(STARTS),
    rest=st.lists(st.sampled_from(PIECES), max_size=60).map(lambda p: "".join(p).encode()) | st.binary(),
)
def test_any_bytes_give_a_profile_or_a_message(start, rest):
    with suppress(profilers.InputError):
        table = read(start + rest)
        found = profilers.profile(table, table.columns[-1], unattended=True)
        assert found.rows == len(table) > 0


CELLS = ["$1,200", "45%", "1.234,5", "12 km", "n/a", "3", "-0.5", "2020-01-02", "13/01/2020", "a", " b", None]


@settings(max_examples=EXAMPLES // 2)
@given(
    st.lists(st.sampled_from(CELLS), min_size=3, max_size=12), st.lists(st.sampled_from(CELLS), min_size=1)
)
def test_a_row_is_typed_the_same_whatever_rows_come_with_it(train, new):
    specs = [c.spec() for c in profilers.profile(pd.DataFrame({"a": train}), unattended=True).features]
    together = typed_frame(pd.DataFrame({"a": new}), specs)
    pd.testing.assert_frame_equal(typed_frame(pd.DataFrame({"a": new[:1]}), specs), together[:1])


@settings(max_examples=5, deadline=None)
@given(rows=ROWS)
def test_a_column_is_read_the_same_among_a_thousand_others(rows):
    narrow = pd.DataFrame([("01", "NA", 0.5), *rows], columns=["code", "word", "amount"])
    narrow["late"] = ["NA", *map(str, range(len(rows)))]
    numbers = pd.DataFrame(np.arange(len(narrow) * 1100).reshape(-1, 1100)).add_prefix("x")
    alone, among = (read(t.to_csv(index=False).encode()) for t in (narrow, numbers.join(narrow)))
    pd.testing.assert_frame_equal(among[list(narrow)], alone)
    specs = [{"name": name, "kind": "numeric"} for name in ("amount", "late", "x7")]
    pd.testing.assert_frame_equal(
        typed_frame(among, specs), typed_frame(among[["amount", "late", "x7"]], specs)
    )
