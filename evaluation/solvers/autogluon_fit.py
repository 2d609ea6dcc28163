"""Run by AutoGluon's interpreter, where this project is not installed. Its argument is the job, as JSON."""

import json
import runpy
import sys
import time
from importlib import metadata
from pathlib import Path
from typing import Any


def main(job: dict[str, Any]) -> None:
    from autogluon.tabular import TabularPredictor

    tables = runpy.run_path(job["reader"])
    targets = runpy.run_path(str(Path(__file__).with_name("targets.py")))
    train, test = (tables["read"](Path(job[name])) for name in ("train", "test"))
    features = [name for name in test if name in train and name != job["id"]]
    output = tables["keys"](Path(job["test"]), job["id"])
    fitted = {}
    for done, target in enumerate(job["targets"]):
        y = targets["to_fit"](train[target], job["metric"], Path(job["train"]), tables["keys"])
        kind = "binary" if y.nunique() == 2 else "multiclass"
        predictor = TabularPredictor(
            target,
            problem_type=kind if job["task"] == "classification" else "regression",
            eval_metric=targets["autogluon_metric"](job["metric"], kind),
            path=str(Path(job["scratch"]) / f"model-{done}"),
            learner_kwargs={"random_state": job["seed"]},
        ).fit(
            train[features].iloc[y.index].assign(**{target: y.to_numpy()}),
            presets=job["presets"],
            time_limit=max(1.0, (job["ends"] - time.time()) / (len(job["targets"]) - done)),
            num_cpus=job["threads"],
            num_gpus=0,
            # Parallel folds, and the test of stacking in a subprocess, would each start a Ray cluster.
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            ds_args={"memory_safe_fits": False, "enable_ray_logging": False},
            **job["stacking"],
        )
        output = output.assign(**targets["predicted"](predictor, test[features], target, job["metric"]))
        fitted[target] = {"best": predictor.model_best, "models": predictor.model_names()}
    output.to_csv(Path(job["out"]) / "prediction.csv", index=False)
    record = {"format": 1, "version": metadata.version("autogluon.tabular"), "targets": fitted}
    (Path(job["out"]) / "autogluon.json").write_text(json.dumps(record, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
