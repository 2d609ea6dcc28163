"""Bring spellings of a category that differ in case, accents or separators to one form."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from skill_helpers.columns import per_value


def normalise(text: str) -> str:
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f"
    )
    # Only separators between letters go: "A-" and "1.5" keep their meaning.
    plain = re.sub(r"(?<=[^\W\d_])[\s_.,'/-]+(?=[^\W\d_])", "", plain)
    return " ".join(plain.split()).rstrip(".") or text


class NormaliseSpelling:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        keys = [self.ctx["group"], *self.ctx["entities"]]
        self.names = [name for name in self.ctx["categorical"] if name not in keys]
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        for name in self.names:
            X[name] = per_value(X[name], normalise).astype(object)
        return X


def build(ctx: dict[str, Any]) -> NormaliseSpelling:
    return NormaliseSpelling(ctx)
