from typing import Any

import numpy as np

# Variances on a standardised series: white noise, then (random walk, fast swings, slow swings).
NOISES = (0.002, 0.03, 0.3, 2.0)
WANDERS = (
    *((walk, 0, 0) for walk in (1, 0.1, 0.01, 0)),
    *((0, 0.1, 0), (0.1, 0.1, 0), (0, 0.01, 0), (0, 0, 0.1), (0, 0, 0.01)),
)
SWING_LENGTHS = (0.02, 0.2)  # as shares of the history
OFFSET_VARIANCE = 30.0
LOG_ODDS = 6.0  # the prior's preference for compound over straight growth


def season_profile(
    t: np.ndarray, y: np.ndarray, ahead: np.ndarray, period: float, phases: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean departure from a moving average at each phase, shrunk by how noisy it is."""
    start, stop = np.searchsorted(t, [t - period / 2 - 1e-6, t + period / 2 - 1e-6])
    total = np.r_[0, np.cumsum(y)]
    rest = y - (total[stop] - total[start]) / (stop - start)
    phase, phase_ahead = (np.round(x / period * phases).astype(int) % phases for x in (t, ahead))
    count = np.bincount(phase, minlength=phases)
    mean = np.bincount(phase, rest, phases) / np.maximum(count, 1)
    noise = (
        np.sum((rest - mean[phase]) ** 2) / max(len(y) - np.count_nonzero(count), 1) / np.maximum(count, 1)
    )
    signal = max(np.mean((mean**2 - 2 * noise)[count > 0]), 0) if len(y) >= 2 * np.count_nonzero(count) else 0
    mean *= signal / (signal + noise + 1e-300)
    return mean[phase], mean[phase_ahead]


def harmonics(t: np.ndarray, periods: list[float]) -> np.ndarray:
    turns = [(k / period, k) for period in periods for k in range(1, int(min(period / 2, 6)) + 1)]
    waves = [wave(2 * np.pi * rate * t) / k for rate, k in turns for wave in (np.sin, np.cos)]
    return np.column_stack(waves or [0 * t])


def bin_starts(length: int, bins: int) -> np.ndarray:
    return np.unique(length - np.ceil(length * np.linspace(0, 1, bins + 1)[1:] ** 2).astype(int))


def extrapolate(
    t: np.ndarray, y: np.ndarray, ahead: np.ndarray, periods: list[float], bins: int
) -> tuple[np.ndarray, float]:
    """The posterior mean, averaged over a grid of variances by their tempered likelihood; and the log of
    that likelihood, which can be compared between scales of `y`."""
    starts = bin_starts(len(t), bins)
    count = np.diff(np.r_[starts, len(t)])

    def binned(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, starts).T / count).T

    span, centre, spread = -t[0], y.mean(), y.std() + 1e-12
    z, past, future = binned((y - centre) / spread), binned(t) / span, ahead / span
    width = (t[starts + count - 1] - t[starts]) / span
    waves = binned(harmonics(t, periods))
    # Each component's covariance between bins, and between future times and bins.
    kernels = [
        (np.diag(1 / count), np.zeros((1, len(z)))),
        (np.minimum.outer(past, past) + 1 - np.diag(width / 6), past[None] + 1),
    ]
    for length in SWING_LENGTHS:
        within, x = np.exp(-np.abs(past[:, None] - past) / length), width / length + 1e-3
        np.fill_diagonal(within, 2 * (x - 1 + np.exp(-x)) / x**2)
        kernels.append((within, np.exp((past - future[:, None]) / length)))
    kernels.append((np.outer(past, past), np.outer(3 * np.log1p(future / 3), past)))  # a drift that fades
    kernels.append((waves @ waves.T, harmonics(ahead, periods) @ waves.T))

    grid = np.array(
        [
            (noise, *wander, drifts * (1 + 3 * wander[0]), season)
            for noise in NOISES
            for wander in WANDERS
            for drifts in (0, 1, 4)
            for season in ((0, 0.01, 0.2) if periods else (0,))
        ]
    )
    covariance = np.tensordot(grid, np.array([within for within, _ in kernels]), 1) + OFFSET_VARIANCE
    solved = np.linalg.solve(covariance, np.tile(z, (len(grid), 1))[..., None])[..., 0]
    evidence = -np.linalg.slogdet(covariance)[1] / 2 - len(z) / 2 * np.log(np.abs(solved @ z) + 1e-12)
    weight = np.exp((evidence - evidence.max()) / 2)
    fit = (evidence.max() - len(z) * np.log(spread)) / 2 + np.log(weight.sum())
    weight /= weight.sum()
    parts = [across @ ((weight * grid[:, i]) @ solved) for i, (_, across) in enumerate(kernels)]
    return centre + spread * (sum(parts) + OFFSET_VARIANCE * (weight @ solved).sum()), fit


class StructuralTrend:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.periods, self.log = ctx["series"]["periods"], ctx["params"].get("log", True)
        self.wants_mean = ctx["metric"] not in ("mae", "rmsle")
        count = ctx["series"]["count"]
        self.bins = 64 if count <= 12 else 32 if count <= 100 else 16

    def forecast(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        if not self.log or y.min() <= 0:
            return self.on_scale(t, y, ahead)[0]
        logs = np.log(y)
        forecast, fit = self.on_scale(t, logs, ahead)
        # The exponential of a mean log is a median; noise puts the mean above it.
        lift = min(np.var(np.diff(logs[len(y) // 2 :])) / 4, 0.25) if self.wants_mean else 0.0
        compounded = np.exp(np.minimum(forecast + lift, logs.max() + 2 * np.ptp(logs)))
        if np.ptp(logs) < 0.3:  # over so small a range the two scales agree
            return compounded
        straight, straight_fit = self.on_scale(t, y, ahead)
        starts = bin_starts(len(t), self.bins)
        jacobian = np.sum(np.add.reduceat(logs, starts) / np.diff(np.r_[starts, len(t)])) / 2
        share = (1 + np.tanh((fit - jacobian - straight_fit + LOG_ODDS) / 2)) / 2
        return share * compounded + (1 - share) * straight

    def on_scale(self, t: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, float]:
        seasons, slow = 0.0, []
        for period in self.periods:
            whole = abs(period - round(period)) < 0.01 and period <= 1000
            if -t[0] >= (6 if whole else 40) * period:
                past, future = season_profile(t, y, ahead, period, round(period) if whole else 24)
                y, seasons = y - past, seasons + future
            elif -t[0] >= 1.3 * period:
                slow.append(period)
        forecast, fit = extrapolate(t, y, ahead, slow, self.bins)
        return seasons + forecast, fit


def build(ctx: dict[str, Any]) -> StructuralTrend:
    return StructuralTrend(ctx)
