from typing import Any

import numpy as np

MOST_STEPS = 2000


class Autoregression:
    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        y = np.interp(np.arange(max(np.round(t[0]), -MOST_STEPS), 1), t, y)
        z, orders = y - y.mean(), min(30, len(y) // 4)
        covariance = np.array([z[lag:] @ z[: len(z) - lag] for lag in range(orders + 1)]) / len(z)
        weights, variance, best = np.zeros(0), covariance[0] * (1 + 1e-9) + 1e-300, (np.inf, np.zeros(1))
        for order in range(1, orders + 1):  # the Levinson-Durbin recursion
            partial = (covariance[order] - weights @ covariance[order - 1 : 0 : -1]) / variance
            weights, variance = np.r_[weights - partial * weights[::-1], partial], variance * (1 - partial**2)
            best = min(best, (len(z) * np.log(variance) + 2 * order, weights), key=lambda fit: fit[0])
        weights = best[1][::-1]
        path = np.r_[z[-len(weights) :], np.zeros(int(min(np.ceil(ahead[-1]), MOST_STEPS)))]
        for step in range(len(weights), len(path)):
            path[step] = weights @ path[step - len(weights) : step]
        return y.mean() + np.interp(ahead, np.arange(len(path)) - len(weights) + 1, path)


def build(ctx: dict[str, Any]) -> Autoregression:
    return Autoregression()
