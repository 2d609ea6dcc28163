import numpy as np
import pandas as pd


class SeriesScaling:
    def __init__(self, entities):
        self.entities = entities

    def series(self, X):
        return pd.util.hash_pandas_object(X[self.entities].assign(_=0), index=False).to_numpy()

    def scale(self, X):
        return self.sizes.reindex(self.series(X)).fillna(self.sizes.median()).to_numpy()

    def fit_transform(self, X, y):
        self.sizes = pd.Series(np.abs(y)).groupby(self.series(X)).mean().replace(0, 1.0)
        return y / self.scale(X)

    def inverse_transform(self, X, predictions):
        return predictions * self.scale(X)


def build(ctx):
    return SeriesScaling(ctx["entities"])
