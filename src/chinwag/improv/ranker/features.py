"""Everything that the classifier knows of a query, a first response and a second."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from chinwag.improv.index import Ids
from chinwag.improv.mining import Triple
from chinwag.improv.ranker import matching, meanings
from chinwag.improv.ranker.descent import Weights
from chinwag.improv.ranker.fluency import fluency_scores
from chinwag.improv.ranker.translation import translation_scores
from chinwag.improv.ranker.wording import Vocabulary, wording
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf

Models = dict[str, Weights]
Columns = dict[str, Vectors]
"""Groups of features by name, with a row for each triple."""


class Features:
    def __init__(self, models: Models, shelf: Shelf) -> None:
        self.models, self._shelf = models, shelf
        self.vocabulary = Vocabulary(models["vocabulary"])

    def __call__(self, triples: Sequence[Triple]) -> Columns:
        """Works out each distinct context and second response once."""
        contexts, context_of = _distinct((query, first) for query, first, _ in triples)
        seconds, second_of = _distinct(triple.second for triple in triples)

        def products(left: Vectors, right: Vectors) -> Vectors:
            return np.asarray(np.einsum("ij,ij->i", left[context_of], right[second_of]))

        asked, said = meanings.embedded(self._shelf, [q or first for q, first in contexts], seconds)
        learnt = self.models["meanings"]
        projected = meanings.projections(learnt, "query", asked), meanings.projections(learnt, "second", said)
        query, usual_second, familiarity = meanings.recollections(learnt, "query", asked)
        second, usual_query, _ = meanings.recollections(learnt, "second", said)
        matched = self.responses(seconds)
        numbered = list(map(self.vocabulary, seconds))
        manners = np.array([np.append(wording(q).grammar, wording(first).manner) for q, first in contexts])
        groups = {
            "cosine": [products(asked, said)],
            "overlap": [np.array([self.overlap(triple) for triple in triples])],
            "manner": [manners[context_of], np.array([wording(text).manner for text in seconds])[second_of]],
            "fluency": [fluency_scores(self.models["fluency"], numbered)[second_of]],
            "translation": [self._translated(contexts, context_of, [numbered[n] for n in second_of])],
            "matching": [
                products(self.contexts(contexts), matched),
                products(self.contexts([("", first) for _, first in contexts]), matched),
            ],
            "meanings": list(map(products, *projected, strict=True)),
            "neighbours": [products(usual_second, second), products(query, usual_query)],
            "familiarity": [familiarity[context_of]],
        }
        return {name: np.column_stack(parts).astype(np.float32) for name, parts in groups.items()}

    def contexts(self, contexts: Sequence[tuple[str, str]]) -> Vectors:
        return matching.encode(self.models["matching"], "context", [matching.context_bag(*pair) for pair in contexts])

    def responses(self, seconds: Sequence[str]) -> Vectors:
        return matching.encode(self.models["matching"], "response", list(map(matching.response_bag, seconds)))

    def likeness(self, one: str, other: str) -> float:
        """The share of two texts' content that both have, with rare words counting most."""
        a, b = wording(one).stems, wording(other).stems
        return sum(self.vocabulary.rarities(a & b)) / (sum(self.vocabulary.rarities(a | b)) + 0.2) if a & b else 0.0

    def overlap(self, triple: Triple) -> list[float]:
        query, first, second = map(wording, triple)
        found = []
        for earlier in (query, first):
            rarities = self.vocabulary.rarities(earlier.stems & second.stems)
            own_words = set(second.words)
            echoed = len(own_words.intersection(earlier.words)) / (len(own_words) or 1)
            found += [sum(rarities) ** 0.5, max(rarities, default=0), self.likeness(earlier.text, second.text), echoed]
        return found + [max(self.vocabulary.rarities(side.stems), default=0) for side in (query, second)]

    def _translated(self, contexts: list[tuple[str, str]], context_of: Ids, seconds: list[Ids]) -> Vectors:
        scores = np.empty((len(seconds), 3), np.float32)
        members = np.split(context_of.argsort(), np.bincount(context_of).cumsum())
        for context, rows in zip(contexts, members, strict=False):
            own = [seconds[row] for row in rows]
            scores[rows] = translation_scores(self.models["translation"], self.vocabulary, *context, own)
        return scores


def _distinct[T: Hashable](items: Iterable[T]) -> tuple[list[T], Ids]:
    numbers: dict[T, int] = {}
    places = [numbers.setdefault(item, len(numbers)) for item in items]
    return list(numbers), np.array(places, np.intp)
