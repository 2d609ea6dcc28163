"""Add the position of labels that belong to a familiar scale."""

import re
from typing import Any

import numpy as np
import pandas as pd

SCALES = [
    "none,very low,low,mild,medium,moderate,normal,high,severe,very high,extreme,critical",
    "terrible,very poor,very bad,poor,bad,below average,fair,average,satisfactory,"
    "above average,good,very good,excellent",
    "no,never,rarely,seldom,occasionally,sometimes,often,frequently,usually,very often,always",
    "never,yearly,quarterly,monthly,weekly,daily",
    "strongly disagree,disagree,neutral,agree,strongly agree",
    "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
    "xs,s,small,m,medium,l,large,xl,extra large,xxl",
    "none,primary,secondary,high school,some college,associate,college,bachelor,master,phd,doctorate",
    "intern,beginner,entry,junior,intermediate,mid,senior,advanced,lead,expert,executive",
    "basic,bronze,standard,silver,gold,premium,platinum,diamond",
]


def plain(text: str) -> str:
    return re.sub(r"(?<=..)('?s)?( degree| level)?$", "", re.sub(r"[\s_-]+", " ", text.lower()).strip())


class OrderedWords:
    def __init__(self, ctx: dict[str, Any]) -> None:
        self.ctx = ctx

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        scales = [{plain(word): k for k, word in enumerate(scale.split(","))} for scale in SCALES]
        self.positions = {}
        for name in self.ctx["categorical"]:
            if 3 <= len(levels := X[name].dropna().unique()) <= 12:
                matches = ({v: scale[plain(v)] for v in levels if plain(v) in scale} for scale in scales)
                if len(best := max(matches, key=len)) >= max(3, len(levels) - 1):
                    self.positions[name] = best
        return self.transform(X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(
            **{f"{name}__order": X[name].map(at).astype(float) for name, at in self.positions.items()}
        )


def build(ctx: dict[str, Any]) -> OrderedWords:
    return OrderedWords(ctx)
