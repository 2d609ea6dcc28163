"""Fit and apply postprocess blocks. What one learns is plain data, so the script can state it."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from prism.runtime.stages import Step, as_probabilities, blamed_on, finite_array


def learn_adjustment(
    step: Step, ctx: dict[str, Any], predictions: np.ndarray, y: np.ndarray
) -> dict[str, Any]:
    """Fit a block on out-of-fold predictions; return its attributes that end in an underscore."""
    with blamed_on(step.name):
        block = step.block()({**ctx, "rows": len(y), "params": dict(step.params)})
        block.fit(predictions.copy(), y.copy())
        return learned(block)


def adapt_adjustment(
    step: Step, state: dict[str, Any], ctx: dict[str, Any], predictions: np.ndarray
) -> dict[str, Any]:
    """The state once a block that has `adapt` has seen the unlabelled predictions that it is meant for."""
    with blamed_on(step.name):
        block = restored(step, state, ctx)
        if hasattr(block, "adapt"):
            block.adapt(predictions.copy())
        return learned(block)


def learned(block: Any) -> dict[str, Any]:
    state = {name: value for name, value in vars(block).items() if name.endswith("_")}
    return json.loads(json.dumps(state, default=lambda value: value.tolist(), allow_nan=False))


def restored(step: Step, state: dict[str, Any], ctx: dict[str, Any]) -> Any:
    block = step.block()({**ctx, "params": dict(step.params)})
    vars(block).update(state)
    return block


def adjust(step: Step, state: dict[str, Any], ctx: dict[str, Any], predictions: np.ndarray) -> np.ndarray:
    """Apply a block with the state that it learned."""
    with blamed_on(step.name):
        adjusted = finite_array(restored(step, state, ctx).transform(predictions.copy()), predictions.shape)
    return as_probabilities(adjusted) if adjusted.ndim == 2 else adjusted
