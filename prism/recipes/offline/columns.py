"""Which column a phrase means, by its name, its description, its values and, if in doubt, embeddings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from prism.recipes.offline.embedding import Embed
from prism.recipes.offline.prose import FILLERS, MARKS, Span, is_ordinary, plain, stem, telling, tokens

Words = tuple[str, ...]

# Likeness runs from 0 to 1, and is more for an exact name.
MENTION, CLEAR = 0.4, 0.75
# A match is sure if it scores this much, and every other assignment scores less by the margin.
FLOOR, MARGIN = 0.55, 0.12
_ORDINALS = {"zero": "0", "first": "1", "second": "2", "third": "3", "one": "1", "two": "2", "three": "3"}
_TYPE = r"(?i)^\W*(?:int\w*|float\w*|str\w*|categorical|numeric\w*|bool\w*|text|object) ?[-,:.)—] "
_SEPARATOR = re.compile(rf"\([^()]*\)|([,;:—&{MARKS}]+|\b(?:and|then|plus|followed by|as well as)\b)")


@dataclass(frozen=True)
class Match:
    column: str | None
    sure: bool
    rival: str | None = None

    @property
    def doubt(self) -> str:
        if self.column is None:
            return "no column matches this"
        return f"taken to mean the column {self.column!r}" + (
            f", but could be {self.rival!r}" * bool(self.rival)
        )


def descriptions(text: str, name: str) -> list[str]:
    """What a data dictionary says after a column's name, at the start of a line or in a table."""
    pattern = rf"(?im)^[-*•|\d. \"']*{re.escape(plain(name))}[\"']* ?(?:\([^()\n]*\))?\s?(?:[:|=—]|- ) *(.+)"
    return [found for found in re.findall(pattern, text) if not re.fullmatch(r"\[[^,]*\]\s*", found)]


@cache
def content(text: str) -> Words:
    """Words without fillers. A single letter can be a symbol or a unit, so it stays."""
    found = tokens(re.sub(r"'(?:s|t|ll|re|ve|d|m)\b", "", text))
    return tuple(word for word in found if word not in FILLERS or (len(word) == 1 and word != "a")) or found


@cache
def _passing(words: Words) -> np.ndarray:
    """Which words are ordinary. "Second" and "non" are not, where they qualify a telling word."""
    ordinary = np.array([is_ordinary(word) for word in words])
    qualifies = np.array([word in ("non", "first", "second", "third") for word in words])
    return ordinary & ~(qualifies & np.append(~ordinary[1:], False))


@cache
def _telling(words: Words) -> Words:
    return tuple(word for word, passing in zip(words, _passing(words), strict=True) if not passing) or words


@cache
def _resemblance(one: str, other: str) -> float:
    if stem(one) == stem(other):
        return 1.0
    if _ORDINALS.get(one, one) == _ORDINALS.get(other, other):
        return 0.8
    short, long = sorted((one, other), key=len)
    negative = [bool(re.match(r"(?:un(?!i|der)|non)\w{4}", word)) for word in (one, other)]
    if any(negative) and (all(negative) or long.endswith(short)):
        return 0.4 * all(negative)
    if not short.isalpha() or (is_ordinary(long) and len(short) < 3):
        return 0.0
    if long.startswith(short) or (len(short) == 3 and short[2] == "s" and long.startswith(short[:2])):
        return 0.8 if len(short) > 2 else 0.25 * len(short)
    if len(short) > 3 and len(long) > 4:
        shared = SequenceMatcher(None, short, long).find_longest_match()
        starts = (shared.a == 0) + (shared.b == 0)
        if (shared.size >= 5 and starts) or (shared.size == 4 and (len(short) == 4 or starts == 2)):
            return 0.7 if shared.size >= 5 else 0.5
    letters = iter(long)
    is_contraction = 1 < len(short) < 6 and short[0] == long[0] and all(char in letters for char in short)
    return 0.45 if is_contraction and not is_ordinary(short) else 0.0


@cache
def _overlap(phrase: Words, alias: Words) -> tuple[np.ndarray, np.ndarray]:
    """How well each word of either side is found on the other, acronyms included."""
    table = np.array([[_resemblance(one, other) for other in alias] for one in phrase])
    for side, shorts, longs in ((table, phrase, alias), (table.T, alias, phrase)):
        initials = "".join(word[0] for word in longs)
        for row, short in enumerate(shorts):
            # "ROE" takes a letter from a filler, which is no longer there.
            for letters in (short, short[0] + re.sub("[oa]", "", short[1:-1]) + short[-1]):
                if len(short) > 1 and not is_ordinary(short) and (start := initials.find(letters)) >= 0:
                    run = side[row, start : start + len(letters)]
                    np.maximum(run, 0.9 if len(short) > 2 else 0.75, out=run)
    return table.max(axis=1), table.max(axis=0)


class Columns:
    """The columns of the training table, and the phrases by which each is known."""

    def __init__(self, frame: pd.DataFrame, description: str, embed: Embed | None) -> None:
        self.frame, self.names, self.embed = frame, list(frame.columns), embed
        description = plain(description)
        self.described = {name: descriptions(description, name) for name in self.names}
        self.aliases: dict[str, list[Words]] = {}
        for name, texts in self.described.items():
            heads = [re.split(r" - |[.,;:] |[(—]", re.sub(_TYPE, "", text))[0] for text in texts]
            known = (content(text) for text in (name, re.sub(r"\(.*\)", "", name), *heads, *texts))
            self.aliases[name] = list(dict.fromkeys(words[:40] for words in known if words))
        self.spread = Counter(
            word for known in self.aliases.values() for word in {stem(w) for words in known for w in words}
        )
        self.own = {name: len(known) for name, known in self.aliases.items()}
        self._score, self._weights = cache(self._similarity), cache(self._rarity)

    def learn(self, phrase: str, column: str) -> None:
        """Let later steps use the wording that a filter gave to a column."""
        words = content(phrase)
        known = {stem(word) for alias in self.aliases[column] for word in alias}
        kept = [at for at, word in enumerate(words) if not _passing(words)[at] or stem(word) in known]
        alias = words[kept[0] : kept[-1] + 1] if kept else ()
        if alias and alias not in self.aliases[column][self.own[column] :]:
            self.aliases[column].append(alias)

    def is_their_word(self, text: str, span: Span) -> bool:
        """Whether a word such as "median" is part of what a column is called, like "median income"."""
        word = content(text[span[0] : span[1]])
        if re.search(r"\w_$", text[: span[0]]) or text[span[1] : span[1] + 1] == "_":
            return True
        before = content(re.split(r"[,;:.]|\band\b", text[max(0, span[0] - 40) : span[0]])[-1])[-1:]
        after = content(re.split(r"[,;:.]|\band\b", text[span[1] : span[1] + 40])[0])[:1]
        pairs = {(*before, word[0]), (word[-1], *after)} if word else set()
        return any(
            words == word
            or any(pair in pairs and telling(" ".join(set(pair) - set(word))) for pair in pairwise(words))
            for name, known in self.aliases.items()
            for words in known[: self.own[name]]
        )

    def _rarity(self, words: Words) -> np.ndarray:
        """A word that many columns share says less about which one is meant."""
        return np.array([1 / (1 + 0.25 * max(0, self.spread[stem(word)] - 1)) for word in words])

    def likeness(self, phrase: str) -> np.ndarray:
        """How well each column suits the phrase. Its own name and description outweigh learned wording."""
        scores = np.zeros(len(self.names))
        if not (words := content(phrase)):
            return scores
        short = content(re.sub(r"\([^()]*\)", "", phrase)) or words
        bare = re.sub(r"(?i)^\W*(?:the |columns? )*|(?: columns?)?\W*$", "", phrase)
        for index, name in enumerate(self.names):
            around = phrase.replace(f'"{name}"', "")
            is_quoted = around != phrase and not any(cut[1] for cut in _SEPARATOR.finditer(around))
            if is_quoted or name in (bare, phrase.strip(" .\n")):
                scores[index] = 2.0
            else:
                known = tuple(self.aliases[name])
                own, learned = self._score(words, known[: self.own[name]]), self._score(words, known)
                is_repeat = any(_telling(alias) == _telling(words) for alias in known[self.own[name] :])
                scores[index] = max(own, 0.97 * learned, 0.9 * self._score(short, known)) + 0.2 * is_repeat
        return scores

    def _similarity(self, words: Words, aliases: tuple[Words, ...]) -> float:
        """The geometric mean of how much of the phrase the column explains, and the reverse."""
        ordinary = _passing(words)
        overlaps = [(alias, *_overlap(words, alias)) for alias in aliases]
        explained = np.max([np.zeros(len(words)), *(found for _, found, _ in overlaps)], axis=0)
        explained[ordinary & (explained < 0.75)] = 0
        if not explained.any():
            return 0.0
        recall = max(
            found @ self._weights(alias) / self._weights(alias).sum() for alias, _, found in overlaps
        )
        # Ordinary words surround any name. If they are all that matched, they must be all there is.
        by_chance = not explained[~ordinary].any()
        if by_chance and (recall < 0.99 or set(words) <= FILLERS):
            return 0.0
        counted = np.where(ordinary & (explained == 0), 1.0 if by_chance else 0.02, self._weights(words))
        precision = explained @ counted / counted.sum()
        return float(np.sqrt(precision * recall) + 0.4 * (min(precision, recall) > 0.9))

    def phrases(self, text: str, span: Span) -> list[tuple[Span, float]]:
        """Cut a list into its items, each with its best likeness. A name may itself hold "," or "and"."""
        cuts = [found for found in _SEPARATOR.finditer(text, *span) if found[1]]
        edges = zip([span[0], *(c.end() for c in cuts)], [*(c.start() for c in cuts), span[1]], strict=True)
        pieces = [(start, end) for start, end in edges if re.search(r"\w", text[start:end])]
        best: list[tuple[float, list[tuple[Span, float]]]] = [(0.0, [])]
        for last, (_, end) in enumerate(pieces):
            options = []
            for first in range(last, max(-1, last - 5), -1):
                phrase = text[pieces[first][0] : end]
                if first < last and re.search(f"[;{MARKS}]", phrase):
                    break
                scores = self.likeness(phrase)
                score = float(scores.max())
                # Two items are not one name if either is plainly another column.
                ends = (self.likeness(text[a:b]) for a, b in (pieces[first], pieces[last]))
                if score < 2 and any(alone.max() > 1.3 > alone[scores.argmax()] for alone in ends):
                    continue
                whole = all(telling(text[a:b]) for a, b in (pieces[first], pieces[last]))
                if first == last or (score >= CLEAR and (whole or score > 1)):
                    gain = min(score, 1.4) * max(1, len(telling(phrase))) - 0.01
                    options.append(
                        (best[first][0] + gain, [*best[first][1], ((pieces[first][0], end), score)])
                    )
            best.append(max(options, key=lambda option: option[0]))
        return best[-1][1]

    def assign(self, phrases: Sequence[str], evidence: np.ndarray) -> list[Match]:
        """Match phrases to different columns, all together. `evidence` is added to their likeness."""
        if not phrases:
            return []
        scores = np.array([self.likeness(phrase) for phrase in phrases]) + evidence
        matches = self._matches(scores)
        if self.embed and not all(match.sure for match in matches):
            labels = [" ".join([*tokens(name), *self.described[name][:1]]) for name in self.names]
            known = [" ".join(self.aliases[name][-1]) if self.aliases[name] else name for name in self.names]
            said = [" ".join(telling(phrase)) or phrase for phrase in phrases]
            if (vectors := self.embed([*said, *labels, *known])) is not None:
                cosines = vectors[: len(said)] @ vectors[len(said) :].T
                closest = np.maximum(*np.hsplit(cosines, 2))
                matches = self._matches(scores + np.clip(closest - 0.15, 0, None))
        return matches

    def _matches(self, scores: np.ndarray) -> list[Match]:
        from scipy.optimize import linear_sum_assignment

        def solve(table: np.ndarray) -> tuple[float, np.ndarray]:
            rows, chosen = linear_sum_assignment(table, maximize=True)
            return table[rows, chosen].sum(), chosen

        # One spare column for each phrase stands for "none of them".
        table = np.hstack([scores, np.full((len(scores), len(scores)), 0.25)])
        names = [*self.names, *[None] * len(scores)]
        total, chosen = solve(table)
        matches = []
        for row, column in enumerate(chosen):
            without = table.copy()
            without[row, column] = -10
            second, others = solve(without)
            close = total - second < MARGIN
            # A phrase that was pushed off a column which it plainly names is not settled by elimination.
            pushed = scores[row].max() - table[row, column] > 0.6
            rival = names[scores[row].argmax()] if pushed else names[others[row]] if close else None
            matches.append(Match(names[column], table[row, column] >= FLOOR and not (close or pushed), rival))
        return matches
