"""Read which columns are features, in what order, and of which kind."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from prism.recipes.offline.columns import CLEAR, MENTION, Columns
from prism.recipes.offline.prose import DROP, ENCODED, IMPUTED, SCALED, VERB, Prose, Span, unfamiliar
from prism.recipes.offline.steps import CATEGORICAL, NUMERIC
from prism.runtime.recipe import as_numbers

# A column of numbers with no more values than this may hold codes.
MOST_CODES = 30
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNT = rf"(?:{'|'.join(_COUNTS)}|\d+)"
_NOUN = r"(?:features?|predictors?|inputs?|covariates?|regressors|variables?|attributes?|columns?|fields?)"
_CUE = (
    r"\b(?:features?|predictors?|inputs?|covariates?|select\w*|us(?:e|ing)|(?:train"
    rf"|fit)\w*(?: \w+){{0,3}} on|feed|{_NOUN}(?=[^.]*:))\b"
)
_IDIOMS = (
    r"\b(?:(?:in|with|keep\w*|preserv\w+|maintain\w*) )?(?:(?:the|this"
    r"|that|their|its|exact(?:ly)?|same|listed"
    r"|given|specified|following|original) )+(?:order(?:ing)?|sequence"
    r"|positions?)\b(?: (?:listed|given|specified))?"
    r"|\bin order\b|\b(?:for|to|when|in) (?:train|fit)\w*(?: (?:the|a|your))?"
    r"(?: \w+)? model\b|\bfor (?:model )?training\b"
)
_EVENT = (
    rf"(?P<numeric>{NUMERIC})|(?P<categorical>{CATEGORICAL})|(?P<scaled>{SCALED}+)|(?P<encoded>{ENCODED}+)"
    rf"|(?P<imputed>{IMPUTED}+)|\b(?P<without>except|apart from|other than|but not|"
    rf"(?:{DROP}|ignor)(?:e|ing|ping)?|(?:not|n't) use)\b"
    rf"|(?:^|(?<=[,;:—] )|(?<=and )|(?<=then )|(?<=while ))(?P<verb>(?!keep|preserv){VERB})"
)
_KINDS = {"numeric": "numeric", "categorical": "categorical", "scaled": "numeric", "encoded": "categorical"}


@dataclass
class Listing:
    """Phrases that share a role: a kind, a step, "without", or None where they are just selected."""

    role: str | None
    spans: list[Span] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    lead: str = ""
    sentence: Span = (0, 0)


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS.index(word.lower()) + 1


def _listings(prose: Prose, columns: Columns, sentence: Span) -> list[Listing]:
    """Split a sentence at the words that give a role, which come before their list or after it."""
    listings = [Listing(None)]
    position = sentence[0]
    for event in [*prose.find(_EVENT, sentence), None]:
        if (
            event
            and event.lastgroup in ("verb", "without")
            and columns.is_their_word(prose.text, event.span())
        ):
            continue
        end = event.start() if event else sentence[1]
        fresh = [
            span
            for span, score in columns.phrases(prose.rest, (position, end))
            if score >= MENTION or unfamiliar(prose.rest[slice(*span)])
        ]
        current = listings[-1]
        current.spans += fresh
        if event is None:
            break
        lead, role = prose.text[position:end], event.lastgroup
        position = event.end()
        if role == "verb":
            listings.append(Listing(None))
        elif role in ("numeric", "categorical"):
            after = re.search(
                r"(?i)(?:\b(?:as|is|are|being|be)|'s|[(:=—-]) ?(?:(?:an?|the"
                r"|all|both|sole|lone|only|single) )*$",
                lead,
            )
            heads = re.match(r"(?: \w+){0,2}(?: ?\([^()]*\))?:", prose.text[position:]) and not fresh
            if prose.says(
                r"\b(?:no|any|none|zero|empty)\W+(?:(?!as|and)\w+\W+){0,1}$|\b(?:no \w+"
                r"|none(?: of them)?|nothing) (?:as|is|are) $",
                (0, end),
            ):
                listings.append(Listing(None))
            elif after and fresh and not heads:
                # In "a, b (numeric), c (categorical)" and "..., and c is categorical", a list ends here.
                if current.role:
                    last = [s for s in fresh if prose.says(r"(?:;|, and|, while|, with) ?$", (0, s[0]))][
                        -1:
                    ] or fresh[-1:]
                    moved = [span for span in fresh if span >= last[0]]
                    current.spans = [span for span in current.spans if span not in moved]
                    listings.append(Listing(role, moved))
                else:
                    current.role = role
                listings.append(Listing(None))
            else:
                listings.append(Listing(role, lead=lead))
        else:
            if (
                current.role is None
                and fresh
                and prose.says(r"\b(?:is|are|be|gets?|with|by|using)(?: \w+)? $", (0, end))
            ):
                current.role = role
            listings.append(Listing(role))
    return listings


def _resolve(
    prose: Prose, columns: Columns, listing: Listing, chosen: list[str], reserved: list[str]
) -> None:
    """Match a list's phrases. Targets and ids are passed over, and columns already selected are likelier."""
    texts = {span: prose.rest[slice(*span)] for span in listing.spans}
    scores = {span: columns.likeness(text) for span, text in texts.items()}
    spans: list[Span] = []
    for span, score in scores.items():
        best = columns.names[score.argmax()]
        others = max(
            (s for name, s in zip(columns.names, score, strict=True) if name not in reserved), default=0
        )
        if best in reserved and score.max() >= max(MENTION, others + 0.1):
            continue
        # Words before a colon introduce the list, and a repeat only explains the item before it.
        opening = re.match(rf"([^;.:]*):(?! ?(?:{NUMERIC}|{CATEGORICAL}))", prose.text[span[1] :][:80])
        if (
            score.max() < CLEAR
            and opening
            and not spans
            and not ("," in opening[1] and unfamiliar(opening[1]))
        ):
            continue
        if (
            spans
            and MENTION <= score.max() < CLEAR < scores[spans[-1]].max()
            and scores[spans[-1]].argmax() == score.argmax()
        ):
            prose.mark(span)
            continue
        spans.append(span)
    prior = np.array([-2.0 if name in reserved else 0.15 * (name in chosen) for name in columns.names])
    if listing.role == "numeric":
        prior -= [0.3 * (dtype.kind == "O") for dtype in columns.frame.dtypes]
    matches = columns.assign([texts[span] for span in spans], np.array([prior] * len(spans)))
    for span, match in zip(spans, matches, strict=True):
        if not match.sure:
            prose.doubt(span, match.doubt)
        if match.column is not None and (match.sure or not chosen or match.column in chosen):
            listing.columns.append(match.column)
            columns.learn(texts[span], match.column)
        prose.mark(span)
        prose.phrases.append(span)


def _by_position(lead: str, selected: list[str], taken: set[str]) -> list[str]:
    """The columns meant by "the first four", "the rest" or "all of these"."""
    if found := re.search(rf"(?i)\b(first|last|final)(?: ({_COUNT}))?\b(?!,)(?!.*\b(?:rest|remain))", lead):
        count = _count(found[2] or "one")
        return selected[:count] if found[1].lower() == "first" else selected[-count:]
    if re.search(r"(?i)\b(?:rest|remain\w+|others?|these|them|they|it|all|both|this|each|every)\b", lead):
        return [name for name in selected if name not in taken]
    return []


def _all_listings(prose: Prose, columns: Columns, reserved: list[str]) -> list[Listing]:
    found: list[Listing] = []
    for sentence in prose.sentences():
        about_rows = prose.says(r"\b(?:rows?|records?|filter\w*|ranges?)\b", sentence)
        cues = prose.find(
            rf"{_CUE}|{NUMERIC}|{CATEGORICAL}|[{SCALED}{ENCODED}{IMPUTED}]|\b(?:{DROP}|ignor)", sentence
        )
        cued = bool(cues) or prose.says(
            r"\bin (?:th\w+ )?(?:exact )?(?:order|sequence)\b|\bbased? (?:it )?on\b", sentence
        )
        if not cued and not prose.says(r"\bpredict(?!or)|\bdescrib|\bcontain|\bha(?:s|ve)\b", sentence):
            cued = sum(score >= CLEAR for _, score in columns.phrases(prose.rest, sentence)) > 2
        if not cued or (
            about_rows and not prose.says(rf"\b(?:features?|predictors?|inputs)\b|{NUMERIC}", sentence)
        ):
            continue
        for listing in _listings(prose, columns, sentence):
            scores = [columns.likeness(prose.rest[slice(*span)]) for span in listing.spans]
            named = [score.max() for score in scores if columns.names[score.argmax()] not in reserved]
            since = max(sentence[0], listing.spans[0][0] - 80) if listing.spans else 0
            announced = (
                listing.role in (None, "numeric", "categorical")
                and listing.spans
                and prose.says(
                    rf"(?:{_NOUN}|{NUMERIC}|{CATEGORICAL})[^.;:]*: ?$", (since, listing.spans[0][0] + 1)
                )
            )
            filtering = (
                listing.role is None
                and listing.spans
                and prose.says(r"\b(?:filter|ranges?)\b[^:;]*$", (sentence[0], listing.spans[0][0] + 30))
            )
            if not filtering and (max(named, default=0) >= 0.6 or (announced and len(named) > 1)):
                chosen = [name for earlier in found if earlier.role != "without" for name in earlier.columns]
                _resolve(prose, columns, listing, chosen, reserved)
            if listing.columns or listing.lead:
                found.append(replace(listing, sentence=sentence))
    return found


def read_features(prose: Prose, columns: Columns, reserved: list[str]) -> dict[str, list[str]]:
    """The numeric and the categorical features, each in order."""
    prose.take(_IDIOMS)
    counts = prose.find(rf"\b({_COUNT})(?: (?:{NUMERIC}|{CATEGORICAL}|input))? {_NOUN}\b")
    for found in counts:
        prose.mark(found.span(1))
    listings = _all_listings(prose, columns, reserved)
    without = [name for listing in listings if listing.role == "without" for name in listing.columns]
    untyped = (listing for listing in listings if listing.role is None and listing.columns)
    plain = [
        [name for listing in group for name in listing.columns]
        for _, group in groupby(untyped, lambda listing: listing.sentence)
    ]
    typed = [
        name for listing in listings if listing.role in ("numeric", "categorical") for name in listing.columns
    ]
    everything = prose.says(
        rf"\b(?:all|every)(?: (?:the|of|other|remaining))* {_NOUN}\b(?! (?:as|are|is|with)\b)|everything else"
    )
    if any(set(names) - set(plain[0]) for names in plain) and not prose.says(r"\b(?:also|add)\b"):
        prose.doubts.append(f"columns are listed more than once, differently: {', '.join(map(str, plain))}")
        plain = [max(plain, key=lambda names: (len({*names} & {*typed}), len(names)))]
    selected = [name for names in plain for name in names] or ([] if everything and not typed else typed)
    if not selected or (
        everything and prose.says(r"\b(?:all|every)(?: the)? (?:other|remaining) (?:column|feature)")
    ):
        selected = [name for name in columns.names if name not in reserved]
        if not everything and not without:
            prose.doubts.append("the features are not named, so all columns were taken")
    selected = [name for name in dict.fromkeys(selected) if name not in without]

    kinds: dict[str, list[str]] = {"numeric": [], "categorical": []}
    for listing in listings:
        if listing.role in _KINDS:
            kind = kinds[_KINDS[listing.role]]
            kind += [name for name in listing.columns if name not in kind]
    for listing in listings:
        states = re.search(r"(?i)\b(?:as|is|are|be)(?: (?:an?|the|all|both))? $", listing.lead)
        if states and listing.role in kinds and not listing.columns and not kinds[listing.role]:
            said = re.split(r"(?i)\band\b|[;:]", listing.lead)[-1]
            kinds[listing.role] = _by_position(said, selected, {*kinds["numeric"], *kinds["categorical"]})
    _complete(prose, columns, kinds, selected)
    _cross_check(prose, listings, kinds, [(found.span(), _count(found[1])) for found in counts])
    return kinds


def _may_call_numbers_categories(prose: Prose) -> bool:
    settled = (
        rf"\b(?:all|each|both|every\w*|rest|other\w*|remain\w+|these|them)\b[^.;]{{0,40}}{NUMERIC}"
        rf"|\b(?:no|none|only|sole|lone)\b[^.;,]{{0,30}}{CATEGORICAL}"
    )
    return prose.says(r"\bcategor|\bnominal|\bdiscrete|\bfactor\b") and not prose.says(settled)


def _complete(prose: Prose, columns: Columns, kinds: dict[str, list[str]], selected: list[str]) -> None:
    """Give a kind to the features that have none, and check the stated ones against the data."""
    stated = [*kinds["numeric"], *kinds["categorical"]]
    for name in dict.fromkeys([*selected, *stated]):
        known = columns.frame[name].dropna()
        natural = "categorical" if as_numbers(known).isna().mean() > 0.5 else "numeric"
        if name not in selected:
            prose.doubts.append(f"{name!r} is given a kind, but is not among the selected features")
        if name not in stated:
            if set(kinds[natural]) <= set(stated) and all(kinds.values()):
                prose.doubts.append(f"{name!r} is selected but given no kind; it was taken as {natural}")
            elif (
                natural == "numeric" and known.nunique() <= MOST_CODES and _may_call_numbers_categories(prose)
            ):
                prose.doubts.append(f"{name!r} has few values and no clear kind; it was taken as numeric")
            kinds[natural].append(name)
        elif stated.count(name) > 1 or (name in kinds["numeric"] and natural == "categorical"):
            prose.doubts.append(f"{name!r} is called numeric but seems not to be; it was taken as {natural}")
            for kind, names in kinds.items():
                if kind != natural and name in names:
                    names.remove(name)
                elif kind == natural and name not in names:
                    names.append(name)
    for names in kinds.values():
        if set(names) - set(stated):
            names.sort(key=lambda name: selected.index(name) if name in selected else len(selected))


def _cross_check(
    prose: Prose, listings: list[Listing], kinds: dict[str, list[str]], counts: list[tuple[Span, int]]
) -> None:
    sizes = [len(names) for names in kinds.values()]
    for span, count in counts:
        if count not in (*sizes, sum(sizes)) and not prose.says(
            r"\bpredict(?!or)|target|output|\bfile", prose.sentence(span[0])
        ):
            prose.doubt(span, f"{sum(sizes)} features were found")
    for role in ("imputed", "scaled", "encoded"):
        named = {name for listing in listings if listing.role == role for name in listing.columns}
        if any(named & set(names) and set(names) - named for names in kinds.values()):
            prose.doubts.append(
                f"only {', '.join(sorted(named))} should be {role}, but a kind is prepared as a whole"
            )
