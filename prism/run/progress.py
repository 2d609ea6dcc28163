"""Live progress, on standard error."""

from __future__ import annotations

import sys
from contextlib import suppress

from prism.run.budget import Budget


def printable(text: str) -> str:
    """Text from a user's file must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


class Progress:
    def __init__(self, budget: Budget, quiet: bool = False) -> None:
        self.budget = budget
        self.quiet = quiet

    def __call__(self, message: str) -> None:
        if not self.quiet:
            with suppress(BrokenPipeError):
                sys.stderr.write(f"[{self.budget.elapsed:6.1f}s] {printable(message)}\n")
                sys.stderr.flush()
