"""Words, in any script."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise

import regex

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_UNSPACED_LETTERS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = _IDEOGRAPHS + _UNSPACED_LETTERS
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
# With the marks taken out and every letter made an x, a word is wherever an x follows a space.
_ASCII_SHAPES = bytes(32 if chr(byte).isspace() else ord("x") for byte in range(256))
_ASCII_MARKS = bytes(byte for byte in range(128) if not (chr(byte).isalnum() or chr(byte).isspace()))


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
    return _patterns()[0].findall(unicodedata.normalize("NFC", text.casefold()))


def ngrams(words: Sequence[str], size: int) -> list[str]:
    return ngrams_of_each([words], size)


def ngrams_of_each(texts: Iterable[Sequence[str]], size: int) -> list[str]:
    """In one list. None runs from one text into the next."""
    if size == 2:
        return list(map(" ".join, chain.from_iterable(map(pairwise, texts))))
    return [" ".join(run) for words in texts for run in zip(*[words[start:] for start in range(size)], strict=False)]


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
    if text.isascii():
        return f" {text}".encode().translate(_ASCII_SHAPES, _ASCII_MARKS).count(b" x")
    if (span := tokens_per_word(text)) > 1:
        return -(-len(tokens(text)) // span)
    return sum(1 for chunk in text.split() if chunk.isalnum() or any(map(str.isalnum, chunk)))


# Not after a title or an initial. Lower case may follow, since people type that way in chat.
_SENTENCE_END = re.compile(
    r"(?<!\b[DMS]r\.)(?<!\bMrs\.)(?<!\b[MV]s\.)(?<!\bSt\.)(?<![ .][A-Za-z]\.)(?<=[.!?…])\s+(?![.!?])|(?<=[。！？])|\n"
)


def sentences(text: str, longest: int = 240) -> list[str]:
    """None is longer than `longest` characters, so that a model never has to cut one off."""
    parts = (part.strip() for part in _SENTENCE_END.split(text))
    return [
        piece for part in parts if part for piece in ([part] if len(part) <= longest else textwrap.wrap(part, longest))
    ]


def passages(text: str, longest: int = 400) -> list[str]:
    """The whole text in runs of sentences, each of at most `longest` characters."""
    if len(text) <= longest:
        return [text] if text.strip() else []
    packed: list[str] = []
    for sentence in sentences(text, longest):
        if packed and len(packed[-1]) + len(sentence) < longest:
            packed[-1] += f" {sentence}"
        else:
            packed.append(sentence)
    return packed


_LOOSE_MARK, _LOOSE_APOSTROPHE = re.compile(r" (?=[.,!?;:])"), re.compile(r" ?['’] ?(?=(?:s|t|m|d|re|ve|ll)\b)")


def plainly_spaced(text: str) -> str:
    """Undo the spacing of corpora released as tokens ("I ' m here ."), which models were not trained on."""
    return _LOOSE_APOSTROPHE.sub("'", _LOOSE_MARK.sub("", text))


FUNCTION_WORDS = frozenset(
    """
    a an the i me my mine you your yours it its he him his she her hers we us our they them their this that these
    those there here who whom whose what which when where why how am is are was were be been being do does did done
    have has had having can could will would shall should may might must s m t re d ll ve don doesn didn isn aren
    wasn won not no and but or so if as than then because while of to in on at by for with from about into over
    after before up down out off some any all each every both other another such more most much many very too also
    just only even still again now ever never always
    """.split()
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|(?<!s)s|e|y)$")


@lru_cache(2**16)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:6]


def stems(text: str) -> list[str]:
    """The content words, cut so that most English forms of a word agree."""
    return [_stem(word) for word in tokens(text) if word not in FUNCTION_WORDS]
