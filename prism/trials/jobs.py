"""Send runtime jobs to the sandbox, and check what comes back before anything trusts it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from prism.sandbox.job import Job, Sandbox
from prism.sandbox.shipping import job_code
from prism.trials.pipeline import Block, as_function

CAUSES = {
    "timeout": "ran out of time",
    "memory": "ran out of memory",
    "crash": "crashed",
    "cancelled": "was cancelled",
}


class JobFailed(Exception):
    """`status` is one of the sandbox's; `block` names the block at fault, where that is known."""

    def __init__(self, status: str, message: str, block: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.block = block

    @property
    def cause(self) -> str:
        """The last line of the message."""
        return str(self).strip().rpartition("\n")[2][:300]


@cache
def block_text(source: str) -> str:
    return as_function("block", source)


def shipped(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    return [
        {"stage": b.stage, "name": b.name, "text": block_text(b.source), "params": b.params} for b in blocks
    ]


def call(
    sandbox: Sandbox,
    entry: str,
    payload: dict[str, Any],
    *,
    seconds: float,
    deadline: float | None,
    threads: int,
    module: str = "prism.runtime.jobs",
) -> tuple[dict[str, Any], float]:
    """Run a function of the module; return its result and the seconds that it took."""
    code = job_code(module, main=entry)
    outcome = sandbox.run(Job(code, payload, seconds=seconds, deadline=deadline, threads=threads))
    if outcome.status != "ok":
        raise JobFailed(outcome.status, outcome.error[-3000:] or f"The job {CAUSES.get(outcome.status)}.")
    if not isinstance(outcome.value, dict):
        raise JobFailed("error", "The job returned something other than its result.")
    if "failed" in outcome.value:
        raise JobFailed("error", str(outcome.value.get("error"))[-3000:], str(outcome.value["failed"])[:200])
    return outcome.value, outcome.seconds


def checked_predictions(values: Any, rows: int, classes: int) -> np.ndarray:
    """The child checks this too, but a block runs in the same process as that check."""
    shape = (rows, classes) if classes else (rows,)
    if not isinstance(values, np.ndarray) or values.shape != shape or values.dtype.kind != "f":
        raise JobFailed("error", f"Expected predictions of shape {shape}.")
    if not np.isfinite(values).all() or np.abs(values).max(initial=0) > 1e150:
        raise JobFailed("error", "The predictions hold NaN or infinite values.")
    if classes and (values.min(initial=0) < 0 or not np.allclose(values.sum(axis=1), 1)):
        raise JobFailed("error", "The predictions are not probabilities.")
    return values
