import numpy as np


class PaydayDistance:
    def __init__(self, time):
        self.time = time

    def fit_transform(self, X, y):
        return self.transform(X)

    def transform(self, X):
        when = X[self.time].dt
        X["after the 1st"] = np.exp(-(when.day - 1) / 3)
        X["after the 15th"] = np.exp(-(when.day - 15).abs() / 3) * (when.day >= 15)
        X["before the month ends"] = np.exp(-(when.days_in_month - when.day) / 2)
        return X


def build(ctx):
    return PaydayDistance(ctx["time"])
