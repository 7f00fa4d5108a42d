"""Naming and detecting languages, with the CLD2 detector."""

from functools import cache

import pycld2
import regex

from chinwag.errors import InputError

# CLD2 keeps some old codes.
_CLD2_CODES = {
    "he": "iw",
    "jv": "jw",
    "nb": "no",
    "fil": "tl",
    "filipino": "tl",
    "mandarin": "zh",
    "farsi": "fa",
}
# Too close for the detector to tell apart in a few lines of chat.
_FAMILIES = ({"no", "nn", "da"}, {"id", "ms"}, {"bs", "hr", "sr"}, {"cs", "sk"}, {"gl", "pt"}, {"en", "sco"})
_LATIN, _NOT_LATIN = regex.compile(r"\p{Latin}"), regex.compile(r"[^\P{L}\p{Latin}]")
_REFUSED_BY_CLD2 = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}]")


@cache
def _names() -> dict[str, str]:
    return {code: name.replace("_", " ").title() for name, code in pycld2.LANGUAGES if "-" not in code}


@cache
def language_code(language: str) -> str:
    """From an English name or a code: "French", "Brazilian Portuguese", "fr" or "pt-BR"."""
    wanted = language.strip().casefold()
    by_name = {name.casefold(): code for code, name in _names().items()} | _CLD2_CODES
    code = wanted.replace("_", "-").partition("-")[0]
    found = [
        by_name.get(wanted),
        _CLD2_CODES.get(code, code),
        *map(by_name.get, regex.findall(r"\w{3,}", wanted)),
    ]
    for candidate in found:
        if candidate and candidate in _names():
            return candidate
    raise InputError(f"Unknown language '{language}'. Give its English name or its code, such as French or fr.")


def language_name(language: str) -> str:
    """As a prompt should say it. A variety, such as "Swiss German" or "pt-BR", is kept."""
    name = _names()[language_code(language)]
    if name.casefold() in language.casefold():
        return language.strip().title()
    return f"{name} ({language})" if regex.search("[-_]", language) else name


def other_language(text: str, expected: str, least_share: int = 20) -> str | None:
    """The name of the language that much of `text` is surely in, unless that is the `expected` code."""
    clean = text if text.replace("\n", " ").isprintable() else _REFUSED_BY_CLD2.sub(" ", text)
    reliable, _, guesses = pycld2.detect(clean, isPlainText=True, hintLanguage=expected)
    accepted = next((family for family in _FAMILIES if expected in family), {expected})
    for _, code, share, _ in guesses if reliable else ():
        code = code.partition("-")[0]
        if code != "un" and code not in accepted and share >= least_share:
            return _names().get(code, code)
    return None


def is_foreign_to_english(text: str) -> bool:
    """Whether most of the text is in another language, so that an English model cannot judge it."""
    if not text.isascii() and len(_NOT_LATIN.findall(text)) > len(_LATIN.findall(text)):
        return True
    return other_language(text, "en", least_share=50) is not None
