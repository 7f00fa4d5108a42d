"""Training the ranker. Every part has a cap, so a large corpus takes no longer than a middling one."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from chinwag.improv.index import Index
from chinwag.improv.mining import Triple
from chinwag.improv.ranker import meanings
from chinwag.improv.ranker.classifier import fit_classifier
from chinwag.improv.ranker.descent import Weights
from chinwag.improv.ranker.examples import GROUP, sample, with_negatives
from chinwag.improv.ranker.features import Columns, Features, Models
from chinwag.improv.ranker.fluency import fit_fluency
from chinwag.improv.ranker.matching import fit_matching
from chinwag.improv.ranker.model import inputs, logits, untrained_logits
from chinwag.improv.ranker.translation import fit_translation
from chinwag.improv.ranker.wording import Vocabulary, fit_vocabulary
from chinwag.models.shelf import Shelf

log = logging.getLogger(__name__)

GROUPS = ("cosine", "overlap", "manner", "fluency", "translation", "matching", "meanings", "neighbours")
_MOST_EMBEDDED = 16_000
_MOST_HELD_OUT = 6_000
_MOST_SENTENCES = 40_000
_ROWS_AT_ONCE = 100_000


@dataclass
class Lessons:
    models: Models
    """All but the classifiers."""
    columns: Columns | None
    """Features of true responses and negatives, from models that never saw them. None if the corpus is too small."""


def train(index: Index, shelf: Shelf, labelled: Sequence[tuple[Triple, bool]], seed: int) -> Models:
    rng = np.random.default_rng(abs(seed))
    lessons = prepare(index, shelf, rng)
    models = lessons.models | ({"classifier": classify(lessons.columns, GROUPS, rng)} if lessons.columns else {})
    return models | ({"labelled": learn_labels(models, shelf, labelled, rng)} if labelled else {})


def prepare(index: Index, shelf: Shelf, rng: np.random.Generator) -> Lessons:
    rows = sample(index, rng)
    log.info("Training the ranker on %s of them", f"{len(rows):,}")
    models = {"vocabulary": fit_vocabulary(text for row in rows for text in row)}
    vocabulary = Vocabulary(models["vocabulary"])
    models["fluency"] = fit_fluency([vocabulary(row.second) for row in rows[:_MOST_SENTENCES]], len(vocabulary), rng)

    def fitted(start: int) -> Models:
        some = rows[start:_MOST_EMBEDDED]
        vectors = meanings.embedded(shelf, [row.query or row.first for row in some], [row.second for row in some])
        return models | {
            "meanings": meanings.fit_meanings(*vectors),
            "translation": fit_translation(vocabulary, rows[start:]),
            "matching": fit_matching(rows[start:], rng),
        }

    # The classifier must see how the models do on rows that are new to them.
    held_out = min(_MOST_HELD_OUT, len(rows) // 2)
    if not (examples := with_negatives(rows[:held_out], rng)):
        return Lessons(fitted(0), None)
    without = fitted(held_out)
    columns = Features(without, shelf)(examples)
    # A small corpus cannot spare those rows, so the models learn again from all of it.
    return Lessons(fitted(0) if held_out * 10 > len(rows) else without, columns)


def classify(columns: Columns, groups: Collection[str], rng: np.random.Generator) -> Weights:
    start = untrained_logits(columns)
    weights = fit_classifier(inputs(columns, groups), start, np.arange(len(start)) % GROUP == 0, GROUP, rng)
    return weights | {"groups": np.array(groups), "home": np.percentile(columns["familiarity"], [25, 65])}


def learn_labels(
    models: Models, shelf: Shelf, labelled: Sequence[tuple[Triple, bool]], rng: np.random.Generator
) -> Weights:
    log.info("Learning from %s labelled pairs", f"{len(labelled):,}")
    parts = list(map(Features(models, shelf), batched((triple for triple, _ in labelled), _ROWS_AT_ONCE, strict=False)))
    columns = {group: np.vstack([part[group] for part in parts]) for group in parts[0]}
    good = np.array([label for _, label in labelled])
    weights = fit_classifier(inputs(columns, GROUPS), logits(models, columns), good, 1, rng)
    return weights | {"groups": np.array(GROUPS)}
