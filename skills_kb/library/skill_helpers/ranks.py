"""Tame a skewed column for a model that measures distances or follows gradients."""

import numpy as np


def quantile_ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct quantiles, and the rank of each strictly between 0 and 1, to interpolate others' ranks."""
    knots, counts = np.unique(np.quantile(values, np.linspace(0, 1, 201)), return_counts=True)
    return knots, (counts.cumsum() - counts / 2) / 201


def drawn_in(standardised: np.ndarray) -> np.ndarray:
    """Nearly the same values close to 0, and none beyond 4 either way."""
    bounded = standardised.clip(-1e3, 1e3)
    return bounded / np.sqrt(1 + (bounded / 4) ** 2)
