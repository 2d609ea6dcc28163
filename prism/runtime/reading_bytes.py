"""From a file's bytes to text: compression and encodings."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prism.runtime.reading_cells import MAX_BYTES, check_size
from profilers.errors import InputError

HEAD_BYTES = 2**21

# A codec's name and its error handler's.
Encoding = tuple[str, str]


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


def encodings_to_try(name: str, head: bytes, stated: str | None) -> Iterator[tuple[Encoding, str | None]]:
    """Each with the note that reading by it deserves. Text that is not UTF-8 is taken for Western only if it
    looks so, since any bytes decode that way."""
    first = stated or guess_encoding(head)
    try:
        start = head[:8192].decode(first, errors="replace")
    except LookupError:
        raise InputError(f"--encoding {first} is unknown. Try utf-8, cp1252 or shift-jis.") from None
    if re.match(r"(?i)\s*<(!doctype|html|table|\?xml)", start):
        raise InputError(f"{name} is HTML or XML. Open it in a spreadsheet and save it as xlsx or CSV.")
    if len(re.findall("[\0-\x08\x0e-\x19]", start)) > 2 + len(start) / 50:
        raise InputError(f"{name} is not a table: use CSV, xlsx, Parquet, JSON Lines or SQLite.")
    yield (first, "strict"), None
    if not stated and first == "utf-8-sig":
        advice, others = "--encoding names another.", re.sub("[\0-\x7f]", "", head.decode(errors="replace"))
        runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", head)]
        if 2 * others.count("\ufffd") <= len(others):
            codecs.register_error("stray-cp1252", stray_bytes)
            yield (first, "stray-cp1252"), f"Read the bytes that are not UTF-8 as cp1252; {advice}"
        elif 2 * sum(run for run in runs if run > 3) < sum(runs):
            for western in ("cp1252", "latin-1"):
                yield (western, "strict"), f"Read as {western}, since it is not UTF-8; {advice}"
    tried = first.removesuffix("-sig")
    raise InputError(f"{name} is not {tried} text. Name its --encoding, such as cp1251 or shift-jis.")


def stray_bytes(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end
