"""Add the numbers, or the clock time, found inside short strings."""

import re
from typing import Any

import numpy as np
import pandas as pd

# A minus counts only at the start of a word, so that "18-25" is two positive numbers.
NUMBER = re.compile(r"(?:(?<![\w.)%])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
CLOCK = re.compile(r"\s*(\d{1,3}):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?)?\s*", re.IGNORECASE)


def numbers_in(text: str) -> list[float]:
    if clock := CLOCK.fullmatch(text):
        hours, minutes, seconds, half = clock.groups()
        hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
        found = [hour + int(minutes) / 60 + int(seconds or 0) / 3600]
    else:
        found = [float(number.replace(",", "")) for number in NUMBER.findall(text[:200])]
    return [*(n if abs(n) < 1e15 else np.nan for n in found), np.nan, np.nan, np.nan][:3]


def parse(column: pd.Series) -> pd.DataFrame:
    codes, distinct = pd.factorize(column)
    return pd.DataFrame(np.array([numbers_in(text) for text in [*distinct, ""]])[codes])


class NumbersInStrings:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        self.positions = {}
        for name in self.ctx["categorical"] + self.ctx["text"]:
            sample = X[name].dropna().head(3000)
            if len(sample) and sample.map(len).median() <= 80 and len(self.positions) < 20:
                found = parse(sample)
                if useful := [k for k in found if found[k].notna().mean() >= 0.3 and found[k].nunique() > 2]:
                    self.positions[name] = useful
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name, positions in self.positions.items():
            found = parse(X[name])
            X = X.assign(**{f"{name}__number_{k + 1}": found[k] for k in positions})
        return X


def build(ctx: dict[str, Any]) -> NumbersInStrings:
    return NumbersInStrings(ctx)
