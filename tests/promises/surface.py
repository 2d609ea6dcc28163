"""Describe the public Python names, commands and MCP tools as plain data, and compare two descriptions."""

import ast
import inspect
import os
import sys
import textwrap
from dataclasses import fields, is_dataclass
from importlib import import_module, metadata

import anyio
import typer
from mcp import Client, StdioServerParameters

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
# A default that is not a plain value, such as a list of libraries to preload, may change but must exist.
SOME_DEFAULT = "..."


def default_text(value):
    plain = value is None or isinstance(value, str | int | float) or value in ((), [], {})
    return repr(value) if plain else SOME_DEFAULT


def parameters(function):
    """Each as [name, kind, default]; the default is None if the parameter is required."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else default_text(p.default)]
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_") and p.name != "self"
    ]


def attributes(kind):
    """The names that a class declares, or that its methods assign to `self`."""
    found = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    for base in kind.__mro__:
        if base.__module__ not in ("builtins", "typing"):
            found |= {*vars(base), *inspect.get_annotations(base)}
            for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    found |= {node.attr} if getattr(node.value, "id", "") == "self" else set()
    protocols = ("__call__", "__contains__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__")
    return sorted(name for name in found if not name.startswith("_") or name in protocols)


def python_names(modules):
    """For each dotted name: its parameters if it can be called, and what it is besides."""
    found = {}
    for module in map(import_module, modules):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                found[path] = {"parameters": parameters(value)}
            elif issubclass(value, Exception):
                found[path] = {"bases": [base.__name__ for base in value.__mro__[1:]]}
            else:
                is_protocol = getattr(value, "_is_protocol", False)
                found[path] = {} if is_protocol else {"parameters": parameters(value)}
                found[path] |= {"tuple": list(value._fields)} if issubclass(value, tuple) else {}
                for member in attributes(value):
                    method = getattr(value, member, None)
                    called = inspect.isfunction(method) or inspect.ismethod(method)
                    found[f"{path}.{member}"] = {"parameters": parameters(method)} if called else {}
    return found


def entry_point(program):
    return metadata.entry_points(group="console_scripts")[program]


def commands(programs):
    """For each command line's leading words: its arguments in order, and its flags."""
    found = {}

    def visit(words, command):
        for name, inner in getattr(command, "commands", {}).items():
            visit(f"{words} {name}", inner)
        found[words] = entry = {"arguments": [], "flags": {}}
        for p in command.params:
            facts = {"required": p.required, "repeats": p.multiple or p.nargs == -1}
            if p.param_type_name == "argument":
                entry["arguments"].append({"name": p.name, **facts})
            else:
                facts |= {"takes_value": not p.is_flag, "default": default_text(p.default)}
                entry["flags"] |= dict.fromkeys([*p.opts, *p.secondary_opts], facts)

    for program in programs:
        visit(program, typer.main.get_command(import_module(entry_point(program).module).app))
    return found


def tools():
    """For each tool of `prism mcp`: its arguments, each with whether it is required."""
    server = StdioServerParameters(command=sys.executable, args=["-m", "prism", "mcp"], env=dict(os.environ))

    async def schemas():
        async with Client(server) as client:
            return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

    return {
        name: {argument: argument in schema.get("required", ()) for argument in schema["properties"]}
        for name, schema in anyio.run(schemas).items()
    }


def call_faults(old, new):
    """Why a call that fitted the parameters `old` may not fit `new`, or may mean something else."""
    now = {name: (kind, default) for name, kind, default in new}
    order = [name for name, kind, _ in new if kind in POSITIONAL]
    for place, (name, kind, default) in enumerate(old):
        if kind in VARIADIC:
            # What may be passed as **options is listed, and tested, name by name.
            if kind == "VAR_POSITIONAL" and kind not in [kind for _, kind, _ in new]:
                yield f"*{name} is gone"
        elif name not in now:
            yield f"{name} is gone"
        elif kind in POSITIONAL and order[place : place + 1] != [name]:
            yield f"{name} is no longer positional argument {place + 1}"
        elif kind != "POSITIONAL_ONLY" and now[name][0] == "POSITIONAL_ONLY":
            yield f"{name} can no longer be given by name"
        elif default is not None and (now[name][1] is None or default not in (SOME_DEFAULT, now[name][1])):
            yield f"the default of {name} was {default} and is {now[name][1] or 'gone'}"
    before = [name for name, _, _ in old]
    for name, kind, default in new:
        if name not in before and kind not in VARIADIC and default is None:
            yield f"{name} is new and required"


def name_faults(old, new):
    if ("parameters" in old) != ("parameters" in new):
        yield "it changed between a value and something to call"
    elif "parameters" in old:
        yield from call_faults(old["parameters"], new["parameters"])
    for base in set(old.get("bases", ())) - set(new.get("bases", ())):
        yield f"it is no longer a {base}"
    if "tuple" in old and new.get("tuple", [])[: len(old["tuple"])] != old["tuple"]:
        yield f"it is no longer a tuple that begins with {', '.join(old['tuple'])}"


def command_faults(old, new):
    def by_label(command):
        return {f"argument {n}": facts for n, facts in enumerate(command["arguments"], 1)} | command["flags"]

    before, now = by_label(old), by_label(new)
    for label, was in before.items():
        if label not in now:
            yield f"{label} is gone"
        elif was.get("takes_value") != now[label].get("takes_value"):
            yield f"{label} changed between a switch and an option with a value"
        elif was["repeats"] and not now[label]["repeats"]:
            yield f"{label} can no longer be repeated"
        # None stands for a default that is settled later, from the environment or the data.
        elif was.get("default", "None") not in ("None", SOME_DEFAULT, now[label].get("default")):
            yield f"the default of {label} was {was['default']} and is {now[label]['default']}"
    for label, facts in now.items():
        if facts["required"] and not before.get(label, {}).get("required"):
            yield f"{label} is newly required"


def tool_faults(old, new):
    yield from (f"{name} is gone" for name in old if name not in new)
    yield from (f"{name} is newly required" for name in new if new[name] and not old.get(name))


def faults(old, new, compare):
    """Everything in the description `old` that `new` does not offer compatibly."""
    return [
        f"{name}: {fault}"
        for name, was in old.items()
        for fault in (compare(was, new[name]) if name in new else ["it is gone"])
    ]
