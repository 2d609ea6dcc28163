"""Reads prose instructions without an LLM. Each part marks the words it has read; the rest is a doubt."""
