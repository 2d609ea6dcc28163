"""Turn conditions into filters: which column each is about, and whether it keeps rows or drops them."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from prism.recipes.model import Filter
from prism.recipes.offline.columns import CLEAR, MENTION, Columns, Match
from prism.recipes.offline.conditions import Condition, find_conditions
from prism.recipes.offline.prose import BLANK, DROP, KEEP, MARKS, ROWS, Prose, Span, telling
from prism.runtime.recipe import meets

_OBLIGATION = r"must|should|may|ha(?:s|ve) to|needs? to|valid\b|good\b|allow|expected|accept|permi"
_GOVERNOR = rf"\b(?:(?P<drop>{DROP})|{KEEP}|{_OBLIGATION})\w*"
_AGAINST = (
    r"\b(?:outside|out[ -]of|beyond|violat\w+|breach\w*|breaks?|fails?|unless|except|other than|none of"
    r"|anything but|neither|never|(?:can)?not(?! (?:missing|null|blank|empty)))\b"
    r"|n't\b(?! (?:missing|null|blank))|!="
)
_PASSIVE = rf"(?i)^[^;:]*?\b(?:is|are|be|gets?) (?:(?:{DROP})\w*|invalid|thrown)"
_OPPOSITE = {"min": "below", "max": "above", "above": "max", "below": "min"}


@dataclass
class Rule:
    condition: Condition
    subject: Span
    drops: bool | None
    negated: bool


def _subjects(prose: Prose, columns: Columns, span: Span) -> list[Span]:
    """The column phrases that end a stretch of text: one, or several as in "a and b are both"."""
    named = [
        (part, score)
        for part, score in columns.phrases(prose.rest, span)
        if score >= MENTION or telling(prose.rest[slice(*part)])
    ]
    if not named:
        return []
    joint = prose.says(r"\b(?:each|both|all)\b", (named[-1][0][0], span[1] + 40))
    subjects, scores = [named[-1][0]], [named[-1][1]]
    for part, score in reversed(named[:-1]):
        gap = prose.rest[part[1] : subjects[0][0]]
        if re.search(f"[;:{MARKS}]", gap) and max(scores) >= MENTION:
            break
        first, second = (columns.likeness(prose.rest[slice(*s)]).argmax() for s in (part, subjects[0]))
        if first != second and min(score, scores[0]) >= (MENTION if joint else CLEAR) and len(gap) < 8:
            subjects.insert(0, part)
            scores.insert(0, score)
        elif len(subjects) == 1 and score >= MENTION and (first == second or scores[0] < MENTION):
            subjects[0], scores[0] = (part[0], subjects[0][1]), score
        else:
            break
    return subjects


def _verbs(prose: Prose, columns: Columns, pattern: str, span: Span) -> list[re.Match[str]]:
    """The matches that are not part of what a column is called, as in "drop rate" or "whether or not"."""
    return [
        found
        for found in prose.find(pattern, span)
        if not columns.is_their_word(prose.text, found.span())
        and not prose.text.endswith("or not", 0, found.end())
        and not any(start <= found.start() < end for start, end in prose.names)
    ]


def _sense(
    prose: Prose, columns: Columns, start: int, lead: Span, previous: Rule | None, condition: Condition
) -> tuple[bool | None, bool]:
    """Whether the verb that governs a condition drops rows (None if no verb is known to), and whether the
    condition is negated."""
    governors = [
        found
        for found in _verbs(prose, columns, _GOVERNOR, (start, lead[1]))
        # "while keeping rows with missing values," is about something else.
        if not re.match(rf"(?i)[^,;:]*{BLANK}[^,;:]*[,;:]", prose.text[found.end() : lead[1]])
    ]
    since = governors[-1].end() if governors else start
    drops = bool(governors[-1]["drop"] and not prose.negated(governors[-1].start())) if governors else None
    after = prose.rest[condition.span[1] : prose.sentence(condition.span[1] - 1)[1]]
    if not governors and re.match(_PASSIVE, after):
        drops = True
    heading = prose.text.rfind(":", since, lead[0] if previous and since < lead[0] else lead[1])
    scope = prose.rest[since:heading].partition(":")[0] if heading > since else ""
    scope = re.sub(rf"(?i)[^,;(]*{BLANK}[^,;)]*", "", scope)
    own = _verbs(prose, columns, _AGAINST, (max(since, heading, lead[0]), lead[1])) or condition.outside
    negated = bool(own) or bool(re.search(_AGAINST, scope, re.I))
    if previous and drops is not False and not own and since < lead[0] and len(condition.terms) > 1:
        negated = previous.negated
    # Nobody asks for the rows outside a range without saying "keep".
    return (True if drops is None and negated else drops), negated


def _own_subjects(prose: Prose, columns: Columns, lead: Span, tail: Span) -> list[Span]:
    """The subject comes before its condition or, as in "1 to 5 for the rating", after it."""
    before = _subjects(prose, columns, lead)
    after = re.match(r"(?:\([^()]*\)|[^,;:()])+?(?=[,;]| and | or |\.?\s*$)", prose.rest[slice(*tail)])
    if after:
        span = (tail[0], tail[0] + after.end())
        named = max((columns.likeness(prose.rest[slice(*part)]).max() for part in before), default=0)
        margin = 0 if re.search(r"\bfor\b", after[0]) else 0.3
        if named < CLEAR and columns.likeness(after[0]).max() >= max(MENTION, named + margin):
            return [span]
    return before


def _rules(prose: Prose, columns: Columns, conditions: list[Condition]) -> list[Rule]:
    rules: list[Rule] = []
    subjects: list[Span] = []
    ends = [0, *(condition.span[1] for condition in conditions)]
    starts = [*(condition.span[0] for condition in conditions[1:]), len(prose.text)]
    for condition, before, following in zip(conditions, ends, starts, strict=False):
        start, end = prose.sentence(condition.span[0])
        previous = rules[-1] if rules and before > start else None
        lead = (max(start, before), condition.span[0])
        # Units and "inclusive", up to the next separator, belong to the condition before.
        joint = re.match(
            r"(?i)(?:\([^()]*\)|[^,;])*?((?:[,;]| and\b| or\b| but\b)+)", prose.rest[slice(*lead)]
        )
        if previous and joint:
            lead = (before + joint.end(), lead[1])
        own = _own_subjects(prose, columns, lead, (condition.span[1], min(end, following)))
        own = [condition.subject] if condition.subject else own
        if not own and not previous:
            prose.doubt((lead[0], condition.span[1]), "no column is named for this condition")
            continue
        drops, negated = _sense(prose, columns, start, lead, previous, condition)
        if previous:
            words = joint[1].lower() if joint else ""
            fresh = prose.says(_GOVERNOR, lead) or prose.says(":", (start, lead[0]))
            tangled = ("or" not in words and not negated and words[:1] != ",") if drops else "or" in words
            hedged = prose.says(r"\b(?:unless|except (?:if|when|where|for)|only (?:if|when|for))\b", lead)
            supposed = prose.says(r"\b(?:if|when|among|for (?:the )?rows)\b", (start, before)) and not drops
            supposed = supposed and prose.says(_GOVERNOR, lead) and not prose.says(_GOVERNOR, (start, before))
            if (tangled and not fresh) or supposed or (hedged and not fresh):
                prose.doubt((start, condition.span[1]), "a filter cannot combine conditions this way")
        subjects = own or subjects
        rules += [Rule(condition, subject, drops, negated) for subject in subjects]
    return rules


def _matches(prose: Prose, columns: Columns, rules: list[Rule], targets: list[str]) -> list[Match]:
    """Each rule gets a column of its own, unless the same words name it for a second bound."""
    keys: list[Any] = []
    asked: dict[Any, tuple[str, np.ndarray]] = {}
    for rule in rules:
        phrase = prose.text[slice(*rule.subject)]
        named = columns.likeness(phrase)
        is_bound = len(rule.condition.terms) == 1 and "values" not in rule.condition.terms
        keys.append(int(named.argmax()) if named.max() >= 2 else (*telling(phrase), is_bound or rule.subject))
        suits = [
            rule.condition.suits(columns.frame[name]) - 0.3 * (name in targets) for name in columns.names
        ]
        touches = np.array([rule.condition.touches(columns.frame[name]) for name in columns.names])
        evidence = 0.8 * np.array(suits) + 0.6 * touches * (np.array(suits) > 0.15) / max(1, touches.sum())
        asked.setdefault(keys[-1], (phrase, evidence))
    found = columns.assign([phrase for phrase, _ in asked.values()], np.array([e for _, e in asked.values()]))
    return [found[list(asked).index(key)] for key in keys]


def _filter(prose: Prose, columns: Columns, rule: Rule, column: str) -> Filter | None:
    terms: dict[str, Any] = rule.condition.terms
    span = (min(rule.subject[0], rule.condition.span[0]), rule.condition.span[1])
    if not terms:
        prose.notes.append(f"{prose.quote(span)} has no bounds, so it filters nothing")
        return None
    known = columns.frame[column].dropna()
    inside = meets(known, **terms)
    invert = bool(rule.drops) != rule.negated
    if rule.drops is None and len(known) and inside.mean() < 0.5:
        prose.doubt(span, "does not say whether such rows stay or go; they were kept")
    if invert and len(known) and inside.mean() > 0.5 and (len(terms) > 1 or len(terms.get("values", ())) > 1):
        prose.doubt(span, "seems to drop most rows, so it was taken as the rows to keep")
        invert = False
    others = [str(value) for value in known[~inside].value_counts().index[:50]]
    for value in rule.condition.absent:
        if close := difflib.get_close_matches(value, others, n=1, cutoff=0.8):
            prose.doubt(span, f"no row has {value!r}, but some have {close[0]!r}")
    if invert and len(terms) == 1 and "values" not in terms:
        terms, invert = {_OPPOSITE[key]: bound for key, bound in terms.items()}, False
    return Filter(column=column, invert=invert, **terms)


def read_filters(prose: Prose, columns: Columns, targets: list[str]) -> list[Filter]:
    rules = _rules(prose, columns, find_conditions(prose, columns, targets))
    filters = []
    for rule, match in zip(rules, _matches(prose, columns, rules, targets), strict=True):
        phrase = prose.text[slice(*rule.subject)]
        if not match.sure:
            prose.doubt(rule.subject, match.doubt)
        if match.column is not None:
            columns.learn(phrase, match.column)
            if found := _filter(prose, columns, rule, match.column):
                filters.append(found)
            if rule.drops and prose.says(rf"{BLANK},? or\b", (rule.subject[0], rule.condition.span[0])):
                filters.append(Filter(column=match.column, missing="drop"))
        prose.mark(rule.subject)
        prose.phrases.append(rule.subject)
    if not rules:
        for found_word in prose.find(r"\bfilter\w*|\b(?:expected|valid|allowed) (?:ranges?|values)"):
            sentence = prose.sentence(found_word.start())
            if not prose.negated(found_word.start()) and not prose.says(BLANK, sentence):
                prose.doubt(sentence, "no range or list of values is given")
    return filters


def incomplete_rows(prose: Prose, columns: Columns, filtered: list[str]) -> list[str] | None:
    """The columns in which a missing value is said to drop a row: [] for any feature, None if not said."""
    orders = (
        rf"\b(?:{DROP})\w*(?: \w+){{0,3}} (?:incomplete {ROWS}|{ROWS}[^,;.:{MARKS}]*{BLANK})[^;.:]*",
        rf"\b{ROWS}[^,;.:{MARKS}]*{BLANK}[^,;.:]*\b(?:be|are|is|gets?) (?:{DROP})\w*",
        rf"(?<=if )[^,;.:{MARKS}]*{BLANK}\W+(?:then )?(?:{DROP})\w*[^,;.]*",
        rf"\b(?:{KEEP})\w* only (?:the )?(?:complete {ROWS}|{ROWS} (?:with no"
        rf"|without) {BLANK})[^;.:]*|\bdropna\b",
    )
    named: list[str] | None = None
    for pattern in orders:
        for found in prose.find(pattern):
            said = re.split(rf"(?i)\b(?:but|while|and (?:{KEEP}))|, (?:{KEEP})", found[0])[0]
            if prose.negated(found.start()) or re.search(rf"(?i){_AGAINST}", said):
                continue
            if not re.search(rf"(?i){BLANK}|complete|dropna", said):
                continue
            span = (found.start(), found.start() + len(said))
            mentions = [
                part
                for part, score in columns.phrases(re.sub(r" or ", ",   ", prose.rest), span)
                if score >= CLEAR
            ]
            chosen = [columns.names[columns.likeness(prose.rest[slice(*part)]).argmax()] for part in mentions]
            if re.search(r"(?i)\b(?:target|label)", said) and not chosen:
                prose.mark(span)
                continue
            if re.search(r"(?i)\b(?:these|those) ", said) and not chosen:
                chosen = filtered
            named = [*(named or []), *chosen]
            if chosen or not telling(said.replace("incomplete", "").replace("dropna", "")):
                prose.mark(span)
    return named
