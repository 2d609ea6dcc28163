"""Options that every command which reads a table takes."""

from __future__ import annotations

from typing import Annotated, Any

import typer

PANEL = "Reading files (needed only when a message asks)"


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=PANEL, show_default=False)


Separator = Annotated[str | None, _option(help="One character, 'tab' or 'space'.", metavar="CHAR")]
Decimal = Annotated[str | None, _option(help="The decimal mark: a point or a comma.", metavar="CHAR")]
Encoding = Annotated[str | None, _option(help="The text encoding, such as shift-jis.", metavar="NAME")]
HeaderRow = Annotated[int | None, _option(help="The row with the column names; 0 for none.", metavar="N")]
Sheet = Annotated[str | None, _option(help="The sheet of an xlsx file.", metavar="NAME")]
Table = Annotated[str | None, _option(help="The table or view of a SQLite file.", metavar="NAME")]
DayFirst = Annotated[
    bool | None, _option("--dayfirst/--monthfirst", help="Whether 01/02/2024 is in February or January.")
]


def reading_options(**given: Any) -> dict[str, Any]:
    """The `options` of `read_table`: those that the user gave."""
    return {name: value for name, value in given.items() if value is not None}
