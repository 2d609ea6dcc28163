from typing import Any

import numpy as np
import pandas as pd


class Theta:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        half_slope = np.polyfit(t, y, 1)[0] / 2
        rest = pd.Series(y - half_slope * t)
        levels = [rest.ewm(alpha=rate).mean() for rate in (0.05, 0.15, 0.3, 0.6, 1.0)]
        best = min(levels, key=lambda level: ((rest - level.shift()) ** 2).sum())
        return best.iloc[-1] + half_slope * ahead


def build(ctx: dict[str, Any]) -> Theta:
    return Theta()
