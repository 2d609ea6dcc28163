"""What a call returns, read leniently: compatible servers leave out whatever the protocol lets them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]

# Open reasoning models put their thinking in the content, and a cut-off reply never closes the tag.
THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\n*|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
        )


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is None where the model's were not a JSON object, as after a cut-off."""

    id: str
    name: str
    arguments: dict[str, Any] | None

    def answer(self, content: str) -> Message:
        return {"role": "tool", "tool_call_id": self.id, "content": content}


@dataclass(frozen=True)
class Reply:
    """`text` may be empty, and keeps its indentation. Append `message` to go on with the conversation."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = "stop"
    usage: Usage = Usage()
    message: Message = field(default_factory=dict)

    @property
    def truncated(self) -> bool:
        return self.finish_reason == "length"


def estimate_tokens(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False)) // 4 + 1


def read_reply(body: Any, messages: Sequence[Message], stop: Sequence[str] = ()) -> Reply:
    """Raises ValueError where the body is no chat completion."""
    try:
        choice = body["choices"][0]
        content = choice["message"].get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        text = THINKING.sub("", content).encode(errors="replace").decode()
        # Other keys of a call are kept: some providers want their signatures sent back.
        calls = [
            {**call, "id": call.get("id") or f"call_{len(messages)}_{number}", "type": "function"}
            for number, call in enumerate(choice["message"].get("tool_calls") or [])
        ]
        tool_calls = tuple(read_call(call) for call in calls)
        counts = body.get("usage") or {}
        usage = Usage(
            1,
            int(counts.get("prompt_tokens") or estimate_tokens(messages)),
            int(counts.get("completion_tokens") or estimate_tokens([content, calls])),
        )
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("the reply is not a chat completion") from error
    for marker in stop:
        text = text.partition(marker)[0]
    message: Message = {"role": "assistant", "content": text if text.strip() else "(no reply)"}
    if calls:
        for call, read in zip(calls, tool_calls, strict=True):
            # Servers reject a history that holds the broken arguments which they themselves sent.
            call["function"] = {"name": read.name, "arguments": json.dumps(read.arguments or {})}
        message = {"role": "assistant", "content": text or None, "tool_calls": calls}
    return Reply(text, tool_calls, str(choice.get("finish_reason") or "stop"), usage, message)


def read_call(call: dict[str, Any]) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            arguments = None
    name = str(call["function"]["name"])
    return ToolCall(call["id"], name, arguments if isinstance(arguments, dict) else None)
