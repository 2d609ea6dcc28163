"""Read the steps that name no column: loading, joining, imputing, scaling, encoding and the estimator."""

from __future__ import annotations

import ast
import re
from typing import Any

from prism.recipes.estimators import catalogue, parameters, task_of
from prism.recipes.model import Estimator
from prism.recipes.offline.columns import Columns
from prism.recipes.offline.conditions import NUMBER, number
from prism.recipes.offline.prose import BLANK, ENCODED, FILE, IMPUTED, MARKS, SCALED, Prose, tokens

NUMERIC = r"\b(?:numeric(?:al)?s?|continuous|quantitative|(?:(?<=as )|(?<=are )|(?<=is a ))numbers?(?! of))\b"
CATEGORICAL = (
    r"\b(?:categoricals?|nominal|qualitative|(?:(?<=as )|(?<=are )"
    r"|(?<=are the ))categories|(?<=[ai]s a )category)\b"
)
_SET_TO = r"[\"']? ?(?:=|:|\b(?:(?:is |should be |must be )?(?:set|fixed|equal) (?:to|at)|of|is|to|at)\b)? ?"
_VALUE = (
    r"[\[(][\d, ]+[\])]|\{[^{}]*\}|\"[^\"]*\"|'[^']*'|-?\d[\d,]*\d{3}\b"
    r"|-?\.?\d+(?:\.\d+)?(?:e-?\d+)?|[a-z]\w*"
)
_STRATEGIES = {
    "mean": r"\b(?:means?|averages?)\b(?! (?:that|the|only|a|you)\b)",
    "median": r"\bmedians?\b",
    "most_frequent": (
        r"\bmost[ _-](?:frequent|common|popular)(?:ly \w+)?(?: category)?" r"|\bmod(?:es?|al)\b|\bcommonest\b"
    ),
    "constant": r"(?:\bwith|\bconstant|fill_value ?=)(?: (?:the|a|constant|value"
    rf"|string|label|of))* ?(?P<fill>{NUMBER}|zeros?\b"
    r"|\"(?!most|mean|median)[^\"]+\"|'(?!most|mean|median)[^']+')",
}
_FOR_BOTH = r"\b(?:both(?! are)|every\w*|alike|too|as well|likewise|in all)\b"
_SCALERS = {
    "minmax": (
        r"min[ -]?max[ -]?(?:scal\w+|normali\w+)?|(?:re)?scal\w+[^,;.]{0,40}? to "
        r"(?:the range )?(?:\[0, ?1\]|0-1)"
    ),
    "robust": r"robust[ -]?scal\w+",
    "maxabs": r"max[ -]?abs[ -]?(?:scal\w+)?",
    "standard": (
        r"standard[ -]?scal\w+|standardi[sz]\w+|z-scor(?:ing|ed?)|(?:zero[ -]mean"
        r"|mean (?:0|zero))\W+(?:and )?unit[ -]variance"
    ),
}
_ENCODERS = {
    "one_hot": r"one[ -]?hot(?:[ -]?encod\w+)?|dummy[ -](?:variables|(?:en)?cod\w+)|\bdummies|\bOHE\b",
    "ordinal": r"(?:ordinal(?:ly)?|label|integer)[ -]?encod\w+",
}
# What scikit-learn's class names abbreviate. The names themselves are matched word by word.
_SPELLED_OUT = {
    "mlp": r"mlp|multi[ -]?layer perceptron|neural net(?:work)?",
    "nb": r"nb|na[iï]ve bayes",
    "svc": r"svc|svm|support[ -]vector (?:classifier|classification|machine)",
    "svr": r"svr|svm|support[ -]vector (?:regressor|regression|machine)",
    "kneighbors": r"k-?nn|(?:k[ -]?)?(?:nearest[ -])?neighbou?rs",
    "hist": r"hist(?:ogram(?:-based)?)?",
    "sgd": r"sgd|stochastic gradient descent",
    "linearregression": r"linear[ -]?regress(?:ion|or)|(?:ordinary )?least[ -]squares|ols",
}
_PARAMETER_WORDS = {
    "n_estimators": r"(?:trees|estimators)",
    "n_neighbors": r"(?:(?:nearest )?neighbou?rs|k)",
    "max_iter": r"(?:max(?:imum)? )?iterations",
    "max_depth": r"(?:max(?:imum)? )?depth",
}


def read_loading(prose: Prose, names: list[str]) -> dict[str, Any]:
    """The recipe's `missing` and `join`."""
    found: dict[str, Any] = {}
    for file in prose.find(r"[\"']?[\w./-]+\.(?:csv|tsv|parquet|sqlite3?|db|xlsx|jsonl?|txt|md)\b[\"']?"):
        prose.mark(file.span(), FILE)
    for start, end in prose.clauses():
        if prose.says(r"\b(?:empty|blank) (?:strings?|cells?|fields?)|keep_default_na|\"\"", (start, end)):
            found.setdefault("missing", [""])
            prose.take(r"keep_default_na ?= ?False|na_values ?= ?\[[\"']{2}\]", (start, end))
        listed = prose.find(rf"\b(?:treat|count|read|regard)\w* (.*?) as (?:a )?{BLANK}", (start, end))
        if listed and not prose.negated(listed[0].start()):
            for value in prose.take(rf"\"([^\"]+)\"|'([^']+)'|({NUMBER})", listed[0].span(1)):
                found.setdefault("missing", [""]).append(value[1] or value[2] or number(value[3]))
    for word in prose.find(r"\b(?:(inner|left|outer)[ -])?(?:join|merg|combin|stitch|link)\w*"):
        start, end = prose.sentence(word.start())
        spoken = [
            (at.start(), name)
            for name in names
            for at in prose.find(rf"(?<!\w){re.escape(name)}(?!\w)", (start, end))
        ]
        keyed = [
            name
            for at, name in sorted(spoken)
            if prose.says(
                r"\b(?:on|by|using|via|key|column)\W+(?:(?:the|their|shared|common)\W+)*$", (start, at)
            )
        ]
        if keyed and prose.says(r"\btables\b|\bjoin", (start, end)):
            how = word[1] or found.get("join", {}).get("how", "inner")
            found["join"] = {"on": keyed[:1], "how": how.lower()}
            prose.mark(word.span())
            prose.take(rf"(?<!\w){re.escape(keyed[0])}(?!\w)", (start, end))
        elif (
            not found.get("join")
            and word[0].lower() in ("join", "merge")
            and not prose.says("tables", (start, end))
        ):
            prose.doubt((start, end), "only the tables of one SQLite file can be joined")
    return found


def _choice(prose: Prose, columns: Columns, patterns: dict[str, str], mark: str) -> str | None:
    chosen = {}
    for key, pattern in patterns.items():
        for found in prose.find(pattern):
            if not columns.is_their_word(prose.text, found.span()):
                if not prose.negated(found.start()):
                    chosen[key] = found.start()
                prose.mark(found.span(), mark)
    if len(chosen) > 1:
        prose.doubt(prose.sentence(max(chosen.values())), f"asks for both {' and '.join(chosen)}")
    return next(iter(chosen), None)


def read_imputation(prose: Prose, columns: Columns) -> dict[str, dict[str, Any]]:
    """`impute` and `fill` for each kind. A mean or a median can only be for numbers."""
    stated: dict[str, dict[str, Any]] = {"numeric": {}, "categorical": {}}
    for sentence in prose.sentences():
        cues = rf"imput|\bfill|\breplac|\bstrategy|substitut|{BLANK}|\bunknown|[{SCALED}{ENCODED}]"
        if not prose.says(cues, sentence) and not prose.find(cues, sentence):
            continue
        said = [
            (strategy, found)
            for strategy, pattern in _STRATEGIES.items()
            for found in prose.find(pattern, sentence)
            if not columns.is_their_word(prose.text, found.span()) and not prose.negated(found.start())
            if strategy != "constant" or prose.says(r"imput|\bfill|\breplac", sentence)
        ]
        for strategy, found in said:
            step: dict[str, Any] = {"impute": strategy}
            if strategy == "constant":
                fill = found["fill"]
                step["fill"] = fill[1:-1] if fill[0] in "\"'" else 0 if fill[0] in "zZ" else number(fill)
            if strategy == "most_frequent":
                named = [
                    kind
                    for kind, word in zip(stated, (NUMERIC, CATEGORICAL), strict=True)
                    if prose.says(word, sentence)
                ]
                alone = all(other == strategy for other, _ in said)
                kinds = (named or list(stated)) if alone else ["categorical"]
                if alone and prose.says(_FOR_BOTH, sentence):
                    kinds = list(stated)
            else:
                kinds = ["categorical" if isinstance(step.get("fill"), str) else "numeric"]
            for kind in kinds:
                if stated[kind] in ({}, step):
                    stated[kind] = dict(step)
                elif strategy != "most_frequent" or kinds == [kind]:
                    prose.doubt(sentence, f"gives a second way to impute {kind} features")
            prose.mark(found.span(), IMPUTED)
    return stated


def read_preparation(prose: Prose, columns: Columns) -> dict[str, dict[str, Any]]:
    """How each kind is scaled and encoded, as fields of a Group."""
    prose.take(r"\bSimpleImputer\b|\bColumnTransformer\b")
    scale = _choice(prose, columns, _SCALERS, SCALED)
    groups: dict[str, dict[str, Any]] = {"numeric": {}, "categorical": {}}
    for found in prose.find(r"\b(?:re)?scal(?:e|ed|ing)\b(?! of| from)|\bnormali[sz]\w+|\bunit variance"):
        if (
            not scale
            and not prose.negated(found.start())
            and not columns.is_their_word(prose.text, found.span())
        ):
            prose.doubt(
                prose.sentence(found.start()), "does not say how to scale; standard scaling was taken"
            )
            scale = "standard"
    for found in prose.find(
        rf"{SCALED}+ (?:to |on )?(?:the |all |both )*(?:target|label"
        r"|prediction|encoded|categorical|everything)"
    ):
        prose.doubt(prose.sentence(found.start()), "only numeric features can be scaled here")
    groups["numeric"]["scale"] = scale
    groups["categorical"]["encode"] = _choice(prose, columns, _ENCODERS, ENCODED)
    if dropped := prose.take(
        rf"\bdrop{_SET_TO}[\"']?(first|if_binary)\b(?! rows?| \d)"
        r"|\bdrop\w* the (first) (?:category|level|dummy)"
    ):
        groups["categorical"]["drop"] = (dropped[0][1] or dropped[0][2]).lower()
    if prose.take(
        rf"handle_unknown{_SET_TO}[\"']?error|\b(?:rais\w+ an error|fail\w*) (?:on|for) (?:unknown|unseen)"
    ):
        groups["categorical"]["unknown"] = "error"
    prose.take(rf"handle_unknown(?:{_SET_TO}| on )[\"']?ignore|\b(?:non|not|no)[ -]?sparse")
    prose.take(
        rf"sparse(?:[ _]output)?(?:{_SET_TO}| on )[\"']?(?:false|(?:turned "
        r"|switched )?off|disabled)|(?:disabl\w+|\w+ off) sparse"
    )
    return groups


def _class_pattern(name: str, task: str | None) -> str:
    words = list(tokens(name))
    ending = ""
    if words[-1] in ("classifier", "regressor"):
        ending = r"classif\w+" if words.pop() == "classifier" else r"regress\w+"
        ending = rf"(?:[ -]?{ending})" + "?" * (task is not None and words != ["dummy"])
    joined = "".join(words)
    parts = [_SPELLED_OUT[joined]] if joined in _SPELLED_OUT else [_SPELLED_OUT.get(w, w) for w in words]
    return r"\b" + "[ -]?".join(f"(?:{part})" for part in parts) + ending + r"\b"


def _literal(text: str) -> Any:
    try:
        value = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text
    if re.fullmatch(NUMBER, text):
        return number(text)
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    return list(value) if isinstance(value, tuple | set) else value


def _parameters(prose: Prose, name: str, since: int) -> dict[str, Any]:
    params = {}
    for key in sorted(parameters(name).keys() - {"random_state"}, key=len, reverse=True):
        spoken = "|".join(filter(None, [key.replace("_", "[ _]"), _PARAMETER_WORDS.get(key)]))
        for found in prose.find(
            rf"(?<![\w-])(?:{spoken})\b(?P<joint>{_SET_TO})(?P<value>{_VALUE})", (since, len(prose.rest))
        ):
            # A bare word is a value only after "=" or "set to": "the loss of rows" sets nothing.
            if not found["value"][0].isalpha() or re.search(r"=|set to", found["joint"]):
                params[key] = _literal(found["value"])
                prose.mark(found.span())
        if key in _PARAMETER_WORDS:
            for found in prose.take(rf"({NUMBER}) {_PARAMETER_WORDS[key]}\b", (since, len(prose.rest))):
                params[key] = number(found[1])
    return params


def read_estimator(prose: Prose, columns: Columns, task: str | None) -> Estimator | None:
    """The estimator that is named. `task` settles names that could be either, such as "random forest"."""
    named: list[tuple[bool, int, int, str]] = []
    for name in catalogue():
        if kind := task_of(name):
            for found in prose.find(_class_pattern(name, task)):
                is_class = found[0] == name and (kind == task or name != name.capitalize())
                if is_class or (task in (kind, None) and not columns.is_their_word(prose.text, found.span())):
                    named.append((not is_class, -len(found[0]), found.start(), name))
    chosen: dict[str, int] = {}
    for is_prose, length, start, name in sorted(named, key=lambda hit: (hit[1], hit[0])):
        if re.search(f"[{MARKS}]", prose.rest[start : start - length]):
            continue
        # "5 neighbours" is a parameter, and words beside a class name only say what it is.
        if is_prose and prose.says(r"\d $", (0, start)) and chosen:
            continue
        prose.mark((start, start - length))
        glossed = is_prose and any(
            not other[0] and prose.sentence(other[2]) == prose.sentence(start) for other in named
        )
        if not glossed and not prose.negated(start) and not name.startswith("MultiOutput"):
            chosen.setdefault(name, start)
    if not chosen:
        return None
    name = min(chosen, key=lambda key: chosen[key])
    if len(chosen) > 1:
        prose.doubt(prose.sentence(max(chosen.values())), f"names several estimators: {', '.join(chosen)}")
    return Estimator(name=name, params=_parameters(prose, name, prose.sentence(chosen[name])[0]))


def read_seed(prose: Prose) -> int | None:
    found = prose.take(
        r"\b(?:random[ _]state|(?:random )?seed(?:ed)?)(?: it| value"
        rf"| parameter)?(?: with)?{_SET_TO}[\"']?(\d+)"
    )
    found += prose.take(r"\b(\d+) (?:as|for) (?:the |its )?[\"']?(?:random[ _]state|(?:random )?seed)")
    # Any few words may lead up to the number: "a random state pinned to 7".
    found = found or prose.take(r"\b(?:random[ _]state|seed(?:ed)?)\b[a-z ,(\"']{1,25}(\d+)\b(?!\.\d)")
    if len({match[1] for match in found}) > 1:
        prose.doubt(prose.sentence(found[-1].start()), "gives a second seed")
    return int(found[0][1]) if found else None
