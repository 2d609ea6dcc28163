"""The sandbox job that runs a recipe's script."""

from __future__ import annotations

import pickle
from typing import Any

from prism.runtime.jobs import run_text


def recipe_job(payload: dict[str, Any]) -> dict[str, Any]:
    """Fit on `table` or load the saved `fit`, then predict `rows`. `layout` overrides the script's."""
    import cloudpickle

    script = run_text(payload["script"], "<block pipeline.py>")
    script["LAYOUT"].update(payload.get("layout", {}))
    try:
        fitted = pickle.loads(payload["fit"]) if payload.get("fit") else script["fit"](payload["table"])
        predictions = None if payload["rows"] is None else fitted.predict(payload["rows"])
    except (ValueError, TypeError, script["InputError"]) as error:
        # The first sentence of scikit-learn's message is the cause; the rest is advice for programmers.
        return {"failed": "", "error": f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"}
    return {"predictions": predictions, "fit": cloudpickle.dumps(fitted) if payload.get("save") else None}
