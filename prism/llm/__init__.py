"""The LLM backbone: a client for OpenAI-compatible endpoints, and the author that writes blocks with it."""

__all__: list[str] = []
