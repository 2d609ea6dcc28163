"""The expected output of an instruction-following task.

The benchmark ships none, since it depends on the installed scikit-learn. This is written apart from the
agent's recipe runner: the two agreeing is then evidence.
"""

from __future__ import annotations

import hashlib
import json
import threading
import warnings
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from evaluation import tables
from skills_kb import storage
from skills_kb.files import file_hash, write_text

FORMAT = 1
MODEL_MODULES = ("linear_model", "tree", "naive_bayes", "svm", "neural_network", "neighbors", "ensemble")
ONE_TARGET_ONLY = ("LogisticRegression", "GaussianNB", "LinearSVC")
# The thread limit is global to the process.
_fitting = threading.Lock()


def cache_folder() -> Path:
    return storage.cache_folder() / "bench" / "if-reference"


def reference_output(source: Path, spec: dict[str, Any]) -> Path:
    """The path of the reference's predictions, cached by data, parameters and library versions."""
    train, test = (source / f"{stem}.{spec['save_file_type']}" for stem in ("train_v1_no_err", "val_v1"))
    versions = [metadata.version(name) for name in ("scikit-learn", "pandas", "numpy", "scipy")]
    key = json.dumps([FORMAT, spec, file_hash(train), file_hash(test), versions], sort_keys=True)
    path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.csv"
    with _fitting:
        if not path.exists():
            write_text(path, _predict(_read(train), _read(test), spec).to_csv(index=False))
    return path


def _read(path: Path) -> pd.DataFrame:
    frame = tables.read(path, keep_default_na=False, na_values=[""])
    # scikit-learn's imputer takes NaN for missing, and None for a value.
    return frame.where(frame.notna(), float("nan"))


def _predict(train: pd.DataFrame, test: pd.DataFrame, spec: dict[str, Any]) -> pd.DataFrame:
    targets, features = spec["target"], spec["selected_features"]
    train = train.dropna(subset=targets)
    pipeline = _pipeline(spec)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        pipeline.fit(train[features], train[targets] if len(targets) > 1 else train[targets[0]])
        values = pipeline.predict(test[features])
    output = pd.DataFrame(values.reshape(len(test), -1), columns=targets)
    output.insert(0, tables.ID, test[tables.ID].to_numpy())
    return output


def _pipeline(spec: dict[str, Any]) -> Any:
    modules = (import_module(f"sklearn.{name}") for name in MODEL_MODULES)
    home = next((module for module in modules if hasattr(module, spec["model_type"])), None)
    if home is None:
        raise ValueError(f"unknown model_type {spec['model_type']!r}")
    model = getattr(home, spec["model_type"])()
    if "random_state" in model.get_params():
        model.set_params(random_state=spec["random_state"])
    if len(spec["target"]) > 1 and spec["model_type"] in ONE_TARGET_ONLY:
        model = MultiOutputClassifier(model)
    steps = {
        "numerical": [SimpleImputer(strategy=spec["imputer_type"]), StandardScaler()],
        "categorical": [
            SimpleImputer(strategy="most_frequent"),
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        ],
    }
    kinds = spec["column_type_inference"]
    branches = [
        (make_pipeline(*chain), [name for name in spec["selected_features"] if kinds[name] == kind])
        for kind, chain in steps.items()
    ]
    return make_pipeline(make_column_transformer(*branches), model)
