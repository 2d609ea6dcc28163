"""From bytes to text. charset-normalizer decides the encoding."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from pathlib import Path

from profilers.errors import InputError

# Left to choose among all code pages, detectors take many short Western files for Central European ones.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
BLOCK_BYTES = 64
SAMPLE_BYTES = 2**18


def text_encoding(parts: Iterable[bytes], stated: str | None = None) -> str | None:
    """The stated encoding of the text that these parts make up, else the detected one, else None."""
    sample = bytearray()
    for part in parts:
        # ASCII is the same in most encodings, so the sample is the start and the blocks with other bytes.
        for start in range(0, BLOCK_BYTES if part.isascii() else len(part), BLOCK_BYTES):
            if len(sample) > SAMPLE_BYTES and sample[-2:].isascii():
                break
            block = part[start : start + BLOCK_BYTES]
            if not (sample and block.isascii()):
                sample += block
    if stated:
        return stated
    from charset_normalizer import from_bytes

    found = from_bytes(bytes(sample), cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if found is None:
        return None
    return "utf-8-sig" if found.bom and found.encoding == "utf_8" else codecs.lookup(found.encoding).name


def read_text(path: Path) -> str:
    """A text file that a person wrote, such as a description."""
    try:
        return path.read_text(encoding=text_encoding([path.read_bytes()]) or "utf-8")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8, UTF-16 or cp1252 text. Save it as UTF-8.") from None
