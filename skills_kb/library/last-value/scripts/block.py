from typing import Any

import numpy as np


class LastValue:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> float:
        return y[-1]


def build(ctx: dict[str, Any]) -> LastValue:
    return LastValue()
