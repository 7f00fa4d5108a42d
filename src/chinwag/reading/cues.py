"""Claims from learned weights: which copied values fill a slot, and what a text says in other words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from chinwag.reading.claims import Mention, Strength, claim
from chinwag.reading.domain import Cues, Weights
from chinwag.reading.expected import Expected
from chinwag.reading.features import listed_cues, strange_runs, text_cues, unlisted_cues
from chinwag.reading.lexicon import Lexicon, Match
from chinwag.reading.mentions import written
from chinwag.reading.words import Span

_SHORTEST_NAME = 3
_LEAST_PROOF = 0.5
# With less of all its slot's chances than this, the likeliest value is doubtful.
_CLEAR_SHARE = 0.4


class _Guess(NamedTuple):
    chance: float
    slot: str
    value: str
    start: int
    end: int
    is_proved: bool = True


def _logistic(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def chance(weights: Weights, cues: Iterable[str]) -> float:
    return _logistic(sum(map(weights.__getitem__, sorted(weights.keys() & cues))))


class Weigher:
    def __init__(self, cues: Cues, lexicon: Lexicon) -> None:
        self._cues, self._lexicon = cues, lexicon
        self._cued = [(slot, value, weights) for slot, cued in cues.values.items() for value, weights in cued.items()]
        # By cue, so that a text costs by its own words, however many values there are.
        self._bearing: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, (_, _, weights) in enumerate(self._cued):
            for cue, weight in weights.items():
                self._bearing[cue].append((place, weight))

    def weigh(
        self, text: str, words: list[str], matches: list[Match], found: list[Mention], expected: Expected
    ) -> tuple[list[Mention], list[Match]]:
        """Gives its claims, and the matches that it leaves to the written rules."""
        taken = {at for start, end, _ in found for at in range(start, end)}
        ours, rest = [], []
        for start, end, sense in matches:
            if not any(copy.slot in self._cues.listed for copy in sense.copies):
                rest.append((start, end, sense))
            elif not taken.issuperset(range(start, end)):
                ours.append((start, end, sense))
        guesses = self._copies(text, words, ours, expected)
        guesses += [_Guess(1, it.slot, it.values[0], start, end) for start, end, it in found]
        guesses = self._with_new_names(text, words, matches, guesses, expected)
        # A phrase that a person wrote outranks what was learned.
        spoken = {stated.slot for _, _, sense in rest for stated in sense.claims if stated.is_firm}
        guesses += self._paraphrases(words, guesses, expected.act)
        by_slot: dict[str, list[_Guess]] = defaultdict(list)
        for guess in sorted(guesses, reverse=True):
            if guess.slot not in spoken or self._lexicon.slot(guess.slot).separator:
                by_slot[guess.slot].append(guess)
        return [mention for slot, guessed in by_slot.items() for mention in self._decide(slot, guessed, expected)], rest

    def _is_given(self, guess: _Guess, expected: Expected) -> bool:
        return guess.chance >= self._cues.keep and (guess.slot, guess.value) in expected.items

    def _needed(self, slot: str, expected: Expected, otherwise: float) -> float:
        return self._cues.add_usual if slot in self._cues.usual.get(expected.act, ()) else otherwise

    def _copies(self, text: str, words: list[str], matches: list[Match], expected: Expected) -> list[_Guess]:
        guesses = []
        for start, end, sense in matches:
            cues = listed_cues(words, start, end, expected.act)
            rivals = [
                _Guess(chance(self._cues.listed.get(copy.slot, {}), cues), copy.slot, copy.values[0], start, end)
                for copy in sense.copies
                if copy.values
            ]
            given = [guess for guess in rivals if self._is_given(guess, expected)]
            if not given and (shaped := [copy.slot for copy in sense.copies if not copy.values]):
                rivals += self._new_values(text, words, (start, end), shaped, expected.act)
            if given:
                guesses += given
            elif rivals:
                # The words fill one slot or another, so the rivals' chances add up.
                total = sum(guess.chance for guess in rivals)
                guesses.append(max(rivals)._replace(chance=min(total, 1)))
        return guesses

    def _new_values(self, text: str, words: list[str], span: Span, slots: Iterable[str], act: str) -> list[_Guess]:
        if not (slots := [slot for slot in slots if slot in self._cues.unlisted]):
            return []
        cues = unlisted_cues(words, *span, act)
        chances = {slot: chance(self._cues.unlisted[slot], cues) for slot in slots}
        likely = {slot: odds for slot, odds in chances.items() if odds >= self._cues.keep}
        return [_Guess(odds, slot, written(text, *span, self._lexicon), *span) for slot, odds in likely.items()]

    def _with_new_names(
        self, text: str, words: list[str], matches: list[Match], guesses: list[_Guess], expected: Expected
    ) -> list[_Guess]:
        slots = [name for name, slot in self._lexicon.domain.slots.items() if slot.open and name not in expected.given]
        for start, end in strange_runs(words, matches, self._lexicon) if slots else ():
            inside = [guess for guess in guesses if guess.start < end and guess.end > start]
            if any(self._is_given(guess, expected) for guess in inside):
                continue
            best = max(self._new_values(text, words, (start, end), slots, expected.act), default=None)
            if (
                best
                and best.chance >= self._needed(best.slot, expected, self._cues.add_unlisted)
                and len(best.value) >= _SHORTEST_NAME
            ):
                guesses = [guess for guess in guesses if guess not in inside] + [best]
        return guesses

    def _paraphrases(self, words: list[str], copies: list[_Guess], act: str) -> Iterator[_Guess]:
        firm = [guess for guess in copies if guess.chance >= self._cues.add]
        cues = text_cues(words, [(guess.start, guess.end, guess.slot) for guess in firm], act)
        spelled = {(guess.slot, guess.value) for guess in firm}
        totals = [0.0] * len(self._cued)
        proofs: dict[int, tuple[float, Span]] = {}
        for cue in filter(self._bearing.__contains__, cues):
            span = cues[cue]
            for place, weight in self._bearing[cue]:
                totals[place] += weight
                if span[1] and (place not in proofs or (weight, span) > proofs[place]):
                    proofs[place] = weight, span
        for place, (slot, value, _) in enumerate(self._cued):
            if (odds := _logistic(totals[place])) >= self._cues.doubt and (slot, value) not in spelled:
                weight, proof = proofs.get(place, (0, (0, 0)))
                # What the act alone makes likely may stay in a meaning, but only words can add it.
                yield _Guess(odds, slot, value, *proof, is_proved=weight >= _LEAST_PROOF)

    def _decide(self, slot: str, guesses: list[_Guess], expected: Expected) -> Iterator[Mention]:
        """The guesses come best first. Unless a slot can hold several values here, at most one is stated."""
        stated = {guess.value for guess in guesses if guess.chance >= self._cues.add and guess.is_proved}
        doubt = ""
        if not self._lexicon.slot(slot).separator and expected.act not in self._cues.repeating:
            best = {guess.value: guess.chance for guess in reversed(guesses)}
            if given := {guess.value for guess in guesses if self._is_given(guess, expected)}:
                stated &= given
            elif (total := sum(best.values())) >= self._needed(slot, expected, self._cues.add):
                is_usual = slot in self._cues.usual.get(expected.act, ())
                stated = {guesses[0].value} if guesses[0].is_proved or is_usual else set()
                is_possible = any((slot, value) in expected.items for value in best)
                doubt = "the text is not clear about the value" * (
                    is_possible or guesses[0].chance < total * _CLEAR_SHARE
                )
        for guess in guesses:
            is_proof = guess.value in stated and (guess.chance >= self._cues.add or guess is guesses[0])
            if is_proof or guess.chance >= self._cues.keep:
                strength = Strength.SAYS if is_proof else Strength.HINTS
                yield guess.start, guess.end, claim(slot, (guess.value,), strength, doubt)
