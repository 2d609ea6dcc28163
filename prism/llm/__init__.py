"""The LLM backbone: a client for OpenAI-compatible endpoints, and conversations with it."""
