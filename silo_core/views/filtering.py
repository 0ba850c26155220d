"""The plain filter of a list."""


def has_words(words: str, *texts: str) -> bool:
    """Return True if each of the space-separated `words` occurs in one of the texts, ignoring case."""
    shown = " ".join(texts).lower()
    return all(word in shown for word in words.lower().split())
