"""LightGBM with its defaults and text columns as categories: the floor that any agent should clear."""

from __future__ import annotations

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from evaluation import tables
from evaluation.attempt import Attempt
from evaluation.solvers import targets
from evaluation.solvers.brief import read_request
from skills_kb.files import write_text


def solve(attempt: Attempt) -> None:
    request = read_request(attempt)
    train, test = tables.read(request.train), tables.read(request.test)
    features = [name for name in test if name in train and name != request.id]
    both = pd.concat([train[features], test[features]], ignore_index=True)
    for name in both:
        if not pd.api.types.is_numeric_dtype(both[name]):
            both[name] = both[name].astype("str").astype("category")
    both.columns = [f"f{i}" for i in range(len(features))]  # LightGBM refuses some characters in names
    known, unknown = both.iloc[: len(train)], both.iloc[len(train) :]
    output = tables.keys(request.test, request.id)
    kind = LGBMClassifier if request.task == "classification" else LGBMRegressor
    for target in request.targets:
        y = targets.to_fit(train[target], request.metric, request.train, tables.keys)
        model = kind(random_state=attempt.settings.seed, n_jobs=attempt.settings.threads, verbose=-1)
        model.fit(known.iloc[y.index], y.infer_objects())
        output = output.assign(**targets.predicted(model, unknown, target, request.metric))
    write_text(attempt.out / "prediction.csv", output.to_csv(index=False))
