from typing import Any

import numpy as np


class SeasonalAverage:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.periods, self.cycles = ctx["series"]["periods"], ctx["params"].get("cycles", 4)

    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray | float:
        def mismatch(period: float) -> float:
            later = t - period >= t[0]
            return np.mean(np.abs(y[later] - np.interp(t[later] - period, t, y)))

        usable = [period for period in self.periods if -t[0] >= 1.2 * period]
        if not usable:
            return y[-self.cycles :].mean()
        period = min(usable, key=mismatch)
        latest = ahead - period * np.ceil(ahead / period - 0.1 / period)
        back = period * np.arange(min(self.cycles, int((1 - t[0]) / period)))
        return np.interp(latest[:, None] - back, t, y).mean(axis=1)


def build(ctx: dict[str, Any]) -> SeasonalAverage:
    return SeasonalAverage(ctx)
