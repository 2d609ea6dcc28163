"""Fit and apply postprocess blocks. What one learns is plain data, so the script can state it."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from prism.runtime.steps import Step


def adjusted(block: Any, state: dict[str, Any], predictions: np.ndarray) -> np.ndarray:
    """Apply a postprocess block. `state` is what it learned from the out-of-fold predictions."""
    vars(block).update(state)
    values = np.asarray(block.transform(predictions.copy()), dtype="float64")
    return values if values.ndim == 1 else values.clip(1e-12) / values.clip(1e-12).sum(axis=1, keepdims=True)


class Adjustment(Step):
    """A postprocess block with its state, as trials hold it."""

    def __init__(self, build: Callable[..., Any], params: dict[str, Any], state: dict[str, Any]) -> None:
        super().__init__(build, params)
        self.state = state

    def restored(self, ctx: dict[str, Any]) -> Any:
        block = self.build({**ctx, "params": dict(self.params)})
        vars(block).update(self.state)
        return block

    def transform(self, predictions: np.ndarray, ctx: dict[str, Any]) -> np.ndarray:
        return adjusted(self.restored(ctx), self.state, predictions)


def learn(step: Adjustment, ctx: dict[str, Any], predictions: np.ndarray, y: np.ndarray) -> Adjustment:
    """The step once its block is fitted on out-of-fold predictions."""
    block = step.restored({**ctx, "rows": len(y)})
    block.fit(predictions.copy(), y.copy())
    return Adjustment(step.build, step.params, learned(block))


def adapt(step: Adjustment, ctx: dict[str, Any], predictions: np.ndarray) -> Adjustment:
    """The step once a block that has `adapt` has seen the unlabelled predictions that it is meant for."""
    block = step.restored(ctx)
    if hasattr(block, "adapt"):
        block.adapt(predictions.copy())
    return Adjustment(step.build, step.params, learned(block))


def learned(block: Any) -> dict[str, Any]:
    state = {name: value for name, value in vars(block).items() if name.endswith("_")}
    return json.loads(json.dumps(state, default=lambda value: value.tolist(), allow_nan=False))
