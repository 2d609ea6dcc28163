"""The author that has an LLM write blocks."""
