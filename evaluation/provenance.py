"""What a run was made with: code, skills, libraries and hardware."""

from __future__ import annotations

import hashlib
import platform
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from evaluation.model import Settings, Suite
from prism.sandbox.resources import cores, memory_bytes
from skills_kb import Library
from skills_kb.files import file_hash
from skills_kb.record import user_record

PACKAGES = ("evaluation", "prism", "profilers", "skills_kb")
LIBRARIES = ("numpy", "pandas", "scikit-learn", "lightgbm")


def conditions(settings: Settings, suite: Suite, isolation: str) -> dict[str, Any]:
    return {
        **asdict(settings),
        **installation(settings),
        "answers": settings.answers and file_hash(Path(settings.answers))[:16],
        "sandbox": settings.sandbox and "remote",  # the URL may hold credentials
        "data": suite.digest(),
        "isolation": isolation,
    }


def installation(settings: Settings) -> dict[str, Any]:
    """What must be the same on every machine of a run."""
    return {
        "code": code_version(),
        "skills": Library.load([Path(settings.skills)] if settings.skills else []).digest,
        "record": file_hash(user_record())[:16] if user_record().is_file() else None,
        "libraries": {name: metadata.version(name) for name in LIBRARIES},
    }


def code_version() -> str:
    """The release and a hash of its files, which tells edited checkouts apart as a commit id cannot."""
    root = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted((root / package).rglob("[!.]*")):
            name = path.relative_to(root).as_posix()
            if path.is_file() and "__pycache__" not in name and not name.startswith("skills_kb/library/"):
                digest.update(f"{name} {file_hash(path)}\n".encode())
    return f"{metadata.version('prism-ds-agent')}+{digest.hexdigest()[:12]}"


def hardware() -> dict[str, Any]:
    return {
        "platform": platform.platform(),
        "python": platform.python_version(),
        "cores": cores(),
        "memory_gb": round(memory_bytes() / 2**30, 1),
    }
