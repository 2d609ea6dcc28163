from typing import Any

import numpy as np


class SmoothedLevel:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> float:
        stretch = int(np.clip(len(y) * ahead[-1] / -t[0], 1, len(y) // 4))
        origins = np.unique(np.linspace(len(y) // 3, len(y) - stretch, 30).astype(int))
        outcomes = np.array([y[origin : origin + stretch].mean() for origin in origins])
        best, level = np.inf, y[-1]
        for memory in np.geomspace(0.3, 3 * len(y), 12):
            weights = np.exp(-np.arange(min(len(y), int(10 * memory)))[::-1] / memory)
            means = np.array(
                [np.average(y[:end][-len(weights) :], weights=weights[-end:]) for end in (*origins, len(y))]
            )
            if (error := np.mean((means[:-1] - outcomes) ** 2)) < best:
                best, level = error, means[-1]
        return level


def build(ctx: dict[str, Any]) -> SmoothedLevel:
    return SmoothedLevel()
