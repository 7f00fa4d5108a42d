"""Learning a domain's cues from labels of which some are wrong.

Each set of weights is a logistic regression with an L1 penalty. A label is learned from only if weights fitted to
other rows find it credible, so that the wrong labels are not memorised.
"""

import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from chinwag.formats.labelled import Row
from chinwag.meaning import Fact
from chinwag.reading.cues import chance
from chinwag.reading.domain import Cues, Domain, Weights
from chinwag.reading.expected import Expected
from chinwag.reading.features import ALWAYS, listed_cues, strange_runs, text_cues, unlisted_cues
from chinwag.reading.lexicon import Lexicon, Match

MOST_TEXTS = 10_000
_ENOUGH_USES = 100
_LEAST_USES = 3
_LEAST_PARAPHRASES = 8
_LEAST_TO_WEED = 30
_FOLDS = 3
_TEXTS_TOGETHER = 4
_SURE = 0.9
_TOLERANCE = 0.001
_LEAST_WEIGHT = 0.05
_LEAST_RECALL = 0.6
_REPEATING_SHARE = 0.2
_USUAL_SHARE = 0.93
# Learned from n texts of a clean corpus, cues misread up to about this share of them, over the root of n.
_MISTAKES_OF_FEW = 1.5

Flags = NDArray[np.bool_]


@dataclass
class _Example:
    words: list[str]
    matches: list[Match]
    expected: Expected


class _Table:
    """Cues by example, for fitting one set of labels after another."""

    def __init__(self, examples: Sequence[Collection[str]]) -> None:
        counts = Counter(cue for cues in examples for cue in set(cues))
        self._names = sorted(cue for cue, uses in counts.items() if uses >= _LEAST_USES and cue != ALWAYS) or [ALWAYS]
        vectorizer = CountVectorizer(analyzer=iter, vocabulary=self._names, binary=True, dtype=np.float64)
        self._matrix = vectorizer.transform(examples)

    def fit(self, labels: Flags, rows: Flags | None = None) -> Weights:
        weights, bias = self._solve(labels, np.ones(len(labels), bool) if rows is None else rows)
        strong = sorted(np.flatnonzero(abs(weights) >= _LEAST_WEIGHT), key=lambda at: -weights[at])
        named = {self._names[at]: weights[at] for at in strong}
        return {cue: round(float(weight), 2) for cue, weight in ({ALWAYS: bias + named.pop(ALWAYS, 0)} | named).items()}

    def credible(self, labels: Flags, rows: Flags, folds: NDArray[np.int64]) -> Flags:
        """The rows, but for those whose value is ruled out by weights that were fitted without them."""
        chances = np.zeros(len(labels))
        for fold in range(_FOLDS):
            weights, bias = self._solve(labels, rows & (folds != fold))
            chances[folds == fold] = (1 + np.tanh((self._matrix[folds == fold] @ weights + bias) / 2)) / 2
        # A value that slipped in scores like the rows that lack it, however noisy the corpus is.
        floor = min(np.quantile(chances[rows & ~labels], _SURE), 1 - _SURE) if (rows & ~labels).any() else 0
        return rows & (~labels | (chances >= floor))

    def _solve(self, labels: Flags, rows: Flags) -> tuple[NDArray[np.float64], float]:
        true, false = (labels & rows).sum(), (~labels & rows).sum()
        if not true or not false:
            return np.zeros(len(self._names)), math.log((true + 0.1) / (false + 0.1))
        model = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=_TOLERANCE, random_state=0)
        # liblinear is deprecated, but its successor takes five times as long on cues this sparse.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model.fit(self._matrix[rows], labels[rows])
        return model.coef_[0], model.intercept_[0]


def fit_cues(domain: Domain, rows: Sequence[Row]) -> Cues:
    lexicon, examples = Lexicon(domain), []
    for row in _sample(rows, lexicon):
        words = lexicon.speller.words(row.text)
        copies = [match for match in lexicon.scan(words) if match[2].copies]
        examples.append(_Example(words, copies, Expected(row.meaning.label, row.meaning.facts, lexicon)))
    cues = Cues(
        mistakes=max(Cues().mistakes, round(_MISTAKES_OF_FEW / math.sqrt(len(examples)), 2)),
        repeating=_repeating(examples),
        usual=_usual(examples),
        listed=_listed(domain, examples),
        unlisted=_unlisted(lexicon, examples),
    )
    for slot, value, weights in _paraphrases(domain, cues, examples):
        cues.values.setdefault(slot, {})[value] = weights
    return cues


def _sample(rows: Sequence[Row], lexicon: Lexicon) -> list[Row]:
    """Fitting grows faster than the corpus, so past `MOST_TEXTS` a row is taken only for a rare act or value."""
    uses: Counter[Fact] = Counter()
    taken: list[int] = []
    for place in random.Random(0).sample(range(len(rows)), len(rows)):
        meaning = rows[place].meaning
        facts = [("", meaning.label)] + [
            (slot, "" if lexicon.slot(slot).open and item not in lexicon.slot(slot).values else item)
            for slot, value in meaning.facts
            for item in lexicon.items(slot, value)
        ]
        if len(taken) < MOST_TEXTS or any(uses[fact] < _ENOUGH_USES for fact in facts):
            uses.update(facts)
            taken.append(place)
    return [rows[place] for place in sorted(taken)]


def _repeating(examples: Sequence[_Example]) -> list[str]:
    acts = Counter(it.expected.act for it in examples)
    repeats = Counter(it.expected.act for it in examples if any(values[1:] for values in it.expected.given.values()))
    return sorted(act for act, uses in repeats.items() if uses >= _REPEATING_SHARE * acts[act])


def _usual(examples: Sequence[_Example]) -> dict[str, list[str]]:
    acts = Counter(it.expected.act for it in examples)
    usual = defaultdict(list)
    for (act, slot), uses in sorted(
        Counter((it.expected.act, slot) for it in examples for slot in it.expected.given).items()
    ):
        if uses >= max(_USUAL_SHARE * acts[act], _LEAST_TO_WEED):
            usual[act].append(slot)
    return dict(usual)


def _listed(domain: Domain, examples: Sequence[_Example]) -> dict[str, Weights]:
    cues: dict[str, list[list[str]]] = {name: [] for name, slot in domain.slots.items() if slot.copied}
    labels: dict[str, list[bool]] = defaultdict(list)
    for it in examples:
        for start, end, sense in it.matches:
            for copy in (copy for copy in sense.copies if copy.values):
                cues[copy.slot].append(listed_cues(it.words, start, end, it.expected.act))
                labels[copy.slot].append((copy.slot, copy.values[0]) in it.expected.items)
    return {slot: _Table(found).fit(np.array(labels[slot])) if found else {ALWAYS: 0} for slot, found in cues.items()}


def _unlisted(lexicon: Lexicon, examples: Sequence[_Example]) -> dict[str, Weights]:
    """Listed values stand in for new ones, with all that names them hidden."""
    cues, fills = [], []
    for it in examples:
        for start, end, sense in it.matches:
            cues.append(unlisted_cues(it.words, start, end, it.expected.act))
            fills.append({c.slot for c in sense.copies if c.values and (c.slot, c.values[0]) in it.expected.items})
        for start, end in strange_runs(it.words, it.matches, lexicon):
            cues.append(unlisted_cues(it.words, start, end, it.expected.act))
            fills.append(set())
    slots = [name for name, slot in lexicon.domain.slots.items() if (slot.open or slot.shapes) and cues]
    table = _Table(cues) if slots else None
    return {slot: table.fit(np.array([slot in filled for filled in fills])) for slot in slots if table}


def _folds(examples: Sequence[_Example]) -> Iterator[int]:
    """The few texts that were written for one meaning share its faults, so they are held out together."""
    turns: dict[frozenset[Fact], Iterator[int]] = {}
    for it in examples:
        yield (
            next(turns.setdefault(frozenset(it.expected.items), count(len(turns) * _TEXTS_TOGETHER)))
            // _TEXTS_TOGETHER
            % _FOLDS
        )


def _paraphrases(domain: Domain, cues: Cues, examples: Sequence[_Example]) -> Iterator[tuple[str, str, Weights]]:
    """A value's cues are learned from the texts that do not spell it out."""
    texts, spelled = [], []
    for it in examples:
        firm = []
        for start, end, sense in it.matches:
            around = listed_cues(it.words, start, end, it.expected.act)
            rivals = [
                (chance(cues.listed[copy.slot], around), copy.slot, copy.values[0])
                for copy in sense.copies
                if copy.values
            ]
            if sum(odds for odds, _, _ in rivals) >= cues.add:
                firm.append((start, end, max(rivals)[1], {(slot, value) for _, slot, value in rivals}))
        texts.append(text_cues(it.words, [copy[:3] for copy in firm], it.expected.act).keys())
        spelled.append({fact for copy in firm for fact in copy[3]})
    unspelled = Counter(fact for it, facts in zip(examples, spelled, strict=True) for fact in it.expected.items - facts)
    table = _Table(texts)
    folds = np.array(list(_folds(examples)))
    for name, slot in domain.slots.items():
        for value in [*slot.values, *slot.copied]:
            # A number has no other words, and cues for one would only learn its unit.
            is_copied = value not in slot.values
            if unspelled[name, value] < (_LEAST_PARAPHRASES if is_copied else _LEAST_USES) or (
                is_copied and value[0].isdigit()
            ):
                continue
            rows = np.array([(name, value) not in facts for facts in spelled])
            labels = np.array([(name, value) in it.expected.items for it in examples])
            if is_copied or unspelled[name, value] >= _LEAST_TO_WEED:
                rows = table.credible(labels, rows, folds)
            if len(true := np.flatnonzero(labels & rows)) < _LEAST_USES:
                continue
            weights = table.fit(labels, rows)
            if sum(chance(weights, texts[at]) >= cues.keep for at in true) >= _LEAST_RECALL * len(true):
                yield name, value, weights
