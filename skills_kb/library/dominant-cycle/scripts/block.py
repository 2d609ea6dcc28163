from typing import Any

import numpy as np


class DominantCycle:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        even = np.linspace(t[0], 0, min(len(t), 20_000))
        rest = np.interp(even, t, y - np.polyval(np.polyfit(t, y, 1), t))
        rates = np.fft.rfftfreq(32 * len(even), even[1] - even[0])
        power = np.abs(np.fft.rfft(rest * np.hanning(len(rest)), 32 * len(even)))
        rate = rates[np.argmax(power * (rates * -t[0] >= 3))]

        def terms(times: np.ndarray) -> np.ndarray:
            turns = 2 * np.pi * rate * times[:, None] * np.arange(1, 5)
            return np.column_stack([np.ones(len(times)), times / -t[0], np.sin(turns), np.cos(turns)])

        design = terms(t)
        penalty = np.diag([1e-9, 1e-3, *np.ones(8)])
        return terms(ahead) @ np.linalg.solve(design.T @ design + penalty, design.T @ y)


def build(ctx: dict[str, Any]) -> DominantCycle:
    return DominantCycle()
