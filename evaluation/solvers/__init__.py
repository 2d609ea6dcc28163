"""The solvers, by name. A solver is a function of one `Attempt`, imported only when it is used."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

from evaluation.attempt import Attempt
from evaluation.model import Settings


class SolverError(Exception):
    """A solver gave up; the message is the whole story, so no traceback is logged."""


@dataclass(frozen=True)
class Entry:
    """`solve`, `check` and `prepare` name functions as `module:object`, within this package.

    `check(settings)` raises InputError before a run starts. `prepare(settings)` is called once on each
    machine, outside any task's time. `options` holds the defaults of the solver's `--option` keys.
    `overrun` is the multiple of the budget at which it is stopped.
    """

    solve: str
    suites: tuple[str, ...] = ("dare",)
    model: Literal["never", "optional", "required"] = "required"
    options: Mapping[str, str] = field(default_factory=dict)
    check: str | None = None
    prepare: str | None = None
    overrun: float = 1.0


def _prism(model: Literal["optional", "required"] = "optional") -> Entry:
    return Entry("prism_agent:solve", model=model, options={"record": ""}, prepare="prism_agent:warm")


SOLVERS = {
    "prism": _prism(),
    "prism-no-profile": _prism(),
    "prism-random-skills": _prism(),
    "prism-fixed-portfolio": _prism(),
    "prism-no-refinement": _prism(),
    "prism-llm-only": _prism("required"),
    "prism-llm-no-skills": _prism("required"),
    "lightgbm": Entry("default_lightgbm:solve", model="never"),
}

_prepared: set[str] = set()
_preparing = threading.Lock()


def is_plugin(name: str) -> bool:
    return ":" in name


def describe(name: str) -> Entry:
    return Entry(name, model="optional") if is_plugin(name) else SOLVERS[name]


def load(name: str, home: str) -> Callable[[Attempt], None]:
    """A plug-in's module is also looked for in `home`, the folder from which the run was started."""
    if not is_plugin(name):
        return _own(SOLVERS[name].solve)
    if home not in sys.path:
        sys.path.append(home)
    return resolve_name(name)


def check(settings: Settings) -> None:
    """Refuse what would fail every task, or would be ignored."""
    from profilers.errors import InputError  # not at the top: a solver's start-up counts in its time

    name = settings.solver
    if is_plugin(name):
        try:
            found = load(name, str(Path.cwd()))
        except Exception as error:
            raise InputError(f"the solver {name} cannot be loaded: {type(error).__name__}: {error}") from None
        if not callable(found):
            raise InputError(f"the solver {name} must be a function that takes an evaluation.Attempt.")
        return
    fitting = [known for known, entry in SOLVERS.items() if settings.suite in entry.suites]
    if name not in fitting:
        raise InputError(
            f"the suite {settings.suite} has no solver {name!r}. Its solvers are {', '.join(fitting)}; "
            "name your own as module:object."
        )
    entry = SOLVERS[name]
    if entry.model == "required" and not settings.model:
        raise InputError(f"the solver {name} needs an LLM: add --model NAME.")
    if entry.model == "never" and settings.model:
        raise InputError(f"the solver {name} uses no LLM: leave out --model.")
    for key, value in settings.options.items():
        if key not in entry.options:
            raise InputError(f"{name} has no option {key!r}; it has {', '.join(entry.options) or 'none'}.")
        if entry.options[key].isdecimal() and not value.isdecimal():
            raise InputError(f"the option {key} takes a whole number, not {value!r}.")
    if entry.check:
        _own(entry.check)(settings)


def option(settings: Settings, key: str) -> str:
    return settings.options.get(key, SOLVERS[settings.solver].options[key])


def prepare(settings: Settings) -> None:
    if target := describe(settings.solver).prepare:
        with _preparing:
            if target not in _prepared:
                _own(target)(settings)
                _prepared.add(target)


def _own(target: str) -> Callable[..., None]:
    return resolve_name(f"{__name__}.{target}")
