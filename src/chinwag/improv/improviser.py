"""Choosing what to say from an index."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.improv.index import Index
from chinwag.improv.splitting import is_short
from chinwag.models.shelf import Shelf


@dataclass(frozen=True)
class Choice:
    text: str
    score: float


class Improviser:
    def __init__(self, index: StrPath) -> None:
        if not Path(index, "keys").is_dir():
            raise InputError(f"{index} is not an index. Make one with `chinwag improv build`.")
        self._index = Index(Path(index))
        self._shelf = Shelf()

    def is_short(self, first: str) -> bool:
        return is_short(first)

    def score(self, query: str, first: str, seconds: Sequence[str]) -> list[float]:
        vectors = self._shelf.minilm([f"{query} {first}", *seconds])
        return [float(cosine + 1) / 2 for cosine in vectors[1:] @ vectors[0]]

    def first_response(self, query: str, *, avoid: Collection[str] = (), rng: Random) -> str | None:
        found = self._index.triples(self._index.replies(query, 8))
        return next((triple.first for triple in found if triple.first not in avoid), None)

    def second_response(
        self,
        query: str,
        first: str,
        *,
        avoid: Collection[str] = (),
        rng: Random,
        always: bool = False,
        candidates: Sequence[str] | None = None,
    ) -> Choice | None:
        if candidates is None:
            candidates = [triple.second for triple in self._index.triples(self._index.continuations(query, first, 8))]
        fresh = [text for text in candidates if not any(text in said for said in avoid)]
        best = max(map(Choice, fresh, self.score(query, first, fresh)), key=lambda choice: choice.score, default=None)
        return best if best and (always or best.score > 0.6) else None
