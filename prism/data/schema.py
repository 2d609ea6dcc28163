"""The schema: how a run's tables are read, and how its predictions are written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeAlias

from prism.runtime.reading.model import FileFormat

# Plain data, because it is stored, sent to the sandbox and written into scripts.
Spec: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class SubmissionLayout:
    """A sample submission's `header`. `renamed` maps the keys onto their names there, and `numbered` gives
    the first value of an id that only counts the rows."""

    header: list[str]
    renamed: dict[str, str]
    numbered: dict[str, int]


@dataclass(frozen=True)
class Schema:
    """All that is needed to read a run's tables again and to write its predictions."""

    # What the user stated: reading options, the id, and the columns whose spelling is kept.
    reading: dict[str, Any] = field(default_factory=dict)
    id: str | None = None
    verbatim: tuple[str, ...] = ()
    # A recipe's join of SQLite tables (`on`, `how`, `tables`), and its words for a missing value.
    join: Spec | None = None
    missing: tuple[Any, ...] | None = None
    # How the files were read. A DataFrame has the default format, a plain CSV.
    training_file: FileFormat = field(default_factory=FileFormat)
    rows_file: FileFormat | None = None
    # The features and the targets, as `Column.spec` and `Target.spec` give them.
    columns: tuple[Spec, ...] = ()
    target_columns: tuple[Spec, ...] = ()
    weight: str | None = None
    # The plan by which `history_table` orders and aggregates the training rows, where time matters.
    history: Spec | None = None
    # How inner splits follow time and groups, as `split_spec` gives it; None if they are random.
    split: Spec | None = None
    # What each feature was like in training, against which later batches are checked.
    expected: dict[str, Spec] = field(default_factory=dict)
    # The prediction table: the keys that are copied from the rows to predict, then the outputs.
    keys: tuple[str, ...] = ()
    outputs: tuple[Spec, ...] = ()
    submission: SubmissionLayout | None = None
    # The features that the training table held as text, and the columns that a plain parser would misread:
    # numbers with marks or units, dates such as "3rd Sept", and labels in another Unicode spelling.
    text: tuple[str, ...] = ()
    irregular: tuple[str, ...] = ()
    # The training file's separator and decimal mark, for a later file whose few rows leave the mark open.
    decimal_with: dict[str, str] = field(default_factory=dict)
    # The related `tables`, their `links` and `summaries`, and the `keys` among the columns that are no
    # features; see docs/related.md.
    related: Spec | None = None

    @property
    def links(self) -> list[Spec]:
        return self.related["links"] if self.related else []

    def to_dict(self) -> dict[str, Any]:
        """The `layout` of run.json."""
        layout: dict[str, Any] = {n: list(v) if type(v) is tuple else v for n, v in vars(self).items()}
        layout["submission"] = self.submission and asdict(self.submission)
        for name in ("training_file", "rows_file"):
            layout[name] = layout[name] and layout[name]._asdict()
        layout["weight"] = self.weight and {"name": self.weight, "kind": "numeric"}
        # In format 1, these keys say by their presence that they apply.
        optional = ("history", "submission", "decimal_with", "related")
        return {name: value for name, value in layout.items() if value or name not in optional}

    @classmethod
    def from_dict(cls, layout: Mapping[str, Any]) -> Schema:
        """Opens the `layout` of any run.json, a recipe's too. Older ones do not record the files' formats."""
        found = with_tuples({f.name: layout[f.name] for f in fields(cls) if layout.get(f.name) is not None})
        for name in {"training_file", "rows_file"} & set(found):
            found[name] = FileFormat(**with_tuples(found[name]))
        if "submission" in found:
            found["submission"] = SubmissionLayout(**found["submission"])
        if isinstance(found.get("weight"), dict):
            found["weight"] = found["weight"]["name"]
        return cls(**found)


def with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
