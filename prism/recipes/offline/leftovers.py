"""Find the orders in what nothing has read, so that no instruction is dropped in silence."""

from __future__ import annotations

import re

from prism.recipes.estimators import catalogue
from prism.recipes.offline.columns import CLEAR, Columns
from prism.recipes.offline.prose import BLANK, DROP, MARKS, ROWS, VERB, Prose, Span, stem, telling, tokens

# Steps that a recipe cannot express. These are looked for even inside phrases that were matched to columns.
_OPERATIONS = (
    r"\b(?:log(?:1p|arithm\w*|-?transform\w*)?|sqrt|squared?|exponen\w+|polynomial|interactions?|box-cox|bin(?:s|ned|ning)?"
    r"|bucket\w*|discreti\w+|clip\w*|cap(?:s|ped|ping)?|clamp\w*|winsor\w+|outliers?|(?:de-?)?duplicat\w+|dedup\w*|shuffl\w+"
    r"|sort(?:ed|ing)?|(?:over|under|re|sub|down|up)-?sampl\w+|smote|(?:re)?balanc\w+|weight(?:ed|ing)|tun(?:e|ed|ing)|grid"
    r"|cross-?valid\w+|calibrat\w+|thresholds?|round(?:ed|ing)?|ensembl\w+|interpolat\w+|(?:for|back)ward|tf-?idf|lower-?case"
    r"|probabilit\w+|multipl(?:y|ied)|divid\w+|subtract\w*|deriv\w+|revers\w+|alphabetic\w*|half|sparse|percentiles?|stratif\w+"
    r"|pca|principal components?|per group|group(?:ed)? by|early stopping|intercept|absolute)\b"
)
_COMPARISON = r"[<>=]|\b(?:one of (?!the (?:\w+ )?(?:ranges|rules|columns))|(?:greater|less|more|higher|lower|larger|smaller) than)"
_BACKGROUND = r"\b(?:predict\w*|goal|task|objective|describ\w+|metadata|questions?|clarif\w+|evaluat\w+|performance|scor(?:ed|ing))\b"
_LEAD_IN = r"(?i)^\W*(?:(?:first|second|next|then|finally|lastly|now|also|please|and|but|afterwards?)\b\W*)*(?:[\w -]{1,25}: )?"


def _fault(prose: Prose, columns: Columns, span: Span, known: set[str], idle: set[str]) -> str | None:
    rest = prose.rest[slice(*span)]
    if any(not prose.negated(found.start()) for found in prose.find(_COMPARISON, span)):
        return "this condition or setting was not understood"
    for name in set(re.findall(r"\b[A-Z]\w*[A-Z]\w*", rest)) & catalogue().keys() - set(columns.names):
        if not prose.negated(span[0] + rest.index(name)):
            return f"{name} has no place in a recipe read offline"
    background = prose.says(_BACKGROUND, span)
    unknown = [word for word in telling(rest) if stem(word) not in known and len(word) > 1]
    numbers = [word for word in tokens(rest) if word[0].isdigit() and stem(word) not in known]
    if numbers:
        return f"the number {numbers[0]} was not understood"
    order = re.sub(_LEAD_IN, "", rest)
    if re.match(r"(?i)(?:do not|don't|no|never|without)\b", order) or rest.rstrip().endswith(":"):
        return None
    first = tokens(order[:30])[:1] if order[:1].isalpha() else ()
    is_order = bool(re.match(VERB, order, re.I)) or prose.says(r"\b(?:must|should|needs? to)\b", span)
    is_read = bool(re.search(f"[{MARKS}]", rest))
    if first and first[0] in unknown and len(tokens(order)) > 1:
        return f"{first[0]!r} is not a step that the reader knows"
    if is_order and not background and len(unknown) > is_read:
        return f"{' '.join(unknown[:4])!r} was not understood"
    if not background:
        for part, score in columns.phrases(prose.rest, span):
            name = columns.names[columns.likeness(prose.rest[slice(*part)]).argmax()]
            filtering = prose.says(rf"\b(?:filter|ranges?\b)|{BLANK}", prose.sentence(span[0]))
            if score >= CLEAR and name not in idle and not (filtering or is_read):
                return f"what to do with {name!r} was not understood"
    if re.match(rf"(?i)(?:{DROP}|(?:keep|use|take|train on) only|sample|split)", order) and not is_read:
        explained = (
            rf"{BLANK}|\b(?:outside|violat|known|present|range|bounds|unknown|unseen|out-of|break|fail|rule)"
        )
        if re.search(rf"(?i)\b(?:{ROWS}|data)\b", order) and not prose.says(
            explained, prose.sentence(span[0])
        ):
            return "which rows this means was not understood"
    return None


def check_leftovers(
    prose: Prose, columns: Columns, reserved: list[str], original: dict[str, list[tuple[str, ...]]]
) -> None:
    """`original` holds the columns' aliases before any were learned from these instructions."""
    theirs = {stem(word) for aliases in original.values() for alias in aliases for word in alias}
    for found in re.finditer(_OPERATIONS, prose.text, re.I):
        is_read = prose.rest[found.start()] in MARKS
        if is_read and not any(start <= found.start() < end for start, end in prose.phrases):
            continue
        in_name = stem(tokens(found[0])[0]) in theirs and (
            is_read or columns.is_their_word(prose.text, found.span())
        )
        if not in_name and not prose.negated(found.start()):
            clause = next(span for span in prose.clauses() if found.start() < span[1])
            prose.doubt(clause, f"a recipe read offline has no step for {found[0]!r}")
    known = {stem(word) for aliases in columns.aliases.values() for alias in aliases for word in alias}
    for clause in prose.clauses():
        quoted = prose.quote(clause)
        if not any(doubt.startswith(quoted) for doubt in prose.doubts):
            if fault := _fault(prose, columns, clause, known, set(reserved)):
                prose.doubt(clause, fault)
