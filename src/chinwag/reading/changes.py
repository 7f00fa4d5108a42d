"""How a slot must change for a meaning to agree with its text."""

from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from operator import attrgetter
from typing import Literal, NamedTuple

from chinwag.meaning import Fact, Meaning
from chinwag.reading.claims import Claim, Strength
from chinwag.reading.english import STATES
from chinwag.reading.lexicon import Lexicon

Kind = Literal["added", "missing", "wrong"]
Fix = Literal["both", "added", "missing"]


class Change(NamedTuple):
    kind: Kind
    """What the text did: added a value, left one out, or said another."""
    slot: str
    given: str | None
    read: str | None
    doubt: str


def is_doubtful(changes: Iterable[Change]) -> bool:
    return any(map(attrgetter("doubt"), changes))


def compare(lexicon: Lexicon, slot: str, given: tuple[str, ...], claims: tuple[Claim, ...]) -> tuple[Change, ...]:
    spec = lexicon.slot(slot)
    items = {value: [lexicon.listed(slot, item) or item for item in lexicon.items(slot, value)] for value in given}
    wanted = [item for value in given for item in items[value]]
    kept, new = _settle(wanted, claims, spec.several or bool(spec.separator) or len(given) > 1)
    if kept == wanted and not new:
        return ()
    doubt = _doubt(lexicon, slot, wanted, kept, new, claims)
    lost = [value for value in given if not set(items[value]).issubset(kept)]
    if spec.separator and len(given) <= 1:
        order = {value: place for place, value in enumerate(dict.fromkeys([*spec.copied, *spec.values]))}
        listed = sorted([*kept, *new], key=lambda item: order.get(item, len(order)))
        lost, new = list(given), [spec.separator.join(listed)] if listed else []
    return tuple(
        Change("added" if old is None else "missing" if read is None else "wrong", slot, old, read, doubt)
        for old, read in zip_longest(lost, new)
    )


def _settle(given: list[str], claims: Sequence[Claim], several: bool) -> tuple[list[str], list[str]]:
    """The given values that the claims bear out, and the fewest new ones that account for the other claims."""
    strongest = max((found.strength for found in claims), default=Strength.HINTS)
    firm = [found for found in claims if found.strength == strongest > Strength.HINTS]
    supporting = claims if several or strongest < Strength.SAYS else firm
    kept = [value for value in given if any(value in found.values for found in supporting)]
    if not firm or (kept and strongest < Strength.SAYS):
        return kept, []
    new: list[str] = []
    for found in sorted(firm, key=lambda found: len(found.values)):
        if {*kept, *new}.isdisjoint(found.values):
            new.append(found.values[0])
    return kept, new


def _doubt(
    lexicon: Lexicon, slot: str, given: list[str], kept: list[str], new: list[str], claims: Sequence[Claim]
) -> str:
    spec = lexicon.slot(slot)
    if slot not in lexicon.domain.slots:
        return "the domain has no such slot"
    unknown = [value for value in given if value not in kept and lexicon.listed(slot, value) is None]
    if unknown and (not (spec.open or spec.copied) or any(value.casefold() in STATES for value in unknown)):
        return "the domain has no words for this value"
    if new and len(kept + new) > max(len(given), 1) and not (spec.several or spec.separator):
        return "the text gives two values"
    return next((found.doubt for found in claims if found.doubt and found.values[0] in new), "")


def corrected(meaning: Meaning, changes: Iterable[Change], fix: Fix, lexicon: Lexicon) -> Meaning:
    """New slots go where the domain's order puts them. With `added`, a wrong value stays beside the right one."""
    facts, order = list(meaning.facts), list(lexicon.domain.slots)
    for kind, slot, given, read, _ in changes:
        if fix != "both" and kind not in (fix, "wrong"):
            continue
        names = [lexicon.slot_name(name) for name, _ in facts]
        if given is None:
            facts.insert(_first_of(names, order[order.index(slot) + 1 :]), (slot, read or ""))
            continue
        place = next(at for at, fact in enumerate(facts) if (names[at], fact[1]) == (slot, given))
        replacement: list[Fact] = [] if read is None else [(facts[place][0], read)]
        keeps_old = fix == "added" and not lexicon.slot(slot).separator
        facts[place + keeps_old : place + 1] = replacement
    return meaning.with_facts(facts)


def left_by(fix: Fix, changes: Sequence[Change]) -> int:
    """How many errors remain once `corrected` has made these changes."""
    if fix == "both":
        return 0
    return sum(change.kind != "added" if fix == "added" else change.kind == "added" for change in changes)


def _first_of(names: list[str], later: Collection[str]) -> int:
    return next((place for place, name in enumerate(names) if name in later), len(names))
