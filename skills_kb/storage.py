"""Where skills and their caches live, and how they are written."""

from __future__ import annotations

import codecs
import hashlib
import marshal
import os
import sys
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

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


def stamp(path: str) -> int:
    """Changes whenever the file does; 0 if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return 0
    return hash((status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size))


class Memo:
    """Plain data in the cache, valid until Python or one of the `modules` that computed it changes.

    `marshal` loads it several times as fast as JSON would, but trusts its input, hence the checksum.
    """

    def __init__(self, path: Path, *modules: str) -> None:
        self.path = path
        stamps = [stamp(str(Path(__file__).with_name(f"{name}.py"))) for name in modules]
        self.format = zlib.crc32(f"{sys.version} {stamps}".encode())

    def _checksum(self, data: bytes | memoryview) -> bytes:
        return zlib.crc32(data, self.format).to_bytes(4)

    def load(self) -> Any:
        with suppress(OSError):
            data = memoryview(self.path.read_bytes())
            if data[4:] and data[:4] == self._checksum(data[4:]):
                return marshal.loads(data[4:])
        return None

    def save(self, value: Any) -> None:
        data = marshal.dumps(value)
        with suppress(OSError):
            publish(self.path, self._checksum(data) + data)
