"""Find the orders in what nothing has read, so that no instruction is dropped in silence."""

from __future__ import annotations

import re

from prism.recipes.estimators import catalogue
from prism.recipes.offline.columns import CLEAR, Columns
from prism.recipes.offline.conditions import spelled_values
from prism.recipes.offline.prose import (
    BLANK,
    DROP,
    FILE,
    MARKS,
    ROWS,
    VERB,
    Prose,
    Span,
    stem,
    tokens,
    unfamiliar,
)

MOST_CATEGORIES = 50
# Steps that a recipe cannot express. These are looked for even inside phrases that were matched to columns.
_OPERATIONS = (
    r"\b(?:log(?:1p|10|2|ged|arithm\w*)?|sqrt|squared?|exponen\w+|polynomial|interactions?|box-cox|absolute"
    r"|bin(?:s|ned|ning|(?! an? row))|bucket\w*|discreti\w+|clip\w*|cap(?:ped|ping|s?(?= \w))|clamp\w*"
    r"|winsor\w+|outliers?|(?:de-?)?duplicat\w+|dedup\w*|shuffl\w+|sort(?:ed|ing)?|smote|stratif\w+|half"
    r"|(?:over|under|re|sub|down|up)-?sampl\w+|(?:re)?balanc\w+|weight(?:ed|ing)|tun(?:e|ed|ing)|grid|pca"
    r"|cross-?valid\w+|calibrat\w+|thresholds?|(?<!way )round(?:ed|ing)?|ensembl\w+|interpolat\w+|tf-?idf"
    r"|(?:for|back)ward|lower-?case|probabilit\w+|multipl(?:y|ied)|divid\w+|subtract\w*|deriv\w+|sparse"
    r"|revers\w+|alphabetic\w*|percentiles?|principal components?|per group|group(?:ed)? by|intercept"
    r"|early stopping|regulari\w+|penal\w+|hold-?out)\b"
)
_COMPARISON = r"[<>]|\w=|\b(?:(?:\w+er|less|more) than(?! one)|at least|at most|between|exceeds?) -?\d"
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
# What an order would act on, and talk that is about the work rather than part of it.
_OBJECTS = rf"\b(?:{ROWS}|features?|inputs?|predictors?|columns?|targets?|labels?|predictions|data|model)\b"
_BACKGROUND = (
    r"\b(?:predict(?:ing|ed)?|classif\w+|goal|task|objective|describ\w+|metadata|questions?|clarif\w+"
    r"|evaluat\w+|performance|scor(?:ed|ing)|defaults?|tables?)\b"
)
_ABOUT_RULES = (
    rf"{BLANK}|\b(?:outside|violat|known|present|range|bounds|unknown|unseen|out[ -]of|break|fail|rule"
    r"|(?:in)?valid\b|limits|filter)"
)
_LEAD_IN = r"(?i)^[ ,;:—(]*(?:(?:first|second|next|then|finally|lastly|now|also|please|and|but)\b[ ,:]*)*"


def _evidence(prose: Prose, columns: Columns, span: Span, known: set[str], used: set[str]) -> str | None:
    """Unread numbers, comparisons, classes and columns are never idle talk."""
    rest = prose.rest[slice(*span)]
    if prose.find(_COMPARISON, span):
        return "this condition or setting was not understood"
    for name in sorted(
        set(re.findall(r"\b[A-Z]\w*[A-Z]\w*", rest)) & catalogue().keys() - set(columns.names)
    ):
        if not prose.negated(span[0] + rest.index(name)):
            return f"{name} has no place in a recipe read offline"
    for found in prose.find(rf"(?!1 (?:scikit|sklearn|model)){_NUMBER}", span):
        in_name = prose.aside(found.span()) or columns.is_their_word(prose.text, found.span())
        if not (in_name and found[0] in known):
            return f"the number {found[0]} was not understood"
    for part, score in columns.phrases(prose.rest, span):
        name = columns.names[columns.likeness(prose.rest[slice(*part)]).argmax()]
        if score >= CLEAR and name not in used:
            return f"what to do with {name!r} was not understood"
    return None


def _strange_order(prose: Prose, columns: Columns, span: Span, known: set[str], idle: set[str]) -> str | None:
    """An unknown word matters where nothing around it was read and it acts on the data."""
    rest = re.sub(_LEAD_IN, "", prose.rest[slice(*span)])
    if re.match(r"(?i)(?:do not|don't|no|never|without)\b", rest) or rest.rstrip().endswith(":"):
        return None
    paired = re.match(rf"(\w+)(?:,|,? and) [{MARKS}]", rest)
    if paired and {*map(stem, unfamiliar(paired[1]))} - known:
        return f"{paired[1]!r} was not understood"
    sentence = prose.sentence(span[0])
    explained = prose.says(_ABOUT_RULES, sentence)
    for part in re.split(r"[,:]|\band\b", re.sub(r"\([^()]*\)", "", rest)):
        unknown = [word for word in unfamiliar(part) if stem(word) not in known and len(word) > 1]
        if re.search(f"[{MARKS}]", part) or re.search(_BACKGROUND, part, re.I):
            continue
        scores = columns.likeness(part)
        is_named = scores.max() >= 0.6 and columns.names[scores.argmax()] not in idle
        if explained and not is_named and re.search(rf"(?i){_ABOUT_RULES}|{ROWS}\b", part):
            continue
        acts = is_named or re.search(rf"(?i){_OBJECTS}|^\W*\w+ (?:them|everything)\b", part)
        is_order = (
            re.match(rf"(?i)\W*{VERB}", part) and not explained and FILE not in prose.rest[slice(*sentence)]
        )
        if unknown and (acts or is_order):
            return f"{' '.join(unknown[:4])!r} was not understood"
        if is_named and not explained and re.search(rf"(?i)^\W*{VERB}|\b(?:first|last|before|after)\b", part):
            return f"what to do with {columns.names[scores.argmax()]!r} was not understood"
    selects = re.match(
        rf"(?i)(?:{DROP}|(?:keep|use|take|train on) (?:only|the (?:first|last))|sample|split)", rest
    )
    about_rows = re.search(rf"(?i)\b(?:{ROWS}|data)\b", rest) and not re.search(f"[{MARKS}]", rest)
    return "which rows this means was not understood" if selects and about_rows and not explained else None


def check_leftovers(
    prose: Prose, columns: Columns, reserved: list[str], features: list[str], filtered: list[str]
) -> None:
    """`reserved` are the targets and ids; `features` and `filtered` are as they were read."""
    for found in re.finditer(_OPERATIONS, prose.text, re.I):
        is_read = prose.rest[found.start()] in MARKS
        if is_read and not any(start <= found.start() < end for start, end in prose.phrases):
            continue
        is_theirs = stem(tokens(found[0])[0]) in columns.spread
        in_name = is_theirs and (is_read or columns.is_their_word(prose.text, found.span()))
        if not in_name and not prose.negated(found.start()):
            clause = next(span for span in prose.clauses() if found.start() < span[1])
            prose.doubt(clause, f"a recipe read offline has no step for {found[0]!r}")
    for span in prose.phrases:
        said = re.sub(r"\([^()]*\)?|\b(?:[12]D|\d+(?:st|nd|rd|th))\b", "", prose.text[slice(*span)])
        if stray := [number for number in re.findall(_NUMBER, said) if number not in columns.spread]:
            prose.doubt(span, f"the number {stray[0]} was not understood")
    for name in (name for name in columns.names if name not in reserved):
        if columns.frame[name].dtype.kind == "O" and columns.frame[name].nunique() <= MOST_CATEGORIES:
            spans = [span for span, _ in spelled_values(prose.rest, columns.frame[name])]
            for span in spans:
                said = prose.text[slice(*span)]
                is_listed = any(0 < other[0] - span[1] < 7 for other in spans)
                is_rare = {*map(stem, unfamiliar(said))} - {*columns.spread}
                if (is_listed or is_rare) and said[0].isalpha() and not prose.aside(span):
                    prose.doubt(span, f"is a value of {name!r}, but no condition on it was understood")
    known = {stem(word) for aliases in columns.aliases.values() for alias in aliases for word in alias}
    for clause in prose.clauses():
        if not any(doubt.startswith(prose.quote(clause)) for doubt in prose.doubts):
            about_rows = prose.says(rf"{_ABOUT_RULES}|\b{ROWS}\b", prose.sentence(clause[0]))
            fault = _evidence(prose, columns, clause, known, {*reserved, *features, *filtered * about_rows})
            if fault := fault or _strange_order(prose, columns, clause, known, set(reserved)):
                prose.doubt(clause, fault)
