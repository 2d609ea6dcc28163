from typing import Any

import numpy as np


class CompoundGrowth:
    def __init__(self, damping: float) -> None:
        self.damping = damping

    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        fade = self.damping * -t[0]
        elapsed = fade * np.log1p(ahead / fade)
        if y.min() <= 0:
            return y[-1] + np.polyfit(t, y, 1)[0] * elapsed
        return y[-1] * np.exp(np.polyfit(t, np.log(y), 1)[0] * elapsed)


def build(ctx: dict[str, Any]) -> CompoundGrowth:
    return CompoundGrowth(ctx["params"].get("damping", 5.0))
