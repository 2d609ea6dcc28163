import numpy as np
import pandas as pd


class Detrend:
    def __init__(self, time):
        self.time = time

    def days(self, X):
        return ((X[self.time] - self.middle) / pd.Timedelta(days=1)).fillna(0).to_numpy()

    def fit_transform(self, X, y):
        self.middle = X[self.time].mean()
        days = self.days(X)
        self.slope = days @ (y - np.mean(y)) / max(days @ days, 1e-12)
        return y - self.slope * days

    def inverse_transform(self, X, predictions):
        return predictions + self.slope * self.days(X)


def build(ctx):
    return Detrend(ctx["time"])
