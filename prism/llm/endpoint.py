"""Where the model is served, and the secrets that must stay out of every output."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from profilers.errors import InputError

OPENAI_URL = "https://api.openai.com/v1"
# Keyless servers are given words such as "none" or "ollama"; hiding those would garble ordinary text.
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible base URL or, with `azure_version`, an Azure resource."""

    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    azure_version: str | None = None
    azure_token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable():
            raise InputError("the model's address must be a URL such as http://localhost:8000/v1.")
        if not all("!" <= character <= "~" for character in self.key + self.azure_token):
            raise InputError("the API key holds a space or another character that no key has. Copy it again.")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] | None = None) -> Endpoint:
        """`OPENAI_BASE_URL` wins, then `AZURE_OPENAI_ENDPOINT`, then OpenAI itself."""
        variables = os.environ if environment is None else environment

        def read(name: str) -> str:
            return variables.get(name, "").strip()

        if url := read("OPENAI_BASE_URL"):
            return cls(url, read("OPENAI_API_KEY"))
        if url := read("AZURE_OPENAI_ENDPOINT"):
            key, token = read("AZURE_OPENAI_API_KEY"), read("AZURE_OPENAI_AD_TOKEN")
            if not (key or token):
                raise InputError("AZURE_OPENAI_ENDPOINT is set, so set AZURE_OPENAI_API_KEY too.")
            if not read("OPENAI_API_VERSION"):
                raise InputError("AZURE_OPENAI_ENDPOINT is set, so set OPENAI_API_VERSION too.")
            return cls(url, key, read("OPENAI_API_VERSION"), token)
        if not read("OPENAI_API_KEY"):
            raise InputError(
                "a model needs an endpoint: set OPENAI_API_KEY for OpenAI, OPENAI_BASE_URL for a compatible "
                "server, or AZURE_OPENAI_ENDPOINT for Azure. Without --model, no LLM is used."
            )
        return cls(OPENAI_URL, read("OPENAI_API_KEY"))

    @property
    def address(self) -> str:
        """The URL without credentials or query, fit to show."""
        parts = urlsplit(self.url)
        return self.scrub(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")

    @property
    def limit_parameter(self) -> str:
        """Other servers may ignore the newer name without a word, whereas OpenAI rejects the older aloud."""
        first_party = self.azure_version or self.url.startswith(OPENAI_URL)
        return "max_completion_tokens" if first_party else "max_tokens"

    def scrub(self, text: str) -> str:
        for secret in (self.key, self.azure_token, urlsplit(self.url).password or ""):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text

    def connect(self) -> Any:
        """The SDK's client. Its own retries are off, since they know nothing of the deadline."""
        import openai

        if self.azure_version is None:
            return openai.OpenAI(base_url=self.url, api_key=self.key or "none", max_retries=0)
        credential: dict[str, Any] = (
            {"azure_ad_token": self.azure_token} if self.azure_token else {"api_key": self.key}
        )
        return openai.AzureOpenAI(
            azure_endpoint=self.url, api_version=self.azure_version, max_retries=0, **credential
        )
