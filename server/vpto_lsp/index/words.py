"""Tests for a name in a text that has not been parsed."""

import re
import unicodedata


def normalized(text: str) -> str:
    """Return the text with its names as Python reads them."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def has_word(text: str, word: str) -> bool:
    text = normalized(text)
    return word in text and re.search(word_pattern(word), text) is not None


def word_pattern(word: str) -> str:
    """The pattern starts with the word itself, which lets `re` skip to it."""
    return rf"{re.escape(word)}(?!\w)(?<!\w{re.escape(word)})"
