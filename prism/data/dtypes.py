"""Give a prediction table the column types that a Python caller expects."""

from __future__ import annotations

from typing import Any

import pandas as pd

from prism.runtime.reading import from_frame


def restore_types(
    table: pd.DataFrame, layout: dict[str, Any], originals: dict[str, pd.Series]
) -> pd.DataFrame:
    """Labels and keys pass through PRISM as text. `originals` holds the values that the caller gave for some
    of them; the others become numbers only where that loses nothing of their spelling."""
    numbers = {output["name"] for output in layout.get("outputs", []) if output["holds"] != "label"}
    columns = {}
    for name, column in table.items():
        if name in numbers:
            column = column.astype("float64")
        elif name in originals:
            given = originals[name].dropna()
            spelled = from_frame(given.reset_index(drop=True).to_frame(name), verbatim=True)[name]
            known = dict(zip(spelled, given, strict=True))
            column = (
                column.astype(object).map(lambda text, known=known: known.get(text, text)).infer_objects()
            )
        else:
            column = lossless_numbers(column)
        columns[name] = column
    return pd.DataFrame(columns)


def lossless_numbers(column: pd.Series) -> pd.Series:
    for dtype in ("int64", "float64"):
        try:
            numbers = column.astype(dtype)
        except (ValueError, TypeError, OverflowError):
            continue
        if (numbers.astype(str) == column.astype(str)).all():
            return numbers
    return column
