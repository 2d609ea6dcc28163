"""The dataset: a run's tables, read, profiled and typed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from prism.data.schema import Schema
from prism.data.sources import labelled_rows
from profilers.model import Profile, Target

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Dataset:
    """The training rows and the rows to predict, with the schema that they were read by and their profile.

    `X` and `X_new` hold the typed features. `table` and `rows` hold the other columns of the same rows, as
    they were read: targets, weights, ids, constants and dropped columns. The keys and the group are there
    even if they are features. Where time matters, the training rows are the `timeline`'s history.
    """

    schema: Schema
    profile: Profile
    timeline: Timeline | None
    table: pd.DataFrame
    X: pd.DataFrame
    rows: pd.DataFrame | None
    X_new: pd.DataFrame | None

    def training(self, target: Target) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        """The features, target and weights of all the rows that the final fit may use."""
        return labelled_rows(self.table, self.X, self.schema, target.spec())

    def column(self, name: str, target: Target) -> pd.Series:
        """Any column for the same rows: as it was read if `table` has it, else the typed feature."""
        source = self.table if name in self.table else self.X
        return labelled_rows(self.table, source[[name]], self.schema, target.spec())[0][name]
