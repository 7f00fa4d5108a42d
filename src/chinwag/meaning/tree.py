"""The tree that every notation is parsed into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import starmap
from typing import Literal

from chinwag.errors import InputError

Fact = tuple[str, str]
"""A slot and its value, which is empty where the slot is only named."""


class MeaningError(InputError):
    def __init__(self, text: str, position: int, problem: str) -> None:
        place = f"at '{text[position : position + 24]}'" if position < len(text) else "at its end"
        super().__init__(f"malformed meaning, character {position + 1} ({place}): {problem}")
        self.position = position


@dataclass(frozen=True, slots=True)
class Meaning:
    """An act holds slots, and a slot holds a value or, in nested notations, further acts."""

    kind: Literal["act", "slot", "value", "word"]
    """A word belongs to no slot. TOP keeps them in its trees."""
    label: str
    children: tuple[Meaning, ...] = ()
    spelling: str | None = field(default=None, compare=False)
    """A value as it was written, with any quotation marks, so that printing gives back the input."""
    facts: tuple[Fact, ...] = field(init=False, compare=False, repr=False)
    """An act's slots, in order. One that holds an act gives that act's slots instead."""

    def __post_init__(self) -> None:
        facts: list[Fact] = []
        for slot in self._slots():
            if not slot.children or slot.children[0].kind == "value":
                facts.append((slot.label, slot.children[0].label if slot.children else ""))
            else:
                facts += (fact for inner in slot.children for fact in inner.facts)
        object.__setattr__(self, "facts", tuple(facts))

    def _slots(self) -> list[Meaning]:
        return [child for child in self.children if child.kind == "slot"] if self.kind == "act" else []

    @staticmethod
    def of(facts: Iterable[Fact], act: str = "") -> Meaning:
        return Meaning("act", act, tuple(starmap(slot_node, facts)))

    def with_facts(self, facts: Iterable[Fact]) -> Meaning:
        """The same act with other slots. Those that stay keep their spelling."""
        kept = {(slot.label, value.label): slot for slot in self._slots() for value in slot.children}
        return Meaning(self.kind, self.label, tuple([kept.get(fact) or slot_node(*fact) for fact in facts]))


@lru_cache(2**16)
def slot_node(name: str, value: str, spelling: str | None = None) -> Meaning:
    return Meaning("slot", name, (Meaning("value", value, (), spelling),) if value or spelling else ())
