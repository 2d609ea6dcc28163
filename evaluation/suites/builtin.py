"""A small suite that needs no download: three of scikit-learn's real tables and one simulated series."""

from __future__ import annotations

from pathlib import Path

from filelock import FileLock

from skills_kb import storage

FORMAT = 1


def builtin_suite() -> Path:
    root = storage.cache_folder() / "bench" / f"builtin-{FORMAT}"
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        if not (root / ".complete").exists():
            (root / "question_list.json").unlink(missing_ok=True)
            _build(root)
            (root / ".complete").touch()
    return root


def _build(root: Path) -> None:
    import numpy as np
    import pandas as pd
    from sklearn import datasets

    from evaluation.suites.make_task import Design, make_task

    for name, task in (
        ("breast_cancer", "classification"),
        ("wine", "classification"),
        ("diabetes", "regression"),
    ):
        loaded = getattr(datasets, f"load_{name}")(as_frame=True)
        make_task(loaded.frame, Design(name, ["target"], task, description=loaded.DESCR), root)

    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=240)
    shops = []
    for shop, level in (("north", 80), ("south", 120)):
        offer = rng.random(len(days)) < 0.2
        sales = level + 0.2 * np.arange(len(days)) + 25 * (days.day_of_week >= 5) + 15 * offer
        sales = (sales + rng.normal(0, 5, len(days))).round()
        shops.append(pd.DataFrame({"date": days, "shop": shop, "offer": offer.astype(int), "sales": sales}))
    frame = pd.concat(shops, ignore_index=True)
    about = "Simulated daily sales of two shops."
    design = Design("simulated_sales", ["sales"], "forecasting", "date", ["shop"], description=about)
    make_task(frame, design, root, frame["date"])
