"""Words, in any script."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import regex

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_UNSPACED_LETTERS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = _IDEOGRAPHS + _UNSPACED_LETTERS
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()


@cache
def _patterns() -> tuple[regex.Pattern[str], regex.Pattern[str], regex.Pattern[str]]:
    token = rf"(?V1)[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[\w--[_{_UNSPACED}]]+"
    return regex.compile(token), regex.compile(f"[{_IDEOGRAPHS}]"), regex.compile(f"[{_UNSPACED_LETTERS}]")


def tokens(text: str) -> list[str]:
    """Lower-case words, split at apostrophes too. A script without spaces gives a token a character."""
    if not text.isascii():
        text = text.replace("’", "'")
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _patterns()[0].findall(text.casefold())


def ngrams(words: Sequence[str], size: int) -> list[str]:
    runs = pairwise(words) if size == 2 else zip(*[words[start:] for start in range(size)], strict=False)
    return list(map(" ".join, runs))


def tokens_per_word(text: str) -> int:
    """About how many of `tokens(text)` make a word: 1 with spaces, 2 in Chinese or Japanese, 4 in Thai."""
    if text.isascii():
        return 1
    _, ideograph, letter = _patterns()
    sample = text[:200]
    if len(letter.findall(sample)) * 3 > len(sample):
        return 4
    return 2 if len(ideograph.findall(sample)) * 3 > len(sample) else 1


def word_count(text: str) -> int:
    """Exact where words are spaced, and an estimate where they are not."""
    if (span := tokens_per_word(text)) > 1:
        return -(-len(tokens(text)) // span)
    return sum(1 for chunk in text.split() if chunk.isalnum() or any(map(str.isalnum, chunk)))
