"""Choosing what to say from an index."""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice
from random import Random

from chinwag.errors import require_extra
from chinwag.files import StrPath
from chinwag.improv import safety, shortlist
from chinwag.improv.doubts import distance_doubt, doubt, lowered, subject
from chinwag.improv.folder import open_folder
from chinwag.improv.mining import Triple, ending
from chinwag.improv.ranker.meanings import embedded
from chinwag.models.shelf import Shelf
from chinwag.text import plainly_spaced

GOOD_ENOUGH = 0.8
RETRIEVED = 32
# Candidates this close to the best are drawn from at random.
_MARGIN = 0.05
# A person said this very thing after all but the same words, which is better evidence than the ranker's.
_SAME_CONTEXT = 0.8
_MOST_HEATS = 4
_FIRST_FINALISTS = 8
# Below this, a first response answers some other query.
_NEAR_ENOUGH = 0.55

# The encoders are shared by the whole process, and serve one call at a time.
_ENCODERS = threading.RLock()


@dataclass(frozen=True)
class Choice:
    text: str
    score: float
    """From 0 to 1."""
    said_after: str = ""
    """The corpus's query and first response, unless they are unknown or the same as these."""


class Improviser:
    """An open index. Any thread may use it. Models load when they are first needed."""

    def __init__(self, index: StrPath) -> None:
        require_extra("local", "Improv")
        from threadpoolctl import ThreadpoolController

        self._shelf, self._pools = Shelf(), ThreadpoolController()
        self.index, self._ranker = open_folder(index, self._shelf)
        self._features = self._ranker.features

    def load_models(self) -> None:
        """So that no reply has to wait for one."""
        with _ENCODERS:
            for role in ("embedder", "toxicity", "nli"):
                self._shelf[role]([""])

    def score(self, query: str, first: str, seconds: Sequence[str]) -> list[float]:
        return self.score_triples([Triple(query, first, second) for second in seconds])

    def score_triples(self, triples: Sequence[Triple]) -> list[float]:
        # After a product, NumPy's spare threads spin for a while, on the cores that the encoder needs next.
        with _ENCODERS, self._pools.limit(limits=1, user_api="blas"):
            return self._ranker([Triple(ending(query), ending(first), second) for query, first, second in triples])

    def first_response(
        self, query: str, *, avoid: Collection[str] = (), rng: Random, always: bool = False
    ) -> str | None:
        """What was answered to the queries most like this one. None if nothing is near enough, safe and new."""
        query = ending(query)
        rows = self.index.triples(self.index.replies(query, 4 * RETRIEVED))
        rows.sort(key=lambda row: -shortlist.context_fit(self._features, query, "", row._replace(first="")))
        fresh = (row for row in rows if not any(safety.repeats(said, row.first) for said in avoid))
        with _ENCODERS:
            for finalists in batched(fresh, _FIRST_FINALISTS, strict=False):
                asked = embedded(self._shelf, [query, *(row.query or row.first for row in finalists)], [])[0]
                follows = self.score(query, "", [f"{row.first} {row.second}".strip() for row in finalists])
                choices = [
                    Choice(row.first.rstrip(","), 0.7 * float(alike) + 0.3 * score)
                    for row, alike, score in zip(finalists, asked[1:] @ asked[0], follows, strict=True)
                ]
                if not (near := [choice for choice in choices if always or choice.score >= _NEAR_ENOUGH]):
                    break
                for choice in _drawn(near, rng):
                    if safety.is_safe(self._shelf, query, choice.text):
                        return choice.text
        return None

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
        """One of the best candidates that pass the safety checks, or None.

        `avoid` holds what was said already. `candidates` take the place of retrieval. `always` lifts the
        quality threshold, and never the safety checks.
        """
        query, first = ending(query), ending(first)
        with _ENCODERS:
            for choice in self.winners(query, first, self.ranked(query, first, avoid, candidates, always), rng, always):
                if safety.is_safe(self._shelf, query, choice.text) and not safety.contradicts(
                    self._shelf, query, first, choice.text
                ):
                    return choice
        return None

    def winners(
        self, query: str, first: str, heats: Iterable[list[Choice]], rng: Random, always: bool = False
    ) -> Iterator[Choice]:
        """What to say, then what to say if that is vetoed."""
        for heat in islice(heats, _MOST_HEATS):
            weak = []
            for drawn in _drawn(heat, rng):
                choice = self._compared(query, first, drawn)
                if choice.score >= GOOD_ENOUGH:
                    yield choice
                else:
                    weak.append(choice)
            if always:
                yield from _drawn(weak, rng)
            # Later heats are less promising, so they are worth their time only after a veto.
            elif len(weak) == len(heat):
                break

    def ranked(
        self,
        query: str,
        first: str,
        avoid: Collection[str] = (),
        candidates: Sequence[str] | None = None,
        always: bool = False,
    ) -> Iterator[list[Choice]]:
        """Scored candidates, a few at a time, the most promising first. They have had no safety checks."""
        heats: Iterable[list[Triple]]
        if candidates is None:
            found = self._retrieved(query, first, always)
            lists = (shortlist.by_promise(self._features, query, first, rows, all_rows=always) for rows in found)
            heats = (heat for rows in lists for heat in shortlist.heats(_new(rows, query, first, avoid)))
        else:
            heats = [list(_new([Triple("", "", text.strip()) for text in candidates], query, first, avoid))]
        for heat in heats:
            scores = self.score(query, first, [row.second for row in heat])
            yield [self._in_context(query, first, row, score) for row, score in zip(heat, scores, strict=True)]

    def _retrieved(self, query: str, first: str, always: bool) -> Iterator[list[Triple]]:
        """The rows that carry over to this first response, then, if something must be said, any that do not clash."""
        found = self.index.triples(self.index.continuations(query, first, RETRIEVED))
        fitting = [row for row in found if shortlist.may_follow(self._features, first, row)]
        yield fitting
        if always:
            found = self.index.triples(self.index.continuations(query, first, RETRIEVED, any_row=True))
            yield [row for row in found if row not in fitting and not shortlist.opposes(first, row)]

    def _in_context(self, query: str, first: str, row: Triple, score: float) -> Choice:
        """The ranker sees the words alone. For a retrieved row, it is also known where they were said."""
        if not row.first:
            return Choice(row.second, score)
        if shortlist.context_fit(self._features, query, first, row) > _SAME_CONTEXT:
            score = max(score, GOOD_ENOUGH)
            # "Oh, really?" is the same query everywhere, and proves little.
            return Choice(row.second, score if subject(query) else lowered(score, doubt(query, first, row)))
        return Choice(row.second, lowered(score, doubt(query, first, row)), row.query and f"{row.query} {row.first}")

    def _compared(self, query: str, first: str, choice: Choice) -> Choice:
        """One shared word can win the ranker over. This takes the encoder, so it is only for what would be said."""
        if choice.score < GOOD_ENOUGH or not choice.said_after:
            return choice
        with _ENCODERS:
            now, then = self._shelf.minilm([plainly_spaced(f"{query} {first}"), plainly_spaced(choice.said_after)])
        return replace(choice, score=lowered(choice.score, distance_doubt(float(now @ then))))


def _new(rows: Iterable[Triple], query: str, first: str, avoid: Collection[str]) -> Iterator[Triple]:
    """Those that repeat neither the conversation nor each other."""
    said = [first, query, *avoid]
    for row in rows:
        repeated = safety.answers_again(first, row.second) or any(safety.repeats(text, row.second) for text in said)
        if row.second and not repeated:
            said.append(row.second)
            yield row


def _drawn(choices: Sequence[Choice], rng: Random) -> list[Choice]:
    """Best first, but in random order among those within `_MARGIN` of each other."""
    return sorted(choices, key=lambda choice: -choice.score - _MARGIN * rng.random())
