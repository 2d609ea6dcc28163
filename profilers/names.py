"""Column names: what their words suggest, and how to mention them in a message."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence

from profilers.errors import InputError

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
ID_WORDS = {"id", "ids", "uuid", "guid", "uid", "pk", "identifier", "rowid", "userid", "rownum"}
# These end the names of measurements too, so they count only where the values look like a key.
KEY_WORDS = {"index", "idx", "key", "no", "nr", "num", "number", "serial", "sno", "row", "ref", "code"}
SUBJECT_WORDS = {
    *("customer", "cust", "client", "user", "userid", "patient", "subject", "participant", "person"),
    *("member", "student", "employee", "account", "household", "session", "speaker", "player", "device"),
}


def words(name: str) -> list[str]:
    """
    >>> words("CustomerID"), words("rent_per m2")
    (['customer', 'id'], ['rent', 'per', 'm', '2'])
    """
    return " ".join(WORD.findall(name)).lower().split()


def is_id_name(name: str) -> bool:
    found = words(name) or [""]
    return found[-1] in ID_WORDS or found[0] == "id" or name.strip() in ("Unnamed: 0", "#")


def is_key_name(name: str) -> bool:
    return is_id_name(name) or (words(name) or [""])[-1] in KEY_WORDS


def is_subject_name(name: str) -> bool:
    """Whether the name says "which customer" rather than something about the customer."""
    found = words(name)
    while found and found[-1] in (ID_WORDS | KEY_WORDS | {"name"}) - SUBJECT_WORDS:
        found.pop()
    return bool(found) and found[-1] in SUBJECT_WORDS


def listed(names: Sequence[str], most: int = 3) -> str:
    """
    >>> listed(["a", "b", "c", "d", "e"])
    "'a', 'b', 'c' and 2 more"
    """
    shown = [repr(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def require_columns(names: Iterable[str], columns: Iterable[str], where: str = "the training table") -> None:
    """Raise for the first name that is not a column, with the nearest one that is."""
    columns = list(columns)
    for name in names:
        if name not in columns:
            folded = {column.casefold().strip(): column for column in columns}
            near = difflib.get_close_matches(name.casefold().strip(), folded, n=1)
            hint = f"Did you mean {folded[near[0]]!r}?" if near else f"It has {listed(columns, 12)}."
            raise InputError(f"There is no column {name!r} in {where}. {hint}")
