from typing import Any

import lightgbm
import numpy as np
import pandas as pd

WINDOWS = (1, 3, 7, 28, 112)
MOST_ROWS = 60_000


class LagBoosting:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx, self.clock = ctx, ctx["series"]

    def grouped(self, X: pd.DataFrame) -> tuple[np.ndarray, dict[Any, np.ndarray]]:
        """Each row's time in steps, and the rows of each series."""
        days = (X[self.ctx["time"]] - pd.Timestamp(0)) / pd.Timedelta(days=1)
        keys = pd.util.hash_pandas_object(X[self.ctx["entities"]].assign(_=0), index=False)
        return days.fillna(0).to_numpy() / self.clock["step_days"], keys.groupby(keys).indices

    def lags(self, t: np.ndarray, y: np.ndarray, origin: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """What was known at each `origin` (a position) about each `wanted` time; then level and scale."""
        total, moved = np.r_[0, np.cumsum(y)], np.r_[0, np.cumsum(np.abs(np.diff(y, prepend=y[0])))]

        def recent(sums: np.ndarray, window: int) -> np.ndarray:
            start = np.maximum(origin + 1 - window, 0)
            return (sums[origin + 1] - sums[start]) / (origin + 1 - start)

        level, scale = recent(total, 28), recent(moved, 112) + self.least_scale
        values, distance = [recent(total, window) for window in WINDOWS], wanted - t[origin]
        for period in self.clock["periods"]:
            back = wanted[:, None] - period * (np.ceil(distance / period).clip(1)[:, None] + np.arange(4))
            seen = np.interp(np.minimum(back, t[origin, None]), t, y, left=np.nan)
            values += [seen[:, 0], np.where(np.isnan(seen), level[:, None], seen).mean(axis=1)]
        return np.column_stack([distance, *((value - level) / scale for value in values), level, scale])

    def features(self, X: pd.DataFrame, lags: np.ndarray) -> np.ndarray:
        when = X[self.ctx["time"]].dt
        known = [X[name] for name in self.ctx["numeric"]]
        codes = [X[name].cat.codes for name in self.ctx["categorical"]]
        return np.column_stack(
            [lags, when.day_of_week, when.day, when.day_of_year, when.hour, *known, *codes]
        )

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "LagBoosting":
        rng, (steps, groups) = np.random.default_rng(self.ctx["seed"]), self.grouped(X)
        self.mean, self.least, self.least_scale = y.mean(), min(y.min(), 0) or 0.0, 0.01 * y.std() + 1e-12
        self.history, self.model, rows, lags = {}, None, [], []
        copies = int(np.clip(10_000 // len(y), 1, 4))
        for key, found in groups.items():
            found = found[np.argsort(steps[found], kind="stable")]
            t, values = self.history[key] = steps[found], y[found]
            picked = np.tile(np.arange(len(t))[-max(MOST_ROWS * len(t) // len(y), 1) :], copies)
            distance = rng.uniform(1e-6, max(min(self.clock["horizon"], np.ptp(t) / 2), 1), len(picked))
            origin = np.searchsorted(t, t[picked] - distance, side="right") - 1
            if (usable := origin >= 2).any():
                rows.append(found[picked[usable]])
                lags.append(self.lags(t, values, origin[usable], t[picked[usable]]))
        if sum(map(len, rows)) >= 20:
            rows, lags = np.concatenate(rows), np.concatenate(lags)
            self.model = lightgbm.LGBMRegressor(
                n_estimators=max(40, int(150 * self.ctx["effort"])),
                learning_rate=0.07,
                num_leaves=15,
                min_child_samples=30,
                colsample_bytree=0.7,
                max_bin=63,
                random_state=self.ctx["seed"],
                n_jobs=self.ctx["threads"],
                deterministic=True,
                force_col_wise=True,
                verbose=-1,
            )
            level, scale = lags[:, -2], lags[:, -1]
            # The weights turn the error in scaled units back into the error that is scored.
            weight = (scale / scale.mean()) ** 2
            self.model.fit(self.features(X.iloc[rows], lags), (y[rows] - level) / scale, sample_weight=weight)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        (steps, groups), result, rows, lags = self.grouped(X), np.full(len(X), self.mean), [], []
        for key in groups.keys() & self.history.keys():
            (t, values), wanted = self.history[key], steps[groups[key]]
            rows.append(groups[key])
            lags.append(self.lags(t, values, (np.searchsorted(t, wanted) - 1).clip(0), wanted))
        if rows:
            rows, lags = np.concatenate(rows), np.concatenate(lags)
            change = self.model.predict(self.features(X.iloc[rows], lags)) if self.model else 0.0
            result[rows] = lags[:, -2] + lags[:, -1] * change
        return result if self.least < 0 else np.maximum(result, 0)


def build(ctx: dict[str, Any]) -> LagBoosting:
    return LagBoosting(ctx)
