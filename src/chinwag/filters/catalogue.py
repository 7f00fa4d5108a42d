"""Every filter by name, cheapest first, and the groups they form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from chinwag.errors import InputError
from chinwag.filters import leftovers, repetition, seeded, shape
from chinwag.filters.duplicates import Duplicates
from chinwag.filters.sample import Rule
from chinwag.filters.settings import FilterSettings
from chinwag.records import Conversation


@dataclass
class Context:
    """What a filter may be built from."""

    settings: FilterSettings
    examples: Sequence[Conversation] = ()


@dataclass(frozen=True)
class RuleEntry:
    group: str
    build: Callable[[Context], Rule]
    early: bool = False
    """Whether a fault in the first turns stays a fault, so that decoding can give up on it."""


RULES = {
    "format": RuleEntry("rules", lambda _: shape.broken_format, early=True),
    "turns": RuleEntry(
        "rules",
        lambda c: partial(shape.turn_count, least=c.settings.min_turns or 2, most=c.settings.max_turns),
    ),
    "speakers": RuleEntry("rules", lambda c: partial(shape.speaker_count, most=c.settings.max_speakers)),
    "placeholders": RuleEntry("rules", lambda _: leftovers.placeholders, early=True),
    "boilerplate": RuleEntry("rules", lambda _: leftovers.boilerplate, early=True),
    "repetition": RuleEntry("rules", lambda _: repetition.repetition, early=True),
    "goodbye-loop": RuleEntry("rules", lambda _: repetition.goodbye_loop, early=True),
    "language": RuleEntry("seeded", lambda c: partial(seeded.wrong_language, default=c.settings.language)),
    "example-copy": RuleEntry("seeded", lambda c: seeded.ExampleCopies(c.examples), early=True),
    "duplicates": RuleEntry("duplicates", lambda _: Duplicates()),
}


def resolve(wanted: str | Sequence[str] | None, default: Sequence[str]) -> list[str]:
    """Expand names and groups. `-name` takes one out again, of the defaults if nothing comes before it."""
    groups: dict[str, list[str]] = {"none": [], "default": list(default)}
    for name, entry in RULES.items():
        groups.setdefault(entry.group, []).append(name)
    terms = [wanted] if isinstance(wanted, str) else ["default"] if wanted is None else wanted
    terms = [term.strip() for text in terms for term in text.split(",") if term.strip()]
    chosen: set[str] = set()

    def expand(term: str) -> set[str]:
        term = term.lower().replace("_", "-")
        if term in RULES:
            return {term}
        if term not in groups:
            known = list(dict.fromkeys([*groups, *RULES]))
            guess = get_close_matches(term, known, n=1)
            advice = f"Did you mean '{guess[0]}'?" if guess else f"Choose from: {', '.join(known)}."
            raise InputError(f"Unknown filter '{term}'. {advice}")
        return set().union(*map(expand, groups[term]))

    for term in ["default", *terms] if terms and terms[0].startswith("-") else terms:
        chosen = chosen - expand(term[1:]) if term.startswith("-") else chosen | expand(term)
    return [name for name in RULES if name in chosen]
