"""Data in, a frozen profile out: column kinds, task, metric, and challenges with their evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from profilers.errors import InputError
from profilers.model import Challenge, Column, Profile, Target

if TYPE_CHECKING:
    from profilers.profiler import profile

__all__ = ["Challenge", "Column", "InputError", "Profile", "Target", "profile"]


def __getattr__(name: str) -> Any:
    # `profile` needs pandas, which those who import only the error or the vocabulary should not pay for.
    if name == "profile":
        from profilers.profiler import profile

        return profile
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
