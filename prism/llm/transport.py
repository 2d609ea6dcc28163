"""One HTTP request through the `openai` package, ended on time whatever the server does."""

from __future__ import annotations

import json
import queue
import re
import threading
from dataclasses import dataclass
from typing import Any

from prism.llm.endpoint import Endpoint

CONNECT_SECONDS = 5.0
# Stand-ins for an HTTP status where there was no response.
NO_CONNECTION, TIMED_OUT = 0, 408


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    parameter: str = ""
    code: str = ""
    retry_after: float | None = None

    def __str__(self) -> str:
        return self.message if self.status == NO_CONNECTION else f"HTTP {self.status}: {self.message}"

    @property
    def passing(self) -> bool:
        """Whether the same request may work later."""
        if self.code == "insufficient_quota":
            return False
        return self.status in (NO_CONNECTION, TIMED_OUT, 409, 429) or self.status >= 500

    def names(self, parameter: str) -> bool:
        """Only some servers fill in `param`; the others name the parameter in their message."""
        if self.parameter:
            return self.parameter == parameter
        return re.search(rf"\b{parameter}\b", self.message) is not None


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.sdk = endpoint.connect()

    def post(self, request: dict[str, Any], seconds: float) -> Any:
        """The decoded body, without any key in it, or a Failure."""
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # The SDK's time-out is per read, so a server that trickles bytes would outlast it.
        threading.Thread(target=lambda: done.put(self.send(request, seconds)), daemon=True).start()
        try:
            return done.get(timeout=seconds)
        except queue.Empty:
            return Failure(TIMED_OUT, f"no reply within {seconds:.0f} s")

    def send(self, request: dict[str, Any], seconds: float) -> Any:
        import openai

        timeout = openai.Timeout(seconds + 1, connect=CONNECT_SECONDS)
        try:
            text = self.sdk.chat.completions.with_raw_response.create(**request, timeout=timeout).text
        except openai.APIStatusError as error:
            return self.failure(error.status_code, error.response.text, error.response.headers)
        except Exception as error:  # On this thread, anything uncaught would be taken for a time-out.
            return Failure(NO_CONNECTION, f"no connection ({self.tidy(str(error.__cause__ or error))})")
        body = self.decode(text)
        if isinstance(body, dict) and body.get("error") and not body.get("choices"):
            # Gateways report their upstream's failure under status 200.
            return self.failure(502, text, {})
        return body

    def decode(self, text: str) -> Any:
        try:
            return json.loads(self.endpoint.scrub(json.dumps(json.loads(text))))
        except ValueError:
            return None

    def failure(self, status: int, text: str, headers: Any) -> Failure:
        body = self.decode(text)
        error = body.get("error", body) if isinstance(body, dict) else text
        if not isinstance(error, dict):
            error = {"message": error}
        try:
            milliseconds = headers.get("retry-after-ms")
            wait = float(milliseconds) / 1000 if milliseconds else float(headers.get("retry-after", ""))
        except ValueError:
            wait = None
        message = self.tidy(str(error.get("message") or error.get("detail") or text or "no message"))
        return Failure(status, message, str(error.get("param") or ""), str(error.get("code") or ""), wait)

    def tidy(self, message: str) -> str:
        """One short line. Providers quote the two ends of a rejected key around asterisks."""
        words = self.endpoint.scrub(message)[:2000].split()
        return " ".join("[key]" if "***" in word else word for word in words)[:400]

    def close(self) -> None:
        self.sdk.close()
