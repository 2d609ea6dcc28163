"""One request to the model: its look-ups, then an answer that can be used."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from prism.llm.client import Client
from prism.llm.errors import ToolsUnsupported
from prism.llm.reply import Message, Reply
from prism.llm.shelf import TOOLS, Shelf
from prism.llm.templates import render

T = TypeVar("T")
ATTEMPTS = 2


class Unusable(ValueError):
    """The reply is not what was asked for. The message is shown to the model."""


def converse(
    client: Client,
    prompt: str,
    read: Callable[[str], T],
    *,
    purpose: str,
    deadline: float | None,
    shelf: Shelf | None = None,
) -> T:
    """What `read` makes of the answer. Raises Unusable once the attempts are spent, or an LLMError."""

    def chat() -> Reply:
        try:
            return client.chat(messages, tools=TOOLS if shelf else (), purpose=purpose, deadline=deadline)
        except ToolsUnsupported:
            return client.chat(messages, purpose=purpose, deadline=deadline)

    messages: list[Message] = [{"role": "user", "content": prompt}]
    turns, attempts = shelf.turns if shelf else 0, ATTEMPTS
    while True:
        reply = chat()
        if shelf and turns and (results := shelf.answer(reply, last=turns == 1)):
            messages += [reply.message, *results]
            turns -= 1
            continue
        try:
            return read(reply.text)
        except Unusable as fault:
            attempts -= 1
            if not attempts:
                raise Unusable("it was cut off at the length limit" if reply.truncated else fault) from None
            again = render("again", fault=fault, truncated=reply.truncated)
            answers = [call.answer(again) for call in reply.tool_calls]
            messages += [reply.message, *(answers or [{"role": "user", "content": again}])]
