"""What a stretch of text claims about a slot."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache


class Strength(IntEnum):
    HINTS = 1
    SUGGESTS = 2
    SAYS = 3
    EXACT = 4


@dataclass(frozen=True, eq=False, slots=True)
class Claim:
    slot: str
    values: tuple[str, ...]
    """Any of these fits, the first best. With none, the words deny a value."""
    strength: Strength
    doubt: str = ""
    """Why a change that rests on this claim needs a person's eye."""

    @property
    def is_firm(self) -> bool:
        return self.strength > Strength.HINTS


# Claims compare by identity, which is quick, so equal ones are made once.
claim = lru_cache(2**16)(Claim)

Mention = tuple[int, int, Claim]
"""The first word's position, the position after the last, and the claim."""
