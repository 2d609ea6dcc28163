class RecencyWeights:
    def __init__(self, time):
        self.time = time

    def fit_resample(self, X, y, weight):
        recency = 0.02 + X[self.time].rank(pct=True).fillna(0.5).to_numpy() ** 3
        return X, y, weight * recency / recency.mean()


def build(ctx):
    return RecencyWeights(ctx["time"])
