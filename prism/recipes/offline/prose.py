"""Instructions as text that is used up as it is read, and the words that they are made of."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

Span = tuple[int, int]

# What has been read is overwritten with one of these marks, so that positions never move.
MARKS = "\x01\x02\x03\x04\x05"
READ, IMPUTED, SCALED, ENCODED, FILE = tuple(MARKS)

KEEP = r"keep|kept|retain|includ|restrict|limit|preserv|select|filter|requir|ensur"
DROP = (
    r"drop|exclud|remov|discard|delet|eliminat|reject|omit|toss|purg|ditch|set\w* aside|get\w* rid"
    r"|(?:filter|throw|leav|screen|weed|cut|tak)\w*(?: (?:an?|the|any"
    r"|that) \w+| it| them)? (?:out|away)\b(?! of)"
)
VERB = (
    rf"(?:{DROP}|{KEEP}|treat|handl|us|appl|train|fit|imput|fill|replac|load|read|join|merg|predict|mak"
    r"|sav|writ|generat|produc|run|perform|add|creat|comput|convert|preprocess|build|do)(?:e|y|t?ing|ping)?\b"
)
ROWS = r"(?:rows?|records?|samples?|observations?|entries|examples?|instances?)"
FEATURES = r"\b(?:features?|predictors?|inputs?|covariates?|numeric\w*|categoric\w*|select\w*)\b"
BLANK = r"(?<!non-)(?<!not )(?<!non )\b(?:missing|nulls?|nans?|blanks?|empty|gaps?|absent)\b"
NEGATION = r"\b(?:no|not|never|without|nor|neither|skip|avoid|rather than|instead of)\b|n't\b"
FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a about after all am an and any are as at be because been being but by can could d did do does don
        doesn each either for from had has have he her his how i if in into is isn it its ll m me must my no
        not of on only or other our re s shall she should so some t that the their them then there these they
        this those to up us ve was we were what when where which while who whose why will with won would you
        your aren e g""",
    )
)
_BULLET = re.compile(r"\s*(?:[-*•+]|\[[ x]\]|\(?(?:\d{1,2}[.)]|[a-z]\)))\s+|\s*(?i:step) \d+ ?[.:)—-]?\s*")
_ABBREVIATIONS = "".join(rf"(?<!\b{word})" for word in (r"e\.g", r"i\.e", "vs", "etc", "incl", "approx"))
_SENTENCE_END = re.compile(rf"{_ABBREVIATIONS}[.!?][\"')]*(?= +(?:[\"(]|[^\W\d])| *$)|\n", re.M)
_SPELLINGS = {"**": "", "≤": "<=", "≥": ">=", "≠": "!=", "—": " — ", "∈": " in ", "→": "->", "=>": "->"}


def plain(text: str) -> str:
    """One spelling for quotes, dashes, spaces and comparisons."""
    text = re.sub(
        r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)", "", unicodedata.normalize("NFC", text.replace("``", "`"))
    )
    text = text.translate(str.maketrans("“”„`‘’–−‑‐", '""""\'\'----', MARKS + "\r"))
    for old, new in _SPELLINGS.items():
        text = text.replace(old, new)
    text = re.sub(r'"(\S[^"\n]{0,60}?)(?<=[^\s,])([,.;])"(?=\s|$)', r'"\1"\2', text)
    text = re.sub(r" ?\.{4,} ?", ": ", text)
    # Lists pasted from Python keep the wrappers of their values.
    text = re.sub(r"\b(?:np\.\w+|Timestamp)\(([^()]*)\)", r"\1", text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


@cache
def stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w[^s])s$", "", word)
    word = re.sub(r"(?<=\w{3})(?:ing|ed)$|(?<=^\w\w)(?:ing|ed)$", "", word)
    return re.sub(r"(?<=\w\w)e+$|(?<=\w([bgmnpt]))\1$", "", word)


@cache
def tokens(text: str) -> tuple[str, ...]:
    """Lower-case words and numbers without accents; snake_case and camelCase come apart."""
    text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text)
    return tuple(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text.replace("%", " percent ").lower()))


@cache
def _stems(name: str) -> frozenset[str]:
    text = files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    return frozenset(stem(word) for word in re.sub(r"#.*", "", text).split())


def _is_among(word: str, name: str) -> bool:
    return not _stems(name).isdisjoint((stem(word), stem(word.removesuffix("ly"))))


@cache
def is_ordinary(word: str) -> bool:
    return word in FILLERS or _is_among(word, "ordinary")


def telling(text: str) -> list[str]:
    """The words that may name something."""
    return [word for word in tokens(text) if not is_ordinary(word)]


def unfamiliar(text: str) -> list[str]:
    """The words that may name a column or order a step, and so cannot be passed over."""
    return [word for word in telling(text) if not _is_among(word, "everyday")]


def _without_tables(lines: list[str]) -> Iterator[str]:
    """A table's header becomes a heading, and its rows the items of a list."""
    in_table = False
    for line in lines:
        cells = [cell.strip() for cell in line.strip("| ").split("|")]
        was_in_table, in_table = in_table, line.lstrip().startswith("|") or line.count(" | ") > 1
        if not in_table:
            yield line
        elif not was_in_table and not re.search(r"\d", line):
            yield f"{', '.join(cells)}:"
        elif re.search(r"\w", line):
            is_range = len(cells) == 3 and all(re.fullmatch(r"-?[\d.,]+", cell) for cell in cells[1:])
            yield f"- {cells[0]}: {(' to ' if is_range else ' ').join(cells[1:])}"


def _unfolded(text: str) -> str:
    """Running text, in which a wrapped line rejoins its sentence and a list joins its heading."""
    lines: list[str] = []
    listing = ended = False
    text = re.sub(r"(?:(?<=[:;,] )|(?<= or )|(?<= and ))\((?:\d{1,2}|[ivx]{1,4}|[a-h])\) ", "", text)
    for line in _without_tables(re.sub(r" ?-> ?", ": ", text).split("\n")):
        if not line.strip():
            ended = True
            continue
        line = re.sub(r"^#+ ([^.]*?):?$", r"\1:", line)
        bullet = _BULLET.match(line)
        line = re.sub(r"^\d{1,2}[.)] ", "", line[bullet.end() if bullet else 0 :].strip())
        if line.count(" > ") > 1 and not re.search(r"> -?\d", line):
            line = line.replace(" > ", ", ")
        label, colon, _ = line.partition(":")
        starts = re.match(rf"(?i){VERB}|(?:feature|numeric\w*|categoric\w*|model|target|output)s?:", line)
        is_step = starts or (colon and not telling(label) and " " in label)
        last = lines[-1] if lines else ""
        opens = last.endswith(":")
        listing = not is_step and not line.endswith(":") and (opens or (listing and bool(bullet)))
        whole = re.search(r"[\d\])}]$", last) and not re.match(r"(?:and|to|or|as|is|are)\b", line)
        if listing:
            lines[-1] = f"{last} {line}" if opens else f"{last.rstrip('.,;')}; {line}"
        elif len(last) > 60 and not (
            bullet or ended or is_step or opens or whole or (colon and len(label) < 30)
        ):
            lines[-1] += f" {line}"
        else:
            lines.append(line)
        ended = False
    return "\n".join(lines)


class Prose:
    """`text` is the instructions; `rest` is the same with a mark on every character that has been read."""

    def __init__(self, instructions: str) -> None:
        self.text = self.rest = _unfolded(plain(instructions))
        self._ends = [found.end() for found in _SENTENCE_END.finditer(self.text)]
        self.phrases: list[Span] = []  # The stretches that were taken to name a column.
        self.names: list[Span] = []  # What looks like a condition, and is part of a column's name.
        self.doubts: list[str] = []
        self.notes: list[str] = []

    def sentences(self) -> list[Span]:
        """A full stop inside something that was read, such as the value "St. Louis", ends nothing."""
        cuts = [
            0,
            *(end for end in self._ends if self.rest[end - 1] not in MARKS or self.text[end - 1] != "."),
            len(self.rest),
        ]
        return [(start, end) for start, end in pairwise(cuts) if self.text[start:end].strip()]

    def sentence(self, position: int) -> Span:
        return next((span for span in self.sentences() if position < span[1]), (0, len(self.text)))

    def aside(self, span: Span) -> Span | None:
        """The parentheses around a span."""
        opening = re.search(r"\([^()\n]*$", self.text[: span[0]])
        closing = re.match(r"[^()\n]*\)", self.text[span[1] :])
        return (opening.start(), span[1] + closing.end()) if opening and closing else None

    def clauses(self) -> Iterator[Span]:
        """Sentences, cut again wherever a new order starts."""
        joint = re.compile(
            rf"(?i)(?:[,;:—]|\b(?:and|but|while|by)\b) (?=(?:also )?{VERB})"
            r"|(?<!\bis )(?<!\bare )(?<!\bbe )\bthen\b|;"
        )
        for start, end in self.sentences():
            cuts = [found.end() for found in joint.finditer(self.rest, start, end)]
            yield from pairwise([start, *cuts, end])

    def find(self, pattern: str, span: Span | None = None) -> list[re.Match[str]]:
        """Matches in the unread text, whatever their case."""
        return list(re.compile(pattern, re.I).finditer(self.rest, *(span or (0, len(self.rest)))))

    def says(self, pattern: str, span: Span | None = None) -> bool:
        """Whether the text matches, read or not."""
        return bool(re.compile(pattern, re.I).search(self.text, *(span or (0, len(self.text)))))

    def mark(self, span: Span, mark: str = READ) -> None:
        self.rest = self.rest[: span[0]] + mark * (span[1] - span[0]) + self.rest[span[1] :]

    def take(self, pattern: str, span: Span | None = None) -> list[re.Match[str]]:
        found = self.find(pattern, span)
        for match in found:
            self.mark(match.span())
        return found

    def negated(self, position: int) -> bool:
        """Whether a "no" or "not" governs the word here, as in "do not scale or encode"."""
        before = self.text[self.sentence(position)[0] : position]
        before = re.split(r"(?i)[;:()—]|\b(?:and|but|then|just|so)\b|, (?!or\b)", before)[-1]
        return bool(re.search(rf"(?i)(?:{NEGATION})(?:\W+\w+){{0,4}}\W*$", before))

    def quote(self, span: Span) -> str:
        text = self.text[span[0] : span[1]].strip(" ,;:.\n")
        return f"“{text if len(text) <= 140 else text[:137] + '...'}”"

    def doubt(self, span: Span, reason: str) -> None:
        if (message := f"{self.quote(span)}: {reason}") not in self.doubts:
            self.doubts.append(message)
