"""Entry points of sandbox jobs. Each takes a payload, and none is given the labels that it is scored on."""

from __future__ import annotations

import linecache
import pickle
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from prism.runtime.postprocess import adapt_adjustment, adjust, learn_adjustment
from prism.runtime.stages import Features, Learner, Member, Step


def run_text(text: str, filename: str) -> dict[str, Any]:
    """Run source text so that tracebacks can quote it."""
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace: dict[str, Any] = {"__name__": "pipeline"}
    exec(compile(text, filename, "exec", dont_inherit=True), namespace)
    return namespace


def load_steps(blocks: list[dict[str, Any]]) -> list[Step]:
    return [
        Step(b["stage"], b["name"], run_text(b["text"], f"<block {b['name']}>")["block"], b["params"])
        for b in blocks
    ]


def guarded(work: Callable[[dict[str, Any]], dict[str, Any]], payload: dict[str, Any]) -> dict[str, Any]:
    """Do the work. If a block fails, return its name and the part of the traceback that is its own."""
    warnings.simplefilter("ignore")
    try:
        return work(payload)
    except RuntimeError as error:
        cause, block = error.__cause__, getattr(error, "block", None)
        if cause is None or block is None:
            raise
        frames = [f for f in traceback.extract_tb(cause.__traceback__) if f.filename.startswith("<block ")]
        lines = [f"  {f.filename}, in {f.name}: {f.line}\n" for f in frames]
        return {"failed": block, "error": "".join([*lines, f"{type(cause).__name__}: {cause}"])[-3000:]}


def fold_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Fit on one fold's training rows and predict its validation rows.

    The transformed frames go back as opaque bytes, which a later job on the same fold may start from.
    With `may_skip`, no model is fitted if the blocks leave the frames as they were.
    """
    steps, ctx = load_steps(payload["blocks"]), payload["ctx"]
    given = payload["data"]
    X, y, weight, X_valid = pickle.loads(given) if isinstance(given, bytes) else given
    before = (X, X_valid, pd.Series(y), pd.Series(weight, dtype="float64"))
    started = time.perf_counter()
    features = Features(steps, ctx)
    X, y, weight = features.fit_transform(X, y, weight)
    X_valid = features.transform(X_valid)
    prepared = time.perf_counter()
    after = (X, X_valid, pd.Series(y), pd.Series(weight, dtype="float64"))
    if payload["may_skip"] and all(old.equals(new) for old, new in zip(before, after, strict=True)):
        return {"unchanged": True}
    return {
        "frames": pickle.dumps((X, y, weight, X_valid), protocol=5) if features.steps else None,
        "predictions": Learner(steps, ctx).fit(X, y, weight).predict(X_valid),
        "feature_seconds": prepared - started,
    }


def adjustment_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Fit a postprocess block on some out-of-fold predictions and apply it to others."""
    (step,), ctx = load_steps(payload["blocks"]), payload["ctx"]
    state = learn_adjustment(step, ctx, payload["fit_predictions"], payload["y"])
    adapted = adapt_adjustment(step, state, ctx, payload["apply_predictions"])
    return {"state": state, "predictions": adjust(step, adapted, ctx, payload["apply_predictions"])}


def adaptation_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Show each postprocess block, in turn, the final predictions that it will be applied to."""
    predictions, ctx, states = payload["predictions"], payload["ctx"], []
    for step, state in zip(load_steps(payload["blocks"]), payload["states"], strict=True):
        states.append(adapt_adjustment(step, state, ctx, predictions))
        predictions = adjust(step, states[-1], ctx, predictions)
    return {"states": states}


def shuffle_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Predict the validation rows as they are, then with each column shuffled in turn."""
    member = Member(load_steps(payload["blocks"]), payload["ctx"])
    member.fit(payload["X"], payload["y"], payload["weight"])
    rows, rng = payload["X_valid"], np.random.default_rng(payload["ctx"]["seed"])
    copies = [rows]
    for name in payload["columns"]:
        copies.append(rows.copy())
        copies[-1][name] = rows[name].to_numpy()[rng.permutation(len(rows))]
    if any(block["params"].get("forecaster") for block in payload["blocks"]):
        return {"predictions": np.concatenate([member.predict(copy) for copy in copies])}
    return {"predictions": member.predict(pd.concat(copies, ignore_index=True))}


def share_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Run the script's own code for one pipeline: fit it or load its saved fit, and predict."""
    try:
        import cloudpickle
    except ImportError:
        from joblib.externals import cloudpickle

    script = run_text(payload["script"], "<block pipeline.py>")
    if payload.get("fit"):
        member = pickle.loads(payload["fit"])
    else:
        ensemble = script["plan"]()[payload["ensemble"]]
        share = ensemble.shares[payload["share"]]
        if not payload.get("sample"):
            share = share._replace(rows=None)  # The caller has picked the rows already.
        member = script["fit_share"](ensemble, share, payload.pop("X"), payload["y"], payload["weight"])
    X_new = payload["X_new"]
    return {
        "predictions": None if X_new is None else member.predict(X_new),
        "fit": cloudpickle.dumps(member) if payload.get("save") else None,
    }


def combine_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Run the script's own code to blend and postprocess one target's predictions."""
    script = run_text(payload["script"], "<block pipeline.py>")
    ensemble = script["plan"]()[payload["ensemble"]]
    blend, final = script["combine"](ensemble, payload["members"], len(payload["members"][0]))
    return {"blend": blend, "predictions": final}
