"""The profile: frozen, plain data that says what a table holds and what makes it hard."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Kind = Literal["numeric", "numeric_text", "categorical", "text", "date", "identifier", "constant", "media"]
TaskKind = Literal["classification", "regression", "forecasting"]
Modality = Literal["tabular", "tabular_text", "text", "time_series"]

FEATURE_KINDS = ("numeric", "numeric_text", "categorical", "text", "date")


@dataclass(frozen=True)
class Options:
    """The options of `profile`. `decimals` are the decimal marks of the training file and the test file.
    `keys` are ignored columns that still tell rows apart, as a panel's time and entities do."""

    task: str | None = None
    metric: str | None = None
    id_column: str | None = None
    group: str | None = None
    ignore: Collection[str] = ()
    dayfirst: bool | None = None
    unattended: bool = False
    seed: int = 0
    decimals: tuple[str, str] = (".", ".")
    keys: Sequence[str] = ()


@dataclass(frozen=True)
class Column:
    """One input column. `parse` holds what is needed to read it the same way in every file."""

    name: str
    kind: Kind
    distinct: int
    missing: float
    parse: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    examples: tuple[str, ...] = ()

    def spec(self) -> dict[str, Any]:
        """The plain description that `profilers.parsing.typed_frame` takes."""
        return {"name": self.name, "kind": self.kind, **self.parse}


@dataclass(frozen=True)
class Target:
    """One column to predict. `classes` are spelled as in the file; a label's code is its position."""

    name: str
    task: TaskKind
    metric: str
    rows: int
    classes: tuple[str, ...] = ()
    parse: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)

    def spec(self) -> dict[str, Any]:
        """The plain description that `profilers.parsing.target_values` takes."""
        return {"name": self.name, "task": self.task, "classes": list(self.classes), **self.parse}


@dataclass(frozen=True)
class Challenge:
    """Something that makes the task hard. `evidence` gives figures and column names, never cell values."""

    tag: str
    evidence: str
    severity: float = 0.5
    target: str | None = None
    columns: tuple[str, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """`group` names the column whose rows must share a fold; `keep_duplicates_together` asks the same
    for repeated rows. Warnings need the user's attention; notes say what was done."""

    rows: int
    modality: Modality
    columns: tuple[Column, ...]
    targets: tuple[Target, ...] = ()
    challenges: tuple[Challenge, ...] = ()
    id_column: str | None = None
    group: str | None = None
    keep_duplicates_together: bool = False
    series: dict[str, Any] | None = None
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def features(self) -> tuple[Column, ...]:
        """The columns that a pipeline may learn from."""
        return tuple(column for column in self.columns if column.kind in FEATURE_KINDS)

    def challenges_for(self, target: str) -> tuple[Challenge, ...]:
        """The table's challenges and this target's own, the most severe first."""
        found = [c for c in self.challenges if c.target in (None, target)]
        return tuple(sorted(found, key=lambda c: -c.severity))

    def to_dict(self) -> dict[str, Any]:
        # `asdict` copies every figure, which takes a second for a wide table.
        return asdict(replace(self, columns=())) | {"columns": tuple(dict(vars(c)) for c in self.columns)}
