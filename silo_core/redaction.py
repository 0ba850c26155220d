"""Keeping API keys out of files and off the screen."""

import os

KEYS = {"openai": ("OPENAI_API_KEY",), "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")}
"""The environment variables that hold each provider's API key."""
_VARIABLES = [name for names in KEYS.values() for name in names]

# A shorter value is probably a placeholder for a server that needs no key, and may be an ordinary word.
_MIN_KEY_LENGTH = 12
MASK = "[API key]"


def api_keys(min_length: int = _MIN_KEY_LENGTH) -> list[str]:
    return [key for name in _VARIABLES if len(key := os.environ.get(name, "").strip()) >= min_length]


def redact(text: str, min_length: int = _MIN_KEY_LENGTH) -> str:
    """Replace each API key that is set in the environment with `MASK`."""
    for key in api_keys(min_length):
        text = text.replace(key, MASK)
    return text
