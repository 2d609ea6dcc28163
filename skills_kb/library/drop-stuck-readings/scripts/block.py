import numpy as np
import pandas as pd

LONG_RUN = 6


class DropStuckReadings:
    def __init__(self, ctx):
        self.keys = [*ctx["entities"], ctx["time"]]

    def fit_resample(self, X, y, weight):
        order = X.sort_values(self.keys, kind="stable").index.to_numpy()
        run = np.cumsum(pd.Series(y[order]).diff().ne(0).to_numpy())
        lengths = np.bincount(run)
        keep = np.ones(len(y), dtype=bool)
        if np.mean(lengths[1:] == 1) > 0.9:
            keep[order] = lengths[run] < LONG_RUN
        return X[keep], y[keep], weight[keep]


def build(ctx):
    return DropStuckReadings(ctx)
