"""Where skills and their caches live, and how they are written."""

from __future__ import annotations

import codecs
import hashlib
import os
import threading
from pathlib import Path

BUILTIN = Path(__file__).with_name("library")


def cache_folder() -> Path:
    """Holds only what can be rebuilt."""
    if chosen := os.environ.get("PRISM_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("prism", appauthor=False)


def home_folder() -> Path:
    """Holds what the user added, outside the installed package so that it survives upgrades."""
    if chosen := os.environ.get("PRISM_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("prism", appauthor=False)


def user_skills() -> Path:
    return home_folder() / "skills"


def fingerprint(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()[:16]


def decoded(data: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 with its mark, or Windows' Western code page."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def publish(path: Path, content: str | bytes) -> None:
    """Write atomically, since other runs may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{threading.get_ident()}-{path.name}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
