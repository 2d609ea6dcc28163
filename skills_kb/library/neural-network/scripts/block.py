"""A network with RealMLP's kind of inputs, trained by Muon. NumPy spares each fit the import of torch."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax
from skill_helpers.ranks import drawn_in, quantile_ranks
from skill_helpers.splits import holdout

DEFAULTS = {"layers": 3, "rate": 0.02, "dropout": 0.1, "decay": 0.05, "bins": 8, "length": 1.0}


class Inputs:
    """Numbers with their tails drawn in, each also as a few ramps between quantiles; flags for categories."""

    def __init__(self, X: pd.DataFrame, ctx: dict[str, Any], bins: int) -> None:
        self.numbers = {}
        names = [name for name in ctx["numeric"] if X[name].nunique(dropna=False) > 1]
        self.bins = min(bins, 240 // max(1, sum(X[name].nunique() > 8 for name in names)))
        for name in names:
            values = X[name].dropna().to_numpy()
            knots, ranks = quantile_ranks(values)
            spread = np.clip(values, *np.quantile(values, [0.01, 0.99])).std() or values.std() or 1.0
            self.numbers[name] = (knots, ranks, np.median(values), spread, X[name].hasnans)
        self.levels = {n: X[n].cat.codes.value_counts().index[:40].to_numpy() for n in ctx["categorical"]}
        self.centre = self.uncentred(X.iloc[:: 1 + len(X) // 5000]).mean(axis=0)

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        """In batches, since making them takes five times their memory."""
        inputs = np.empty((len(X), len(self.centre)), dtype="float32")
        for start in range(0, len(X), 10_000):
            inputs[start : start + 10_000] = self.uncentred(X[start : start + 10_000]) - self.centre
        return inputs

    def uncentred(self, X: pd.DataFrame) -> np.ndarray:
        parts = [np.zeros(len(X))]
        for name, (knots, ranks, middle, spread, holes) in self.numbers.items():
            values = np.nan_to_num(X[name].to_numpy(), nan=middle)
            rank, z = np.interp(values, knots, ranks), (values - middle) / spread
            parts.append((drawn_in(z) + ndtri(rank)) / 2 if len(knots) > 2 else rank * 2)
            parts += [X[name].isna().to_numpy()] * int(holes)
            if len(knots) > 8 and self.bins > 2:
                parts += [0.6 * np.clip(rank * self.bins - k, 0, 1) for k in range(self.bins)]
        for name, levels in self.levels.items():
            parts += list(X[name].cat.codes.to_numpy() == levels[:, None])
        return np.ascontiguousarray(np.array(parts, dtype="float32").T)


def orthogonal(M: np.ndarray) -> np.ndarray:
    """Roughly the same matrix with all its singular values at 1, by Newton-Schulz steps."""
    if len(M) > M.shape[1]:
        return orthogonal(M.T).T
    M = M / (np.linalg.norm(M) + 1e-12)
    for _ in range(4):
        square = M @ M.T
        M = 3.4445 * M + (2.0315 * (square @ square) - 4.775 * square) @ M
    return M


def forward(net: list[np.ndarray], Z: np.ndarray, masks: Any = None) -> list[np.ndarray]:
    """Each layer's values. `net` is a scale for each input, and then each layer's weights and biases."""
    layers = [Z * net[0]]
    for n in range(1, len(net) - 2, 2):
        layers.append(hidden := layers[-1] @ net[n])
        hidden += net[n + 1]
        hidden *= hidden > 0 if masks is None else (hidden > 0) & masks[n // 2]
    return [*layers, layers[-1] @ net[-2] + net[-1]]


def gradients(net: list[np.ndarray], Z: np.ndarray, layers: list[np.ndarray], slope: np.ndarray) -> list[Any]:
    found = []
    for n in range(len(layers) - 2, -1, -1):
        found += [slope.sum(axis=0), layers[n].T @ slope]
        slope = slope @ net[2 * n + 1].T
        slope *= layers[n] > 0 if n else Z
    return [slope.sum(axis=0), *found[::-1]]


class Network:
    def __init__(self, ctx: dict[str, Any]) -> None:
        width = 64 if ctx["rows"] < 3000 else 96 if ctx["rows"] < 15_000 else 128
        self.ctx, self.classes, self.settings = (
            ctx,
            ctx["n_classes"],
            DEFAULTS | {"width": width} | ctx["params"],
        )

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Network":
        ctx, self.inputs = self.ctx, Inputs(X, self.ctx, self.settings["bins"])
        self.centre, self.scale = (0, 1) if self.classes else (y.mean(), y.std() or 1.0)
        Y = np.eye(self.classes)[y] if self.classes else (y[:, None] - self.centre) / self.scale
        weight = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        data = (self.inputs(X), Y.astype("float32"), weight[:, None].astype("float32"))
        self.batch = int(np.clip(len(y) // 12, 16, 512))
        steps = int(self.settings["length"] * np.clip(500, 3 * len(y) / self.batch, 25 * len(y) / self.batch))
        kept, held = holdout(ctx, X, min(len(y) // 10, 5000) if len(y) >= 200 else 0, y)
        best = self.train(data, np.flatnonzero(kept), [part[held] for part in data], steps)
        if held.any() and (ctx["clock"] or best < steps / 3):
            # A short run that ends at a low rate beats the start of a long one, and can use every row.
            self.train(data, np.arange(len(y)), [part[:0] for part in data], min(steps, int(1.4 * best)))
        return self

    def train(self, data: Any, kept: np.ndarray, held: Any, steps: int) -> int:
        """Keep the running mean of the weights that did best on the held-out rows, and return its step."""
        rng, s, (Z, Y, weight) = np.random.default_rng(self.ctx["seed"]), self.settings, data
        sizes, net = [Z.shape[1], *[s["width"]] * s["layers"], Y.shape[1]], [np.ones(Z.shape[1])]
        for before, after in pairwise(sizes):
            net += [rng.normal(0, before**-0.5, (before, after)), np.zeros(after)]
        net[-2:] = [0.1 * net[-2], np.log(Y.mean(axis=0) + 1e-4) if self.classes else net[-1]]
        net = [part.astype("float32") for part in net]
        moments, squares, mean = ([np.zeros_like(part) for part in net] for _ in range(3))
        masks = rng.random((8 * self.batch, s["width"])) >= s["dropout"]
        order, lowest, best = np.arange(0), np.inf, steps
        for step in range(1, steps + 1):
            order = order if len(order) >= self.batch else rng.permutation(kept)
            rows, order = order[: self.batch], order[self.batch :]
            some = [masks[start : start + len(rows)] for start in rng.integers(7 * self.batch, size=len(net))]
            layers = forward(net, batch := Z[rows], some)
            slope = (softmax(layers[-1], axis=1) if self.classes else layers[-1]) - Y[rows]
            slope = np.sign(slope) if self.ctx["metric"] == "mae" else slope
            rate = s["rate"] * min(step / 10, 1, 1.5 * (1.02 - step / steps))
            for n, gradient in enumerate(gradients(net, batch, layers, slope * weight[rows])):
                moments[n] += 0.1 * (gradient - moments[n])
                if n % 2 and n < len(net) - 2:
                    net[n] *= 1 - rate * s["decay"]
                    net[n] -= 2 * rate * orthogonal(0.9 * moments[n] + 0.1 * gradient)
                else:  # Adam, for what is not a hidden layer's matrix.
                    squares[n] += max(0.02, 1 / step) * (gradient**2 - squares[n])
                    net[n] -= (0.15 if n else 1.0) * rate * moments[n] / (np.sqrt(squares[n]) + 1e-6)
                mean[n] += max(0.04, min(1, 4 / step)) * (net[n] - mean[n])
            if step == steps or (len(held[0]) and step % 25 == 0):
                # With no unit dropped, each layer after the first gets more than it was trained on.
                whole = [part * (1 - s["dropout"] * (n % 2) * (n > 1)) for n, part in enumerate(mean)]
                loss = self.loss(whole, *held)
                if loss < lowest or step == steps == best:
                    lowest, best, self.net = loss, step, whole
                elif step > 1.6 * best + 60 and loss > 1.01 * lowest:
                    break
        return best

    def loss(self, net: list[np.ndarray], Z: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> float:
        out = forward(net, Z)[-1]
        return (weight * (-Y * np.log(softmax(out, axis=1) + 1e-9) if self.classes else (out - Y) ** 2)).sum()

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        """In double precision, so that a row's result does not depend on the size of its batch."""
        parts = (self.inputs(X[start : start + 10_000]) for start in range(0, len(X), 10_000))
        return np.concatenate([forward(self.net, part.astype("float64"))[-1] for part in parts])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.outputs(X)[:, 0] * self.scale + self.centre

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return softmax(self.outputs(X), axis=1)


def build(ctx: dict[str, Any]) -> Network:
    return Network(ctx)
