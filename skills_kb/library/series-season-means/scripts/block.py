from typing import Any

import numpy as np
import pandas as pd

PRIOR_ROWS = 2


class SeriesSeasonMeans:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.time, self.entities, self.monthly = ctx["time"], ctx["entities"], ctx["series"]["step_days"] > 7

    def groups(self, X: pd.DataFrame) -> list[pd.Series]:
        when = X[self.time].dt
        slot = (when.month if self.monthly else when.day_of_week * 24 + when.hour).astype(float)
        return [pd.util.hash_pandas_object(X[self.entities].assign(_=key), index=False) for key in (0, slot)]

    def with_means(self, X: pd.DataFrame, series: pd.DataFrame, cell: pd.DataFrame) -> pd.DataFrame:
        level = series["sum"] / series["size"]
        shrunk = (cell["sum"].fillna(0) + PRIOR_ROWS * level) / (cell["size"].fillna(0) + PRIOR_ROWS)
        return X.assign(**{"series mean": level, "series mean at this slot": shrunk})

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.totals, earlier, order = [], [], X[self.time].rank(method="dense").fillna(0)
        for group in self.groups(X):
            sums = pd.Series(y).groupby([group, order]).agg(["sum", "size"])
            self.totals.append(sums.groupby(level=0).sum())
            before = sums.groupby(level=0).cumsum() - sums
            earlier.append(before.reindex(pd.MultiIndex.from_arrays([group, order])).set_axis(X.index))
        return self.with_means(X, *earlier)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(self.totals, self.groups(X), strict=True)
        return self.with_means(X, *(totals.reindex(group).set_axis(X.index) for totals, group in pairs))


def build(ctx: dict[str, Any]) -> SeriesSeasonMeans:
    return SeriesSeasonMeans(ctx)
