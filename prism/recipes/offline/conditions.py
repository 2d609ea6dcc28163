"""Find the ranges and lists of values in instructions, and measure how well each suits a column."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from prism.recipes.offline.columns import Columns
from prism.recipes.offline.prose import DROP, FEATURES, ROWS, Prose, Span, plain, telling, tokens
from prism.runtime.recipe import meets

ABOUT_ROWS = rf"\b(?:{ROWS}|filter\w*|ranges?|bounds|(?:{DROP})\w*|allowed|permitted|valid|keep|retain)\b"
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_PLAIN = r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_DIGITS = rf"(?:\d{{4}}-\d\d-\d\d|-?\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|{_PLAIN})"
_AMOUNT = rf"[$€£]?{_DIGITS}(?: (?:{'|'.join(_SCALES)}))?"
NUMBER = rf"(?<![\w.]){_AMOUNT}"
_SPACED = rf"(?:-?\d{{1,3}}(?: \d{{3}})+(?!\d)(?:\.\d+)?|{NUMBER})"
_UNIT = r"(?: ?(?!and\b|to\b|or\b)[^\s\d,;:.()\[\]-][^\s,;:()\[\]]*){0,2}?"
_RANGES = (
    rf"\bbetween (?P<min>{_SPACED}){_UNIT} (?:and|to|&) (?P<max>{_SPACED})",
    rf"(?P<open>\[) ?(?P<min>{_PLAIN}|nan|-inf), ?(?P<max>{_PLAIN}|nan|inf) ?(?P<close>[\])])",
    rf"(?P<open>[\[(]) ?(?P<min>{NUMBER}), (?P<max>{NUMBER}) ?(?P<close>\])",
    rf"\b(?:min|minimum|low)\b[ :=]+(?:of )?(?P<min>{NUMBER})"
    rf"\W+(?:and )?(?:a )?(?:max|maximum|high)\b[ :=]+(?:of )?(?P<max>{NUMBER})",
    rf"\bfrom (?P<min>{NUMBER}){_UNIT} (?:up to|to|through|until) (?P<max>{NUMBER})",
    rf"(?P<min>{NUMBER})(?: ?[%°]\w?)?(?: (?:up to|to|through) |-to-| ?\.{{2,3}} ?)(?P<max>{_AMOUNT})",
    rf"(?<!\w-)(?P<min>{NUMBER})%?(?:-| - )(?P<max>{_AMOUNT})(?![\d-])",
)
_BOUNDS = {
    "min": r">=|at least|no (?:less|lower|fewer|smaller|earlier|younger) than|"
    r"(?:greater|more) than or equal to|at or above"
    r"|on or after|since|minimum of",
    "max": r"<=|at most|no (?:more|higher|greater|larger|later|older) than"
    r"|less than or equal to|at or below|up to"
    r"|on or before|maximum of",
    "above": r">|above|over|after|exceed(?:s|ing)?|(?:greater|more|higher|larger|older|later) than",
    "below": r"<|below|under|before|(?:less|lower|fewer|smaller|younger|earlier) than",
}
_OPENER = (
    r"(?:\b(?:n?one of|takes?|either|among|any of|in|from|values?(?: of)?|categories|is|are|be)\b:?|[:=\[{(])"
)
_JOINT = r"[\"']?(?:,[\"']? ?(?:(?:or|and) )?| (?:or|and) | ?[/|] ?)[\"']?"
_ITEM = (
    r"(?:(?!\b(?:is|are|be|must|should|between|one of|where|whose|that"
    r"|or|keep|rows?)\b)[^,;:\[\]{}\n]){1,60}?"
)


@dataclass
class Condition:
    """`terms` are fields of a Filter. `subject` is set where it stands inside, as in "0 <= x <= 9",
    and `outside` where the text gives the complement, as in "below 0 or above 9"."""

    span: Span
    terms: dict[str, Any]
    subject: Span | None = None
    absent: list[str] = field(default_factory=list)
    outside: bool = False

    def suits(self, column: pd.Series) -> float:
        """From -1 to about 1. A range suits the column whose values mostly lie in it and fill it."""
        known = column.dropna()
        if known.empty or not self.terms:
            return 0.8 if known.empty and not self.terms else 0.0
        inside = known[meets(known, **self.terms)]
        if inside.empty:
            return -1.0 if "values" in self.terms or known.dtype.kind == "O" else -0.3
        share = len(inside) / len(known)
        if "values" in self.terms:
            return min(1.0, inside.nunique() / len(self.terms["values"])) * (0.5 + share / 2)
        low, high = self.terms.get("min"), self.terms.get("max")
        if known.dtype.kind == "O" or not (isinstance(low, int | float) and isinstance(high, int | float)):
            return 0.2 * share
        # Whole bounds are often the rounded ends of the values.
        whole = low == int(low) and high == int(high)
        width = np.ceil(inside.max()) - np.floor(inside.min()) if whole else inside.max() - inside.min()
        filled = width / (high - low) if high > low else 1
        return float(share**0.5 * (filled + 0.3 * (filled == 1 and high - low > 5)))

    def touches(self, column: pd.Series) -> bool:
        """Whether a bound that is no everyday number is itself among the column's values."""
        bounds = [b for b in self.terms.values() if isinstance(b, int | float) and abs(b) > 20]
        return column.dtype.kind != "O" and bool(column.isin(bounds).any())


def number(text: str) -> int | float | str:
    """A number as written in prose; a date stays text."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    digits, _, scale = re.sub(r"[$€£,]| (?=\d)", "", text.lower()).partition(" ")
    if re.fullmatch(r"-?\d+", digits) and not scale:
        return int(digits)
    return float(f"{float(digits) * _SCALES[scale]:.15g}" if scale else digits)


def spelled_values(text: str, column: pd.Series) -> list[tuple[Span, list[str]]]:
    """Where a column's values are spelled out, longest first, and in their own case if possible."""
    spellings: dict[str, list[str]] = {}
    lowered = text.lower()
    for value in column.dropna().unique():
        if len(value) <= len(text) and (key := plain(value)) and key.lower() in lowered:
            spellings.setdefault(key, []).append(value)
    found = [
        (match.span(), match[0] != key, values)
        for key, values in spellings.items()
        for match in re.finditer(rf"(?<![\w-]){re.escape(key)}(?![\w-])", text, re.I if len(key) > 2 else 0)
    ]
    hits: dict[Span, tuple[bool, list[str]]] = {}
    for span, recased, values in sorted(found, key=lambda hit: (hit[0][0] - hit[0][1], hit[1])):
        if span in hits and hits[span][0]:
            hits[span][1].extend(values)
        elif not any(span[0] < end and start < span[1] for start, end in hits):
            hits[span] = (recased, list(values))
    return [(span, hits[span][1]) for span in sorted(hits)]


def _items(text: str) -> list[str]:
    return [item for part in re.split(r",| or | and ", f" {text} ") if (item := part.strip(" \"'/|"))]


def _runs(text: str, column: pd.Series) -> list[Condition]:
    """Runs of a column's values, which may include values that no training row has."""
    runs: list[Condition] = []
    closed = True
    for (start, end), values in spelled_values(text, column):
        gap = text[runs[-1].span[1] : start] if runs else ""
        adjacent = bool(runs) and re.fullmatch(_JOINT, gap)
        if adjacent or (not closed and re.fullmatch(rf"[\"']?(?:,{_ITEM}){{1,8}}{_JOINT}", gap)):
            runs[-1].span = (runs[-1].span[0], end)
            runs[-1].terms["values"] += values
            runs[-1].absent += _items(gap)
            closed = bool(re.search(r"\b(?:or|and)\b\W*$", gap))
        else:
            runs.append(Condition((start, end), {"values": list(values)}))
            closed = False
    return runs


def _widen(text: str, run: Condition) -> None:
    """Take in the values before and after a run that the training rows lack."""
    start, end = run.span
    opener = r"(?:one of|either|among|[\[{])(?: the)?(?: following)?(?: values| categories)?:?"
    if lead := re.search(
        rf"{opener}((?:{_ITEM}(?:,[\"']?| or)){{1,8}} ?[\"']?)$", text[max(0, start - 500) : start]
    ):
        start -= len(lead[1])
        run.absent += _items(lead[1])
    ended = re.search(r"\b(?:or|and) [\"']?[^,]*$", text[run.span[0] : end])
    endings = (
        rf"[\"']?(?:,{_ITEM}){{1,8}}(?=[\]}}])"
        rf"|[\"']?(?:,{_ITEM}){{0,8}},?[\"']? or {_ITEM}(?=[,;.)](?:\W|$)|\n|$)"
    )
    quoted = r"[\"'](?:,? (?:or |and )?[\"'][^\"'\n]{1,60}[\"'])+"
    endings = quoted if text[end : end + 1] in "\"'" else endings
    if not ended and (tail := re.match(endings, text[end:])):
        end += tail.end()
        run.absent += _items(tail[0])
    run.span = (start, end)


def _lists(prose: Prose, frame: pd.DataFrame, targets: list[str]) -> list[Condition]:
    runs = [
        (name, run)
        for name, column in frame.items()
        if column.dtype.kind == "O"
        for run in _runs(prose.rest, column)
    ]
    found: list[Condition] = []
    listed: set[str] = set()
    for name, run in sorted(runs, key=lambda pair: -len(set(pair[1].terms["values"]))):
        start, end = run.span
        said = prose.rest[start:end]
        is_words = re.search(r"[^\d\s,.-]", re.sub(r"\b(?:and|or)\b", "", said))
        if said != prose.text[start:end] or not is_words:
            continue
        sentence = prose.sentence(start)
        before = prose.text[sentence[0] : start]
        opened = re.search(rf"(?i)(?:{_OPENER}|equals?(?: to)?|not|only|than|except|to) ?[\"']?$", before)
        about_rows = prose.says(ABOUT_ROWS, sentence)
        ordered = name not in targets and re.search(
            r"(?i)\b(?:must|should|ha(?:s|ve) to|one of|either)\b", before
        )
        if len(run.terms["values"]) == 1:
            exact = said == plain(run.terms["values"][0]) or before.endswith(('"', "'"))
            if name in listed and not exact:
                continue
            wanted = (opened or re.search(r"one of [^;:]*$", before)) and (about_rows or (ordered and exact))
        else:
            enumerates = opened or (len(run.terms["values"]) > 2 and not prose.aside(run.span))
            wanted = bool(about_rows or ordered or (name not in targets and enumerates and said not in frame))
        if wanted:
            _widen(prose.rest, run)
            run.absent = [value for value in run.absent if value != "etc"]
            run.terms["values"] = list(dict.fromkeys([*run.terms["values"], *run.absent]))
            prose.mark(run.span)
            found.append(run)
            listed.update([name] * (len(run.terms["values"]) > 1))
    return found


def _ranges(prose: Prose) -> list[Condition]:
    found = []
    low, high = (rf"(?<![a-z])(?:{_BOUNDS[key]}) ?(?P<{key}>{NUMBER})" for key in ("below", "above"))
    for match in prose.take(f"{low}{_UNIT},? or {high}") + prose.take(f"{high}{_UNIT},? or {low}"):
        terms = {"min": number(match["below"]), "max": number(match["above"])}
        found.append(Condition(match.span(), terms, outside=True))
    for match in prose.take(rf"({NUMBER}) ?(<=?) ?([^<>;\n]{{1,80}}?) ?(<=?) ?({NUMBER})"):
        low, high = "min" if match[2] == "<=" else "above", "max" if match[4] == "<=" else "below"
        found.append(Condition(match.span(), {low: number(match[1]), high: number(match[5])}, match.span(3)))
    for pattern in _RANGES:
        for match in prose.find(pattern):
            start, end = match.span()
            if prose.text[start - 1 : start] == "(" and not prose.says(ABOUT_ROWS, prose.sentence(start)):
                continue
            strict = prose.says(r"strictly $", (0, start)) or re.match(r"\W+exclusive", prose.text[end:])
            low = "above" if strict or match.groupdict().get("open") == "(" else "min"
            high = "below" if strict or match.groupdict().get("close") == ")" else "max"
            terms = {low: number(match["min"]), high: number(match["max"])}
            finite = {key: v for key, v in terms.items() if isinstance(v, str) or math.isfinite(v)}
            found.append(Condition(match.span(), finite))
            prose.mark(match.span())
    return found


def _comparisons(prose: Prose) -> list[Condition]:
    quoted = rf"[\"']?{_PLAIN}[\"']?"
    several = rf"{quoted}(?:(?:,[\"']? ?(?:or |and )?| or ){quoted})+"
    patterns = [
        (
            "values",
            rf"(?:{_OPENER}|\bonly) ?[\[{{(]?({several})(?! ?\w*-)",
        ),
        ("min", rf"({NUMBER})(?:\+|{_UNIT} (?:or|and) (?:more|above|over|higher|greater|older|later|up)\b)"),
        (
            "max",
            rf"({NUMBER}){_UNIT} (?:or|and) (?:less|below|under|lower|fewer|younger|earlier)\b(?! than| \d)",
        ),
        *((key, rf"(?<![a-z])(?:{words}) ?({NUMBER})") for key, words in _BOUNDS.items()),
        (
            "values",
            rf"(?:\b(?:equals?(?: to)?|exactly|(?:fixed|constant) at|is(?: not)?|be)|!?=?=) ?({NUMBER})",
        ),
        ("values", rf"(?:one of|in|=|:) ?[\[{{]({quoted})[\]}}]"),
    ]
    found = []
    for key, pattern in patterns:
        for match in prose.find(pattern):
            if prose.says(
                rf"{ABOUT_ROWS}|\b(?:must|should|may|ha(?:s|ve) to|keep|only)\b",
                prose.sentence(match.start()),
            ):
                many = key == "values" and not re.fullmatch(NUMBER, match[1])
                values = [number(text) for text in (re.findall(_PLAIN, match[1]) if many else [match[1]])]
                # The "not" of "is not 3" stays unread, for the filter to see.
                span = match.span(1) if key == "values" else match.span()
                found.append(Condition(span, {key: values if key == "values" else values[0]}))
                prose.mark(span)
    for match in prose.find(r"\b(?:is|are|be|not) (non-?)?(negative|positive)\b"):
        key = {"negative": ("below", "min"), "positive": ("above", "max")}[match[2].lower()][bool(match[1])]
        found.append(Condition((match.start(1) if match[1] else match.start(2), match.end()), {key: 0}))
        prose.mark(found[-1].span)
    return found


def _is_in_a_name(prose: Prose, condition: Condition, later: list[Condition]) -> bool:
    """In "risk (from 1 to 5) is between 2 and 4" the first range says which column is meant."""
    aside = prose.aside(condition.span)
    end = (aside or condition.span)[1]
    following = next((other.span[0] for other in later if other.span[0] >= end), None)
    gap = prose.text[end:following]
    if following is None or re.search(r"[,;.\n]|\b(?:and|or|but|while|with|wh\w+|if|unless|except)\b", gap):
        return False
    has_verb = re.search(r"(?:[:=]|\b(?:is|are|be|must|should)\b)[\w ]{0,20}$", gap)
    return bool(aside or has_verb or (len(condition.terms) == 1 and telling(gap)))


def find_conditions(prose: Prose, columns: Columns, targets: list[str]) -> list[Condition]:
    """Every condition, in order. Lists come first, since a value such as "18-25" looks like a range."""
    found = [*_lists(prose, columns.frame, targets), *_ranges(prose), *_comparisons(prose)]
    found.sort(key=lambda condition: condition.span)
    said = [prose.text[slice(*condition.span)] for condition in found]
    naming = [_is_in_a_name(prose, condition, found[at + 1 :]) for at, condition in enumerate(found)]
    repeated = [text for text, is_name in zip(said, naming, strict=True) if is_name]
    described = " ".join([*columns.names, *(text for texts in columns.described.values() for text in texts)])
    conditions = []
    for condition, text, is_name in zip(found, said, naming, strict=True):
        sentence, aside = prose.sentence(condition.span[0]), prose.aside(condition.span)
        filtering = prose.says(
            rf"\b(?:{ROWS}|filter(?:ing)?(?!,)|ranges?|valid|allowed|must be \w+ of)\b", sentence
        )
        glosses = (
            aside and "values" in condition.terms and not prose.says(r"\b(?:only|keep|must|if)\b", aside)
        )
        if prose.says(FEATURES, sentence) and not filtering:
            is_name = is_name or bool(glosses) or text in described or text in repeated
        if not is_name:
            conditions.append(condition)
            continue
        start, end = condition.span
        prose.rest = prose.rest[:start] + text + prose.rest[end:]
        prose.names.append(aside or condition.span)
        if not aside and not set(re.findall(_PLAIN, text) or tokens(text)) <= set(tokens(described)):
            prose.doubt(condition.span, "was taken as part of a column's name, and not as a condition")
    return conditions
