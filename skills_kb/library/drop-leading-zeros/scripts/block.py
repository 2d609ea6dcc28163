import numpy as np


class DropLeadingZeros:
    def __init__(self, ctx):
        self.time, self.entities = ctx["time"], ctx["entities"]

    def fit_resample(self, X, y, weight):
        series = [np.zeros(len(X)), *(X[name] for name in self.entities)]
        launch = X[self.time].where(y != 0).groupby(series, dropna=False).transform("min")
        keep = ~(X[self.time] < launch).to_numpy()  # a series that never sold keeps its zeros
        return X[keep], y[keep], weight[keep]


def build(ctx):
    return DropLeadingZeros(ctx)
