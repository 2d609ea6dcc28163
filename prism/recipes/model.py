"""The recipe format. docs/recipes.md describes every field."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from prism.runtime.reading.encoding import read_text
from prism.trials.pipeline import source_fault
from profilers.errors import InputError

Number = int | Annotated[float, Field(allow_inf_nan=False)]
Bound = Number | Annotated[str, AfterValidator(lambda text: date.fromisoformat(text).isoformat())]


class RecipeError(InputError):
    """The recipe is at fault, and not the files or the options."""


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Join(Part):
    """Joins the tables of an SQLite file; all of them, unless `tables` names some."""

    on: list[str] = Field(min_length=1)
    how: Literal["inner", "left", "outer"] = "inner"
    tables: list[str] = []


class Filter(Part):
    """A condition that training rows must meet, or with `invert` must not meet."""

    column: str
    min: Bound | None = None
    max: Bound | None = None
    above: Bound | None = None
    below: Bound | None = None
    values: list[bool | Number | str] | None = None
    invert: bool = False
    missing: Literal["keep", "drop"] = "keep"

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        bounds = [bound for bound in (self.min, self.max, self.above, self.below) if bound is not None]
        if not bounds and self.values is None and (self.missing == "keep" or self.invert):
            raise ValueError("give min, max, above, below, values or `missing: drop`")
        if len({isinstance(bound, str) for bound in bounds}) > 1:
            raise ValueError("the bounds must be all numbers or all dates")
        return self


class Group(Part):
    """Features that are prepared alike. The model gets the groups, and their columns, in order."""

    kind: Literal["numeric", "categorical"]
    columns: list[str] = Field(min_length=1)
    impute: Literal["mean", "median", "most_frequent", "constant"] | None = None
    fill: Number | str | None = None
    scale: Literal["standard", "minmax", "robust", "maxabs"] | None = None
    encode: Literal["one_hot", "ordinal"] | None = None
    drop: Literal["first", "if_binary"] | None = None
    unknown: Literal["ignore", "error"] = "ignore"

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.kind == "numeric" and (self.encode or isinstance(self.fill, str)):
            raise ValueError("numeric features take no `encode`, and only a number as `fill`")
        if self.kind == "categorical" and (not self.encode or self.impute in ("mean", "median")):
            raise ValueError("categorical features need `encode`, and have no mean or median")
        if (self.impute == "constant") != (self.fill is not None):
            raise ValueError("`impute: constant` and `fill` go together")
        if self.drop and self.encode != "one_hot":
            raise ValueError("`drop` needs `encode: one_hot`")
        return self


class Estimator(Part):
    """A scikit-learn class. A parameter that is itself a mapping with `name` is an estimator too."""

    name: str
    params: dict[str, JsonValue] = {}


class Pinned(Part):
    """A block (docs/blocks.md) for a step that the other fields cannot express."""

    stage: Literal["rows", "clean", "features", "target"]
    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,60}$")
    source: str

    @model_validator(mode="after")
    def _is_a_block(self) -> Self:
        if fault := source_fault(self.source):
            raise ValueError(fault)
        return self


class Recipe(Part):
    format: Literal[1]
    targets: list[str] = []
    missing: list[Number | str] | None = None
    join: Join | None = None
    filters: list[Filter] = []
    features: list[Group] = Field(min_length=1)
    blocks: list[Pinned] = []
    estimator: Estimator
    seed: int | None = Field(default=None, ge=0, lt=2**32)

    @property
    def columns(self) -> list[str]:
        return [column for group in self.features for column in group.columns]


@dataclass
class Reading:
    """A recipe, the steps that its reader was unsure of or could not express, and notes for its review."""

    recipe: Recipe
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Loader(yaml.SafeLoader):
    """Scalars as in JSON. YAML 1.1 reads `on`, `Yes` and `NO` as booleans, 007 as 7 and 1e-4 as text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        flat = not any(isinstance(item, dict) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=flat)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)
for _tag, _pattern in {
    "null": r"null|~|",
    "bool": r"true|false",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?",
}.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def validated(data: Any, source: str) -> Recipe:
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > 1:
        raise InputError(f"{source} has format {data['format']}, which needs a newer PRISM")
    try:
        return Recipe.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"][:3]) or "the top level"
        raise InputError(f"{source}: {place}: {fault['msg'].removeprefix('Value error, ')}") from None


def parse_recipe(text: str, source: str) -> Recipe:
    try:
        return validated(yaml.load(text, _Loader), source)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def read_prose(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def as_yaml(reading: Reading) -> str:
    """The recipe's file, with the doubts and notes as comments above it."""
    remarks = [*(f"UNSURE: {doubt}" for doubt in reading.doubts), *reading.notes]
    printable = ("".join(char if char.isprintable() else " " for char in remark) for remark in remarks)
    data = reading.recipe.model_dump(exclude_defaults=True)
    body = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
    return "".join(f"# {remark}\n" for remark in printable) + body
