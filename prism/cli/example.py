"""`prism example`: a whole run on real data that ships with scikit-learn."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from prism.cli.run import flag, start

TARGET = "diagnosis"


def example(
    out: Annotated[Path | None, flag(None, "DIR", "By default, a new folder under prism-runs/.")] = None,
    budget: Annotated[float, flag(None, "SECONDS", "Wall-time ceiling; 300 by default.")] = 300,
    trials: Annotated[int | None, flag(None, "N", "Stop after this many trials.")] = None,
) -> None:
    """Run on the Breast Cancer Wisconsin data (Wolberg, Street and Mangasarian; CC BY 4.0)."""
    import pandas as pd
    from sklearn.datasets import load_breast_cancer
    from sklearn.metrics import f1_score

    from prism.run.folder import PREDICTION, new_folder
    from profilers.errors import InputError

    out = out or new_folder("example")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    data = load_breast_cancer(as_frame=True)
    table = data.data.assign(**{TARGET: data.target_names[data.target]}).rename_axis("id").reset_index()
    test = table.sample(frac=0.25, random_state=0)
    table.drop(index=test.index).to_csv(out / "train.csv", index=False)
    test.drop(columns=TARGET).to_csv(out / "test.csv", index=False)

    flags = {"target": TARGET, "id": "id", "out": out, "budget": budget, "trials": trials}
    start(out / "train.csv", out / "test.csv", flags, None, None)
    score = f1_score(test[TARGET], pd.read_csv(out / PREDICTION)[TARGET], average="macro")
    print(f"On the {len(test)} rows whose labels were held back, macro-F1 is {score:.3f}.")
