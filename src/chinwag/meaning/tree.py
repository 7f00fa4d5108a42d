"""The tree that every notation is parsed into."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from chinwag.errors import InputError

Fact = tuple[str, str]
"""A slot and its value, which is empty where the slot is only named."""


class MeaningError(InputError):
    def __init__(self, text: str, position: int, problem: str) -> None:
        place = f"at '{text[position : position + 24]}'" if position < len(text) else "at its end"
        super().__init__(f"malformed meaning, character {position + 1} ({place}): {problem}")
        self.position = position


@dataclass(frozen=True)
class Meaning:
    """An act holds slots, and a slot holds a value or, in nested notations, further acts."""

    kind: Literal["act", "slot", "value"]
    label: str
    children: tuple["Meaning", ...] = ()
    spelling: str | None = field(default=None, compare=False)
    """A value as it was written, with any quotation marks, so that printing gives back the input."""

    @classmethod
    def of(cls, facts: Iterable[Fact], act: str = "") -> Self:
        return cls(
            "act", act, tuple(cls("slot", slot, (cls("value", value),) if value else ()) for slot, value in facts)
        )

    @cached_property
    def facts(self) -> tuple[Fact, ...]:
        """The slots directly under this act, in order."""
        return tuple((slot.label, slot.children[0].label if slot.children else "") for slot in self.children)

    def with_facts(self, facts: Iterable[Fact]) -> Self:
        """The same act with other slots. Those that stay keep their spelling."""
        kept = dict(zip(self.facts, self.children, strict=True))
        return replace(self, children=tuple(kept.get(fact) or self.of([fact]).children[0] for fact in facts))
