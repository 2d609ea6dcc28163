"""From bytes to text. chardet decides the encoding."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from pathlib import Path

from profilers.errors import InputError

# Left to choose among all code pages, chardet takes many short Western files for Central European ones.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
BLOCK_BYTES = 64
SAMPLE_BYTES = 2**16


def text_encoding(parts: Iterable[bytes], stated: str | None = None) -> str:
    """The encoding of the text that these parts make up, unless one is stated. All parts are consumed."""
    # ASCII says nothing of the encoding, so the sample is the blocks with other bytes, wherever they are.
    sample = bytearray()
    for part in filter(is_telling, parts):
        for start in range(0, len(part), BLOCK_BYTES):
            if len(sample) > SAMPLE_BYTES and sample[-1:].isascii():
                break
            if is_telling(block := part[start : start + BLOCK_BYTES]):
                sample += block
    if stated:
        return stated
    import chardet

    return codecs.lookup(chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] or "utf-8").name


def is_telling(data: bytes) -> bool:
    return not data.isascii() or b"\0" in data


def read_text(path: Path) -> str:
    """A text file that a person wrote, such as a description."""
    try:
        return path.read_text(encoding=text_encoding([path.read_bytes()]))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8, UTF-16 or cp1252 text. Save it as UTF-8.") from None
