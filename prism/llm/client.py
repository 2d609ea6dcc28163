"""A thread-safe chat client that keeps to a deadline and a token cap, and records every exchange."""

from __future__ import annotations

import json
import math
import random
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import Any

from prism.llm.endpoint import Endpoint
from prism.llm.errors import (
    Exhausted,
    LLMError,
    Misconfigured,
    OutOfTime,
    Refused,
    ToolsUnsupported,
    Unavailable,
)
from prism.llm.reply import Message, Reply, Usage, estimate_tokens, read_reply
from prism.llm.transport import NO_CONNECTION, Failure, Transport
from profilers.errors import InputError

LOG_FORMAT = 1
CHECK_PROMPT = "Reply with the single word: ready"
# Reasoning counts against a reply's limit, so it is far above the length of any answer.
REPLY_TOKENS = 16_384
SMALLEST_LIMIT = 256
CALL_SECONDS = 300.0
LONGEST_WAIT = 120.0
LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
TOO_LONG = re.compile(r"too (large|long)|at most|maximum|context|exceed|less than|range", re.IGNORECASE)
ABOUT_TOOLS = re.compile(r"\b(tools?|tool_choice|function.calling)\b", re.IGNORECASE)
SPENT_ON_REASONING = "model output limit was reached"


@dataclass(eq=False)
class Client:
    """`deadline` is on `time.monotonic`; `token_cap` counts prompts and replies; `log` gains a JSON line a
    call. Without an `endpoint`, the environment names one. What a model rejects is learnt from its errors,
    since a name (an Azure deployment's, say) need not reveal the family."""

    model: str
    _: KW_ONLY
    endpoint: Endpoint = field(default_factory=Endpoint.from_environment)
    deadline: float | None = None
    token_cap: int | None = None
    log: Path | None = None
    reply_tokens: int = REPLY_TOKENS
    reasoning_effort: str | None = None
    call_seconds: float = CALL_SECONDS
    retries: int = 4
    backoff: float = 1.0

    def __post_init__(self) -> None:
        self.usage = Usage()
        self.rejected: set[str] = set()
        self.ceiling = math.inf
        self.transport = Transport(self.endpoint)
        self.lock = threading.Lock()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.close()

    def check(self, seconds: float = 20.0) -> None:
        """Raise InputError if the address, key or model is wrong. A busy or slow endpoint passes."""
        try:
            self.chat(
                CHECK_PROMPT, max_tokens=16, purpose="check", deadline=time.monotonic() + seconds, retries=1
            )
        except (Misconfigured, Refused) as error:
            raise InputError(f"the model {self.model!r} cannot be used: {error}") from None
        except LLMError:
            return

    def ask(self, prompt: str, *, purpose: str = "") -> str:
        return self.chat(prompt, purpose=purpose).text

    def chat(
        self,
        messages: str | Sequence[Message],
        *,
        tools: Sequence[dict[str, Any]] = (),
        stop: Sequence[str] = (),
        temperature: float | None = None,
        max_tokens: int | None = None,
        purpose: str = "",
        deadline: float | None = None,
        retries: int | None = None,
    ) -> Reply:
        """One reply, which may be empty or cut off; or an LLMError. `stop` holds even where the model
        rejects it, and `deadline` can only bring the client's forward."""
        history = [{"role": "user", "content": messages}] if isinstance(messages, str) else list(messages)
        options = {
            "tools": list(tools) or None,
            "stop": list(stop) or None,
            "temperature": temperature,
            "reasoning_effort": self.reasoning_effort,
        }
        ends = min((moment for moment in (self.deadline, deadline) if moment is not None), default=math.inf)
        limit = self.affordable(max_tokens or self.reply_tokens, estimate_tokens([history, options]))
        started = time.monotonic()
        record = {"purpose": purpose, "model": self.model, "messages": history, "tools": list(tools)}
        try:
            reply = self.complete(history, options, limit, ends, self.retries if retries is None else retries)
        except LLMError as error:
            self.record({**record, "error": str(error)}, Usage(), started)
            raise
        self.record({**record, "reply": reply.message, "finish": reply.finish_reason}, reply.usage, started)
        return reply

    def affordable(self, limit: int, prompt_tokens: int) -> int:
        if self.token_cap is None:
            return limit
        left = self.token_cap - self.usage.tokens - prompt_tokens
        if left < min(limit, SMALLEST_LIMIT):
            raise Exhausted(f"the cap of {self.token_cap:,} tokens was reached")
        return min(limit, left)

    def complete(
        self, messages: list[Message], options: dict[str, Any], limit: int, ends: float, retries: int
    ) -> Reply:
        failures = 0
        while (left := ends - time.monotonic()) > 0:
            request = self.request(messages, options, limit)
            result = self.transport.post(request, min(left, self.call_seconds))
            if not isinstance(result, Failure):
                try:
                    return read_reply(result, messages, options["stop"] or ())
                except ValueError as error:
                    result = Failure(NO_CONNECTION, f"{error}. Does the address lack its /v1?")
            if SPENT_ON_REASONING in result.message:
                spent = {"choices": [{"message": {}, "finish_reason": "length"}]}
                return read_reply({**spent, "usage": {"completion_tokens": limit}}, messages)
            if self.adapt(request, result):
                continue
            if time.monotonic() >= ends:
                break
            wait = result.retry_after or self.backoff * 2**failures * random.uniform(0.75, 1)
            failures += 1
            if (
                not result.passing
                or failures > retries
                or not 0 <= wait < min(LONGEST_WAIT, ends - time.monotonic())
            ):
                raise self.error_for(result)
            time.sleep(wait)
        raise OutOfTime("the time ran out before the model replied")

    def request(self, messages: list[Message], options: dict[str, Any], limit: int) -> dict[str, Any]:
        if options["tools"] and "tools" in self.rejected:
            raise ToolsUnsupported(f"{self.model} takes no tools at {self.endpoint.address}")
        request = {
            name: value for name, value in options.items() if value is not None and name not in self.rejected
        }
        for name in (self.endpoint.limit_parameter, *LIMIT_NAMES):
            if name not in self.rejected:
                request[name] = min(limit, self.ceiling)
                break
        return {"model": self.model, "messages": messages, **request}

    def adapt(self, request: dict[str, Any], failure: Failure) -> bool:
        """Learn from a rejected parameter. True if the next request will differ."""
        # llama.cpp answers 500 to tools that it was not started for.
        about_tools = ABOUT_TOOLS.search(f"{failure.parameter} {failure.message}")
        if "tools" in request and about_tools and failure.status in (400, 404, 422, 500, 501):
            self.rejected.add("tools")
            return True
        if failure.status not in (400, 422):
            return False
        limit = next((request[name] for name in LIMIT_NAMES if name in request), 0)
        if TOO_LONG.search(failure.message) and re.search(rf"max_\w*tokens|\b{limit}\b", failure.message):
            if limit < 4 * SMALLEST_LIMIT:
                return False
            self.ceiling = min(self.ceiling, limit // 2)
            return True
        for name in (*LIMIT_NAMES, "temperature", "stop", "reasoning_effort"):
            if name in request and failure.names(name):
                self.rejected.add(name)
                return True
        return False

    def error_for(self, failure: Failure) -> LLMError:
        message = f"{self.endpoint.address}: {failure}"
        if failure.status in (401, 403):
            variable = "AZURE_OPENAI_API_KEY" if self.endpoint.azure_version else "OPENAI_API_KEY"
            return Misconfigured(f"{message} (check {variable})")
        if failure.status == 404:
            return Misconfigured(f"{message} (check the model's name and the address)")
        if failure.status in (NO_CONNECTION, 402) or failure.code == "insufficient_quota":
            return Misconfigured(message)
        return Unavailable(message) if failure.passing else Refused(message)

    def record(self, exchange: dict[str, Any], usage: Usage, started: float) -> None:
        seconds = round(time.monotonic() - started, 3)
        line = json.dumps({"format": LOG_FORMAT, **exchange, "usage": asdict(usage), "seconds": seconds})
        with self.lock:
            self.usage += usage
            if self.log:
                self.log.parent.mkdir(parents=True, exist_ok=True)
                with self.log.open("a", encoding="utf-8") as file:
                    file.write(self.endpoint.scrub(line) + "\n")


def read_log(path: Path) -> list[dict[str, Any]]:
    """The recorded exchanges, without a line that a kill cut short."""
    exchanges = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):
            exchanges.append(json.loads(line))
    return exchanges
