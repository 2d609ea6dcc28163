"""The time of a table's rows, where the rows to predict come later."""

from typing import Any

import numpy as np
import pandas as pd


def time_proxies(X: pd.DataFrame, ctx: dict[str, Any]) -> list[str]:
    """The columns that rise or fall with time so steadily that they do little but name it."""
    if not ctx["clock"]:
        return []
    rows = np.linspace(0, len(X) - 1, min(len(X), 5000)).astype(int)
    ranks = X[ctx["numeric"] + ctx["dates"]].iloc[rows].rank()
    ranks = ranks.loc[:, ranks.nunique() > 1]
    order = pd.Series(ctx["units"][rows], index=ranks.index).rank()
    # Ties keep a column such as the year from following time closely, so it is compared with its best case.
    steady = []
    for name, column in ranks.items():
        known = column.notna().to_numpy()
        best = (
            np.corrcoef(np.sort(column[known]), np.sort(order[known]))[0, 1] if order[known].std() else np.nan
        )
        steady += [str(name)] if abs(column.corr(order)) > 0.97 * best and best > 0.5 else []
    return steady


def times_of(X: pd.DataFrame, ctx: dict[str, Any]) -> np.ndarray:
    """Each row's time, by those columns of the clock that have reached this block; 0 if none has."""
    months, total = "jan feb mar apr may jun jul aug sep oct nov dec", np.zeros(len(X))
    for name in filter(X.__contains__, ctx["clock"]):
        column = X[name]
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif column.dtype.kind != "f":
            named = (
                column.astype(str).str[:3].str.lower().map({m: n for n, m in enumerate(months.split(), 1)})
            )
            column = named.fillna(pd.to_numeric(column, errors="coerce"))
        total += ctx["clock"][name] * column.to_numpy(dtype="float64")
    return total
