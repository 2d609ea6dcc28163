"""Add the value of quantities that are written in mixed units."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import per_value

QUANTITY = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]*)")
UNITS = [
    {
        "": 1,
        "k": 1e3,
        "thousand": 1e3,
        "lakh": 1e5,
        "m": 1e6,
        "million": 1e6,
        "cr": 1e7,
        "crore": 1e7,
        "b": 1e9,
        "billion": 1e9,
    },
    {"mg": 1e-3, "g": 1, "kg": 1e3, "oz": 28.35, "lb": 453.6},
    {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.3},
    {"ml": 1e-3, "cl": 0.01, "l": 1, "gal": 3.785},
    {"kb": 1e-3, "mb": 1, "gb": 1e3, "tb": 1e6},
    {
        "sec": 1 / 60,
        "m": 1,
        "min": 1,
        "minute": 1,
        "h": 60,
        "hr": 60,
        "hour": 60,
        "day": 1440,
        "week": 10_080,
        "month": 43_830,
        "year": 525_960,
    },
]


def quantities(text: str) -> list[tuple[float, str]]:
    found = QUANTITY.findall(text[:60].lower().replace(",", ""))
    return [(float(number), unit.removesuffix("s") or unit) for number, unit in found]


def total(text: str, units: dict[str, float]) -> float:
    parts = [number * units.get(unit, np.nan) for number, unit in quantities(text)]
    return sum(parts) if parts else np.nan


class ConvertUnits:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.units = {}
        for name in self.ctx["categorical"]:
            sample = X[name].dropna().head(1000)
            seen = Counter(unit for text in sample for _, unit in quantities(text))
            units = max(UNITS, key=lambda family: sum(seen[unit] for unit in family))
            mixed = len({units[unit] for unit in seen if unit in units}) > 1
            if mixed and np.isfinite([total(text, units) for text in sample]).mean() > 0.7:
                self.units[name] = units
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, units in self.units.items():
            X[f"{name}__quantity"] = per_value(X[name], lambda text, u=units: total(text, u)).astype(float)
        return X


def build(ctx: dict[str, Any]) -> ConvertUnits:
    return ConvertUnits(ctx)
