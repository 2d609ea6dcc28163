from typing import Any

import numpy as np


class WindowMedians:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> float:
        lengths = np.unique(np.geomspace(3, min(len(y), max(50, 5 * len(ahead))), 8).astype(int))
        return np.median([np.median(y[-length:]) for length in lengths])


def build(ctx: dict[str, Any]) -> WindowMedians:
    return WindowMedians()
