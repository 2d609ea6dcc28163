"""Write the script's `typed`, `labelled` and `prediction_table`, for the columns that the run has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from prism.data.schema import Schema, Spec
from prism.export.literals import WIDTH, Name, flat, literal
from prism.export.tables.readers import assigned, function
from profilers.plain import plain_numbers
from profilers.series.history import COUNTS

LABELS = ("categorical", "text")


def categories(schema: Schema) -> list[str]:
    return [spec["name"] for spec in schema.columns if spec["kind"] in LABELS]


def constants(schema: Schema) -> list[str]:
    features, labels = [spec["name"] for spec in schema.columns], categories(schema)
    values = {
        "FEATURES": features,
        "CATEGORIES": Name("FEATURES") if labels == features else labels,
        "CLASSES": {
            target["name"]: target["classes"] for target in schema.target_columns if target["classes"]
        },
    }
    return [
        f"{name} = {literal(value, 0, len(name) + 4)}"
        for name, value in values.items()
        if value or name == "FEATURES"
    ]


def text_columns(schema: Schema) -> tuple[list[str | Name], list[str | Name]]:
    """The columns that are read as text from the training file, and from the rows to predict."""
    labels = categories(schema)

    def listed(*names: str) -> list[str | Name]:
        if labels and set(labels) <= set(names):
            return [Name("*CATEGORIES"), *dict.fromkeys(name for name in names if name not in labels)]
        return list(dict.fromkeys(names))

    targets = [target["name"] for target in schema.target_columns]
    spelled = [spec["name"] for spec in schema.columns if spec["kind"] != "numeric"]
    written = [
        spec["name"]
        for spec in (*schema.columns, {"name": schema.weight, "kind": "numeric"})
        if spec["name"] in schema.irregular and spec["kind"] == "numeric"
    ]
    if schema.history:
        # Rows are aggregated before they are typed, so text in the run's training table must be text here.
        return listed(*schema.text, *written, *targets), listed(*spelled, *written, *schema.keys)
    text = listed(*(name for name in spelled if name in schema.text), *written, *targets, *schema.keys)
    return text, text


def column_code(schema: Schema) -> list[str]:
    # `labelled` needs a mark of its own only if the two files differ in it.
    training, rows = schema.training_file.decimal, (schema.rows_file or schema.training_file).decimal
    signature = "typed(table)" if training == rows else f"typed(table, decimal={flat(rows)})"
    features = "typed(table)" if training == rows else f"typed(table, {flat(training)})"
    return [
        function(signature, list(typed_lines(schema, rows if training == rows else Name("decimal")))),
        function("labelled(table, target_name)", list(labelled_lines(schema, features))),
        function("prediction_table(rows, results)", list(output_lines(schema))),
    ]


def parser(schema: Schema, spec: Spec, decimal: str | Name) -> str:
    """A function from one column's cells to its values."""
    kind, irregular = spec.get("kind"), spec["name"] in schema.irregular
    if kind == "date":
        name, key = ("parse_dates" if irregular else "plain_dates"), "formats"
    elif kind in LABELS:
        name, key = ("parse_strings" if irregular else "plain_labels"), "missing"
    elif irregular:
        reading = {"decimal": spec.get("decimal", decimal), "unit": spec.get("unit", "")}
        return f"lambda cells: parse_numbers(cells, {flat(reading)})"
    else:
        return "plain_numbers" if decimal == "." else f"lambda cells: plain_numbers(cells, {flat(decimal)})"
    arguments = [{key: spec.get(key, [])}] if irregular else spec.get(key, [])
    return f"lambda cells: {name}(cells, {', '.join(map(flat, arguments))})" if arguments else name


def typed_lines(schema: Schema, decimal: str | Name) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for spec in schema.columns:
        groups.setdefault(parser(schema, spec, decimal), []).append(spec["name"])
    # The first parser is for every feature, which fixes their order; later ones replace it.
    first = min(groups, key=lambda parse: ("plain_numbers" not in parse, -len(groups[parse])), default="None")
    line = f"parsers = dict.fromkeys(FEATURES, {first})"
    if "plain_labels" in groups and first != "plain_labels":
        line += " | dict.fromkeys(CATEGORIES, plain_labels)"
    yield line
    for parse, names in groups.items():
        if parse not in (first, "plain_labels"):
            if len(names) == 1:
                yield f"parsers[{flat(names[0])}] = {parse}"
            elif len(line := f"parsers |= dict.fromkeys({flat(names)}, {parse})") + 6 < WIDTH:
                yield line
            else:
                yield from (assigned("names", names), f"parsers |= dict.fromkeys(names, {parse})")
    index = "" if groups else ", index=range(len(table))"
    yield f"return pd.DataFrame({{name: parsed_column(table, name, parse) for name, parse in parsers.items()}}{index})"


def history_lines(schema: Schema, plan: Spec) -> Iterator[str]:
    time, decimal = plan["time"]["name"], schema.training_file.decimal
    specs = [{**plan["time"], "kind": "date"}]
    if plan["how"]:
        specs += [{"name": name, "kind": "categorical"} for name in plan["entities"]]
        specs += [
            {**target, "kind": "categorical" if plan["how"] in COUNTS else "numeric"}
            for target in plan["targets"]
        ]
    yield "table = table.reset_index(drop=True)"
    for spec in specs:
        yield f"table[{flat(spec['name'])}] = parsed_column(table, {flat(spec['name'])}, {parser(schema, spec, decimal)})"
    yield f"table = in_time_order(table, {flat(time)})"
    if plan["how"]:
        arguments = (
            time,
            plan["entities"],
            [target["name"] for target in plan["targets"]],
            plan["how"],
            plan["rule"],
        )
        yield f"table = aggregated(table, {', '.join(map(flat, arguments))})"


def target_parser(schema: Schema, target: Spec) -> str:
    if not target["classes"]:
        return parser(schema, target, schema.training_file.decimal)
    # Classes that are numbers or truth values are matched by value, since plain pandas respells them.
    values = plain_numbers(pd.Series(target["classes"]))
    if np.isfinite(values).all() and len(set(values)) == len(values):
        return "lambda cells: pd.Series(plain_numbers(cells)).map(by_value)"
    return 'lambda cells: cells.astype("string").str.strip().map(codes)'


def labelled_lines(schema: Schema, features: str) -> Iterator[str]:
    if schema.history:
        yield from history_lines(schema, schema.history)
    parsers = {target["name"]: target_parser(schema, target) for target in schema.target_columns}
    classified = [bool(target["classes"]) for target in schema.target_columns]
    classes = "CLASSES[target_name]" if all(classified) else "CLASSES.get(target_name, [])"
    if any(parse.endswith("(codes)") for parse in parsers.values()):
        yield f"codes = {{label.strip(): code for code, label in enumerate({classes})}}"
    if any(parse.endswith("(by_value)") for parse in parsers.values()):
        yield f"by_value = {{value: code for code, value in enumerate(plain_numbers(pd.Series({classes})))}}"
    if len(set(parsers.values())) > 1:
        yield assigned("parsers", {name: Name(parse) for name, parse in parsers.items()})
        yield "y = parsed_column(table, target_name, parsers[target_name])"
    else:
        yield f"y = parsed_column(table, target_name, {parsers.popitem()[1]})"
    kinds = '"int64" if target_name in CLASSES else "float64"'
    dtype = '"int64"' if all(classified) else kinds if any(classified) else ""
    if not schema.weight:
        yield f"return {features}[y.notna()].reset_index(drop=True), y.dropna().to_numpy({dtype}), None"
        return
    parse = parser(schema, {"name": schema.weight}, schema.training_file.decimal)
    yield f"weight = parsed_column(table, {flat(schema.weight)}, {parse}).to_numpy()"
    yield "if not ((weight >= 0).all() and weight.any()):"
    yield f"    raise ValueError({flat(f'The weights in {schema.weight!r} must be numbers from zero up, not all zero.')})"
    yield "usable = y.notna().to_numpy() & (weight > 0)"
    yield f"X = {features}[usable].reset_index(drop=True)"
    yield f"return X, y[usable].to_numpy({dtype}), weight[usable] / weight[usable].mean()"


def output_lines(schema: Schema) -> Iterator[str]:
    columns = {name: Name(f"parsed_column(rows, {flat(name)}, np.asarray)") for name in schema.keys}
    single = len(schema.target_columns) == 1
    if single:
        yield f"blend, final = results[{flat(schema.target_columns[0]['name'])}]"
    for output in schema.outputs:
        target = flat(output["target"])
        blend, final = ("blend", "final") if single else (f"results[{target}][0]", f"results[{target}][1]")
        if output["holds"] == "label":
            final = f"np.array(CLASSES[{target}], dtype=object)[{final}.argmax(axis=1)]"
        elif output["holds"] == "probability":
            final = f"{final if output['adjusted'] else blend}[:, {output['position']}]"
        columns[output["name"]] = Name(final)
    yield assigned("columns", columns)
    if schema.submission:
        yield assigned("layout", asdict(schema.submission))
    yield (
        "return as_submission(pd.DataFrame(columns), **layout)"
        if schema.submission
        else "return pd.DataFrame(columns)"
    )
