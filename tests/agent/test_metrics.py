import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from prism.validation.metrics import METRICS

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 5))
def test_classification_metrics_equal_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), rng.integers(classes, size=40)]
    # Rounding makes ties, which ROC-AUC must split evenly.
    proba = rng.dirichlet(np.ones(classes), len(y)).round(1) + 0.01
    proba /= proba.sum(axis=1, keepdims=True)
    weight, labels = rng.uniform(0.5, 2, len(y)), proba.argmax(axis=1)
    areas = [sk.roc_auc_score(y == k, proba[:, k], sample_weight=weight) for k in range(classes)]
    expected = {
        "macro_f1": sk.f1_score(y, labels, average="macro", sample_weight=weight),
        "accuracy": sk.accuracy_score(y, labels, sample_weight=weight),
        "balanced_accuracy": sk.balanced_accuracy_score(y, labels, sample_weight=weight),
        "log_loss": sk.log_loss(y, proba, sample_weight=weight),
        "roc_auc": np.mean(areas),
    }
    assert {name: METRICS[name].score(y, proba, weight) for name in expected} == pytest.approx(expected)


@given(seeds)
def test_regression_metrics_equal_scikit_learns(seed):
    y, values, weight = np.random.default_rng(seed).lognormal(size=(3, 30))
    expected = {
        "r2": sk.r2_score(y, values, sample_weight=weight),
        "rmse": sk.root_mean_squared_error(y, values, sample_weight=weight),
        "mae": sk.mean_absolute_error(y, values, sample_weight=weight),
        "rmsle": sk.root_mean_squared_log_error(y, values, sample_weight=weight),
    }
    assert {name: METRICS[name].score(y, values, weight) for name in expected} == pytest.approx(expected)
