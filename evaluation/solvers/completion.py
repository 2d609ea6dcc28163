"""Solvers for DS-1000: `direct` asks the model once, and `answers` replays a published answer file."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path

from evaluation.attempt import Attempt
from evaluation.model import Settings
from profilers.errors import InputError

SYSTEM = (
    "Continue the snippet with the code that solves the problem, and write nothing else: no explanation, "
    "and no repeat of the code given. Where the snippet ends inside a function, indent to match. "
    "Put the code between <code> and </code>."
)
STOP = ("</code>", "# SOLUTION END")


def direct(attempt: Attempt) -> None:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": attempt.question}]
    attempt.answer(attempt.llm.chat(messages, stop=STOP, temperature=0, purpose="answer").text)


def saved_answer(name: str, settings: Settings) -> str | None:
    return read_answers(settings).get(name)


def read_answers(settings: Settings) -> dict[str, str]:
    if settings.answers is None:
        raise InputError("the solver answers needs --answers FILE.")
    return _parse(Path(settings.answers).read_bytes(), settings.answers)


@lru_cache(maxsize=1)
def _parse(content: bytes, file: str) -> dict[str, str]:
    """By problem id: a line's `id`, that of its `metadata`, or else its position."""
    answers: dict[str, str] = {}
    for position, line in enumerate(filter(bytes.strip, content.splitlines())):
        where = f"answer {position + 1} of {file}"
        try:
            record = json.loads(line)
            name = str(record.get("id", record.get("metadata", {}).get("problem_id", position)))
            code = record["code"][0] if isinstance(record["code"], list) else record["code"]
        except (ValueError, LookupError, AttributeError):
            code = None
        if not isinstance(code, str):
            raise InputError(f"{where} is not a JSON object with `code`: a string, or a list of strings.")
        if name in answers:
            raise InputError(f"{where} is a second one for problem {name}.")
        answers[name] = code
    if not answers:
        raise InputError(f"{file} holds no answer.")
    return answers
