"""The Python interface."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from prism.launch import launch
from prism.run.config import configured
from prism.run.context import Source
from prism.run.folder import PREDICTION
from prism.run.record import read_record
from prism.run.settings import Settings
from profilers.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


class Result:
    """A finished run. `Result(folder)` opens an earlier one."""

    def __init__(
        self, out: str | os.PathLike[str], *, sandbox: str | None = None, allow_unisolated: bool = False
    ) -> None:
        self.out = Path(out).resolve()
        self.record = read_record(self.out)
        self._sandbox = sandbox
        self._allow_unisolated = allow_unisolated
        self._train: Source | None = None
        self._types: dict[str, Any] = {}

    @property
    def scores(self) -> dict[str, float | None]:
        """Each target's validation score in its metric; None where nothing could be validated."""
        return {target["name"]: target["score"] for target in self.record["targets"]}

    @property
    def score(self) -> float | None:
        """The validation score; for several targets, the mean."""
        scores = [score for score in self.scores.values() if score is not None]
        return sum(scores) / len(scores) if scores else None

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        """The contents of `prediction.csv`; None if there were no rows to predict."""
        import pandas as pd

        if not (self.out / PREDICTION).exists():
            return None
        text = pd.read_csv(self.out / PREDICTION, dtype=str, keep_default_na=False, skip_blank_lines=False)
        return self._typed(text, self._types)

    def predict(self, rows: Table) -> pd.DataFrame:
        """Predict new rows with the saved fit."""
        from prism.predict import predict_rows

        source = as_source(rows)
        options: dict[str, Any] = {"sandbox_url": self._sandbox, "allow_unisolated": self._allow_unisolated}
        table = predict_rows(self.out, source, train=self._train, say=warnings.warn, **options)
        if not isinstance(source, Path) and len(source) == len(table):
            table.index = source.index
        return self._typed(
            table, {**self._types, **column_types(source, self.record["layout"].get("keys", []))}
        )

    def _typed(self, table: pd.DataFrame, types: dict[str, Any]) -> pd.DataFrame:
        """Labels and keys take the types that the caller's DataFrames had, so that they compare equal."""
        from prism.data.dtypes import restore_types

        return restore_types(table, self.record.get("layout", {}), types)

    def __repr__(self) -> str:
        return f"Result(out={str(self.out)!r}, scores={self.scores})"


def solve(
    train: Table, target: str | Sequence[str] = (), test: Table | None = None, **options: Any
) -> Result:
    """Search for a pipeline that predicts `target`, and apply it to `test`.

    `options` are the flags of `prism run`, with underscores: `id`, `out`, `metric`, `budget`, `trials`,
    `seed`, `model` and so on; the environment and the configuration file supply those not given. Raises
    InputError if the input is at fault.
    """
    known = [field.name for field in fields(Settings)]
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"solve() has no option {unknown[0]!r}; the options are {', '.join(known)}")
    valid = None if options.get("valid") is None else as_source(options["valid"])
    options["valid"] = valid if isinstance(valid, Path) else None
    settings = Settings(**configured({"target": target, **options}))
    settings.check_validation(valid is not None)
    training, testing = as_source(train), None if test is None else as_source(test)
    out = launch(training, testing, settings, valid=valid)
    result = Result(out, sandbox=settings.sandbox, allow_unisolated=settings.allow_unisolated)
    result._train = None if isinstance(training, Path) else training
    result._types = column_types(training, settings.target)
    result._types |= column_types(testing, result.record.get("layout", {}).get("keys", []))
    return result


def as_source(table: Table) -> Source:
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser()
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a path or a pandas DataFrame, not {type(table).__name__}.")
    return table


def column_types(source: Source | None, names: Sequence[str]) -> dict[str, Any]:
    """The distinct values of these columns, if they came in a DataFrame."""
    if source is None or isinstance(source, Path):
        return {}
    return {str(name): column.drop_duplicates() for name, column in source.items() if str(name) in names}
