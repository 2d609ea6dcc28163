"""A program written against an earlier release keeps working."""

import inspect
import os
import re
from pathlib import Path

import pandas as pd
import pytest

import prism
from tests.llm.server import KEY, ScriptedServer, error
from tests.promises import surface
from tests.promises.history import since

# The options are checked before the table is looked for, so this fault shows that they were accepted.
ABSENT = "absent.csv"


def words(text):
    return set(re.findall(r"[\w-]+", text))


def test_every_python_name_takes_the_calls_that_it_took(offered):
    today = surface.python_names(offered["modules"])
    assert surface.faults(offered["names"], today, surface.name_faults) == []


def test_every_command_takes_the_arguments_and_flags_that_it_took(offered):
    today = surface.commands({name.split()[0] for name in offered["commands"]})
    assert surface.faults(offered["commands"], today, surface.command_faults) == []


@since("v2")
def test_every_mcp_tool_takes_the_arguments_that_it_took(offered):
    assert surface.faults(offered["tools"], surface.tools(), surface.tool_faults) == []


def test_solve_takes_every_option(offered):
    with pytest.raises(prism.InputError, match=ABSENT):
        prism.solve(ABSENT, "y", **offered["solve_options"])
    for name, parameter in inspect.signature(prism.solve).parameters.items():
        was = offered["solve_options"].get(name)
        if name in offered["solve_options"] and parameter.default is not None:
            assert parameter.default == was or not (parameter.default or was), name


def test_every_strategy_is_accepted(offered, shell, llm):
    for name in offered["strategies"]:
        assert ABSENT in shell(f"prism run {ABSENT} --target y --model scripted --strategy {name}", 2).err


def test_every_metric_is_offered(offered):
    messages = []
    for values in (["yes", "no"] * 20, [n**1.5 for n in range(40)]):
        with pytest.raises(prism.InputError) as refusal:
            prism.solve(pd.DataFrame({"x": [1, 2, 3, 4] * 10, "y": values}), "y", metric="nonesuch")
        messages.append(str(refusal.value))
    assert set(offered["metrics"]) <= words(" ".join(messages))


def test_every_challenge_that_a_skill_may_name_is_known(offered, shell):
    assert set(offered["challenges"]) <= words(shell("prism skills list --challenge nonesuch", 2).err)


def test_every_solver_is_known_with_its_options(offered, shell, llm):
    for name, solver in offered["solvers"].items():
        for suite in solver["suites"]:
            model = "--model scripted" if solver["model"] == "required" else ""
            line = f"prism-bench run --out out --suite {suite} --solver {name} {model} --option nonesuch=1"
            assert {"nonesuch", *solver["options"]} <= words(shell(line, 2).err), name


def test_every_key_of_the_configuration_file_is_accepted(offered, shell, llm):
    switches = dict.fromkeys(("no-values", "allow-unisolated", "quiet"), "true")
    texts = {"model": '"scripted"', "reasoning-effort": '"low"', "sandbox": f'"{llm.origin}"'}
    values = dict.fromkeys(offered["config_keys"], "1") | switches | texts | {"skills": '["."]'}
    Path("settings.toml").write_text("".join(f"{key} = {value}\n" for key, value in values.items()))
    assert ABSENT in shell(f"prism run {ABSENT} --target y --config settings.toml", 2).err


def test_every_environment_variable_is_read(offered, shell, monkeypatch):
    read, look_up = set(), type(os.environ).__getitem__
    monkeypatch.setattr(type(os.environ), "__getitem__", lambda *call: read.add(call[1]) or look_up(*call))
    shell("prism skills search skewed")
    Path("table.csv").write_text("x,y\n1,2\n")
    with ScriptedServer(then=error(401), script_check=True) as server:
        azure = {"AZURE_OPENAI_ENDPOINT": server.origin, "AZURE_OPENAI_API_KEY": KEY}
        for variables in (azure | {"OPENAI_API_VERSION": "2024-10-21"}, server.environment):
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            assert "401" in shell("prism run table.csv --target y --model m --allow-unisolated", 2).err
    assert set(offered["variables"]) - read == set()


@pytest.mark.parametrize(
    ("today", "fault"),
    [
        (lambda a, b=1, d=0, *, c=2, e=3: None, None),
        (lambda a, b=1, c=2: None, None),
        (lambda a, b=1: None, "c is gone"),
        (lambda a, d=0, b=1, *, c=2: None, "b is no longer positional argument 2"),
        (lambda a, /, b=1, *, c=2: None, "a can no longer be given by name"),
        (lambda a, b=5, *, c=2: None, "the default of b was 1 and is 5"),
        (lambda a, b=1, *, c: None, "the default of c was 2 and is gone"),
        (lambda a, b=1, *, c=2, d: None, "d is new and required"),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(today, fault):
    before = surface.parameters(lambda a, b=1, *, c=2: None)
    assert list(surface.call_faults(before, surface.parameters(today))) == ([fault] if fault else [])
