"""Parsers and printers. A new notation is a pair of functions and a line in `notation_of`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from chinwag.meaning import nested
from chinwag.meaning.tree import Meaning, MeaningError, slot_node

MAX_LENGTH = 10_000

_ACT = re.compile(r"\s*(\??[\w-]+)\s*\(")
_SLOT = re.compile(r"\s*(\w[\w\s.-]*)")
_BRACKETED = re.compile(r"\[([^\[\]]*)(\]?)\s*")
# A quoted value may hold separators and apostrophes. It ends at the mark that a separator follows.
_ASSIGNED = re.compile(r"""=\s*(?:((['"])(.*?)\2)\s*(?=;|$)|([^;=]*))""", re.DOTALL)
_NEEDS_QUOTES = re.compile(r"[^\w+.]")


@dataclass(frozen=True)
class Notation:
    name: str
    parse: Callable[[str], Meaning]
    write: Callable[[Meaning], str]


def _bracketed(text: str, name: str, position: int, end: int) -> tuple[Meaning, int]:
    value = _BRACKETED.match(text, position, end)
    if not value:
        raise MeaningError(text, position, "expected '[' after the slot's name")
    if not value[2]:
        raise MeaningError(text, position, "this '[' is never closed")
    return slot_node(name, value[1].strip()), value.end()


def _assigned(text: str, name: str, position: int, end: int) -> tuple[Meaning, int]:
    value = _ASSIGNED.match(text, position, end)
    if not value:
        return slot_node(name, ""), position
    if value[1]:
        return slot_node(name, value[3], value[1]), value.end()
    bare = value[4].strip()
    if bare.startswith(("'", '"')):
        raise MeaningError(text, value.start(4), "this quotation mark is never closed")
    return slot_node(name, bare.rstrip("'"), bare), value.end()


_SlotParser = Callable[[str, str, int, int], tuple[Meaning, int]]


def _slots(text: str, position: int, end: int, separator: str, parse_slot: _SlotParser) -> tuple[Meaning, ...]:
    slots = []
    while text[position:end].strip():
        name = _SLOT.match(text, position, end)
        if not name:
            raise MeaningError(text, position, "expected a slot's name")
        slot, position = parse_slot(text, name[1].rstrip(), name.end(), end)
        slots.append(slot)
        if position < end and text[position] != separator:
            raise MeaningError(text, position, f"expected '{separator}' between slots")
        position += 1
    return tuple(slots)


def _act(text: str, separator: str, parse_slot: _SlotParser) -> Meaning:
    act, end = _ACT.match(text), len(text.rstrip()) - 1
    if not act:
        raise MeaningError(text, 0, "expected an act, such as 'inform('")
    if text[end] != ")":
        raise MeaningError(text, len(text), "expected ')'")
    return Meaning("act", act[1], _slots(text, act.end(), end, separator, parse_slot))


def _write_bracketed(meaning: Meaning) -> str:
    slots = ", ".join([f"{slot}[{value}]" for slot, value in meaning.facts])
    return f"{meaning.label}({slots})" if meaning.label else slots


def _write_assigned(meaning: Meaning) -> str:
    def spelled(value: Meaning) -> str:
        return value.spelling or (f"'{value.label}'" if _NEEDS_QUOTES.search(value.label) else value.label)

    slots = ("=".join([slot.label, *map(spelled, slot.children)]) for slot in meaning.children)
    return f"{meaning.label}({';'.join(slots)})"


E2E = Notation("e2e", lambda text: Meaning("act", "", _slots(text, 0, len(text), ",", _bracketed)), _write_bracketed)
VIGGO = Notation("viggo", lambda text: _act(text, ",", _bracketed), _write_bracketed)
RNNLG = Notation("rnnlg", lambda text: _act(text, ";", _assigned), _write_assigned)
TOP = Notation("top", nested.parse_top, nested.write_top)
LISPRESS = Notation("lispress", nested.parse_lispress, nested.write_lispress)
# A bare name. `notation_of` never chooses it, since in a list of slots that is a mistake.
INTENT = Notation("intent", lambda text: Meaning("act", text.strip()), lambda meaning: meaning.label)
NOTATIONS = {notation.name: notation for notation in (E2E, VIGGO, RNNLG, TOP, LISPRESS, INTENT)}


def notation_of(text: str) -> Notation:
    if not _ACT.match(text):
        start = text.lstrip()[:4].upper()
        return TOP if start == "[IN:" else LISPRESS if start.startswith(("(", "#(")) else E2E
    return VIGGO if "[" in text.partition("=")[0] else RNNLG


@lru_cache(2**15)
def parse(text: str) -> Meaning:
    """Parse any notation, or raise a `MeaningError` that gives the position."""
    if len(text) > MAX_LENGTH:
        raise MeaningError(text, MAX_LENGTH, f"longer than the limit of {MAX_LENGTH:,} characters")
    return notation_of(text).parse(text)
