"""Keeping API keys out of files and off the screen."""

import os

KEYS = {"openai": ("OPENAI_API_KEY",), "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")}
"""The variables that hold each provider's key."""
_VARIABLES = [name for names in KEYS.values() for name in names]

# A shorter value is a stand-in for a server that needs no key, and may well be an ordinary word.
_SHORTEST = 12
MASK = "[API key]"


def api_keys(shortest: int = _SHORTEST) -> list[str]:
    return [key for name in _VARIABLES if len(key := os.environ.get(name, "").strip()) >= shortest]


def redact(text: str, shortest: int = _SHORTEST) -> str:
    for key in api_keys(shortest):
        text = text.replace(key, MASK)
    return text
