from typing import Any

import numpy as np
import pandas as pd


class CapSpikes:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities = ctx["time"], ctx["entities"]

    def fit_resample(
        self, X: pd.DataFrame, y: np.ndarray, weight: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        order = X.sort_values(self.time, kind="stable").index
        series = X.groupby([np.zeros(len(X)), *self.entities], dropna=False).ngroup()[order]
        values = pd.Series(y)[order]
        usual = values.groupby(series).rolling(15, center=True, min_periods=1).median().droplevel(0)
        spread = (values - usual).abs().groupby(series).transform("quantile", 0.8)
        limit = (4 * spread).where(spread > 0, np.inf)
        return X, values.clip(usual - limit, usual + limit).sort_index().to_numpy(), weight


def build(ctx: dict[str, Any]) -> CapSpikes:
    return CapSpikes(ctx)
