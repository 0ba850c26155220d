"""Keeping API keys out of files and off the screen."""

import os
import re

from silo_core.jsondata.values import decode, encode, pointer, storable

KEYS = {"openai": ("OPENAI_API_KEY",), "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")}
"""The environment variables that hold each provider's API key."""
_VARIABLES = [name for names in KEYS.values() for name in names]

# A shorter value is probably a placeholder for a server that needs no key, and may be an ordinary word.
_MIN_KEY_LENGTH = 12
MASK = "[API key]"
_JSON_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')

Replacements = tuple[tuple[str, str], ...]


def api_keys(min_length: int = _MIN_KEY_LENGTH) -> list[str]:
    return [key for name in _VARIABLES if len(key := storable(os.environ.get(name, "").strip())) >= min_length]


def redact(text: str, min_length: int = _MIN_KEY_LENGTH) -> str:
    """Replace each API key that is set in the environment with `MASK`."""
    for key in sorted(api_keys(min_length), key=len, reverse=True):
        text = text.replace(key, MASK)
    return text


def masks() -> Replacements:
    """Return each API key with its mask in files. Masks differ, so that two keys used as ids stay two ids."""
    keys = enumerate(dict.fromkeys(api_keys()), 1)
    pairs = [(key, MASK if number == 1 else f"[API key {number}]") for number, key in keys]
    # A change's path holds a key in its escaped form.
    pairs += [(escaped, mask) for key, mask in pairs if (escaped := pointer([key])[1:]) != key]
    return tuple(sorted(pairs, key=lambda pair: -len(pair[0])))


def with_key_of(provider: str, url: str) -> str:
    """Put the provider's API key back into a stored base URL. No other provider's key is ever sent there."""
    key = next(filter(None, (os.environ.get(name, "").strip() for name in KEYS[provider])), "")
    return re.sub(r"\[API key( \d)?]", lambda _: key, url)


def replace_in_text(text: str, replacements: Replacements) -> str:
    for old, new in replacements:
        text = text.replace(old, new)
    return text


def replace_in_json(content: bytes, replacements: Replacements) -> bytes:
    """Replace text within the strings of a JSON document. Return `content` itself if there is nothing to replace."""
    if not replacements:
        return content
    needles = [encode(old)[1:-1] for old, _ in replacements]
    if not any(needle in content for needle in needles):
        return content

    def replaced(string: re.Match[bytes]) -> bytes:
        if not any(needle in string[0] for needle in needles):
            return string[0]
        return encode(replace_in_text(decode(string[0]), replacements))

    return _JSON_STRING.sub(replaced, content)


def redact_json(content: bytes) -> bytes:
    """Mask the API keys in a JSON document."""
    return replace_in_json(content, masks())
