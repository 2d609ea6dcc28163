from itertools import product
from typing import Any

import numpy as np

MOST_STEPS = 500
LEVEL, TREND, SEASON, DAMPING = np.array(
    list(product((0.05, 0.2, 0.5, 0.9), (0.01, 0.1, 0.3), (0.02, 0.2), (0.85, 0.98)))
).T


class HoltWinters:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.periods = [round(period) for period in ctx["series"]["periods"] if period <= 60]

    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        y = np.interp(np.arange(max(np.round(t[0]), -MOST_STEPS), 1), t, y)
        period = max([p for p in self.periods if len(y) >= 2 * p], default=1)
        first, second = y[:period].mean(), y[period : 2 * period].mean() if len(y) > 1 else y[0]
        slope = (second - first) / period if period > 1 else 0.0
        offsets = np.arange(period) - (period - 1) / 2
        level, trend = np.full(len(LEVEL), first + slope * offsets[-1]), np.full(len(LEVEL), slope)
        season = np.tile((y[:period] - first - slope * offsets)[:, None], len(LEVEL))
        loss = np.zeros(len(LEVEL))
        for step in range(period, len(y)):
            error = y[step] - level - DAMPING * trend - season[step % period]
            level = level + DAMPING * trend + LEVEL * error
            trend = DAMPING * trend + LEVEL * TREND * error
            season[step % period] += (period > 1) * SEASON * (1 - LEVEL) * error
            loss += error**2
        best = np.argsort(loss, kind="stable")[: len(loss) // 5]
        faded = DAMPING[best] * (1 - DAMPING[best] ** ahead[:, None]) / (1 - DAMPING[best])
        phase = (len(y) - 1 + np.round(ahead).astype(int)) % period
        return (level[best] + faded * trend[best] + season[phase][:, best]).mean(axis=1)


def build(ctx: dict[str, Any]) -> HoltWinters:
    return HoltWinters(ctx)
