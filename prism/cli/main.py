"""The `prism` command and its subcommands."""

from __future__ import annotations

import atexit
import gc

import typer

from prism.cli import skills
from prism.cli.errors import run_app
from prism.cli.example import example
from prism.cli.mcp import mcp
from prism.cli.predict import predict
from prism.cli.profile import profile
from prism.cli.run import run

app = typer.Typer(
    name="prism",
    help="A table in; predictions, a readable script and a report out.",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks can show local variables, and those may hold a key.
    pretty_exceptions_enable=False,
)
for command in (run, predict, profile, example, mcp):
    app.command()(command)
app.add_typer(skills.app, name="skills")


def main() -> None:
    # The libraries' objects all live to the end. Searching them for garbage, as they are imported and again
    # at the exit, takes a tenth of a small table's run.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    run_app(app)
