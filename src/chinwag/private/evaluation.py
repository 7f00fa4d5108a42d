"""How close synthetic utterances come to real ones. The figures are not private."""

import logging
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from chinwag.files import StrPath
from chinwag.metrics.mauve import mauve
from chinwag.models.shelf import Shelf
from chinwag.private.intake import Files, Layout, Parser, read_openly
from chinwag.private.trees import Labelled, functions
from chinwag.text import tokens

log = logging.getLogger(__name__)

NOT_PRIVATE = "These figures were computed from the real data with no noise. They are not private."
_MOST_FOR_MAUVE, _FEWEST_FOR_MAUVE = 5000, 10


@dataclass
class Closeness:
    count: int
    word_overlap: float
    mauve: float | None
    distance: float | None
    function_overlap: float | None


@dataclass
class Evaluated(Closeness):
    real: Closeness | None
    """What as many real utterances score against the other real ones: the most that can be hoped for."""
    real_count: int
    note: str = NOT_PRIVATE


def evaluate(
    file: StrPath,
    real: Files,
    *,
    parser: Parser | None = None,
    quick: bool = False,
    models: Mapping[str, str] | None = None,
    seed: int = 0,
    device: str = "auto",
    **layout: Unpack[Layout],
) -> Evaluated:
    """`parser` reads the synthetic texts, and the real ones that have no meanings. `layout` describes `real`."""
    ours, theirs = read_openly(file, parser), read_openly(real, **layout)
    if parser and not any(functions(record.tree) for record in theirs):
        theirs = read_openly(real, parser, **layout)
    dice, shelf = random.Random(seed), None if quick else Shelf(models, device)
    dice.shuffle(ours)
    dice.shuffle(theirs)
    # Taken from the end, so that MAUVE sees the same real texts on both lines where there are enough.
    size = min(len(ours), len(theirs) // 2)
    ceiling = closeness(theirs[-size:], theirs[:-size], shelf) if size else None
    return Evaluated(**vars(closeness(ours, theirs, shelf)), real=ceiling, real_count=len(theirs))


def closeness(ours: Sequence[Labelled], theirs: Sequence[Labelled], shelf: Shelf | None) -> Closeness:
    """Both must be in random order, since MAUVE takes equally many from the start of each."""
    words = [{word for record in records for word in tokens(record.text)} for records in (ours, theirs)]
    p, q = (Counter(name for record in records for name in functions(record.tree)) for records in (ours, theirs))
    size, similarity = min(len(ours), len(theirs), _MOST_FOR_MAUVE), None
    if shelf and size >= _FEWEST_FOR_MAUVE:
        features = [shelf["mauve"]([it.text for it in records[:size]]) for records in (ours, theirs)]
        similarity = mauve(features[0], features[1])
    distance, overlap = (chi_square(p, q), _overlap(p, q)) if p and q else (None, None)
    return Closeness(len(ours), _overlap(*words), similarity, distance, overlap)


def _overlap(ours: Collection[str], theirs: Collection[str]) -> float:
    return sum(item in ours for item in theirs) / max(1, len(theirs))


def chi_square(p: Counter[str], q: Counter[str]) -> float:
    p_total, q_total = p.total(), q.total()
    shares = [(p[name] / p_total, q[name] / q_total) for name in p | q]
    return sum((ours - theirs) ** 2 / (ours + theirs) for ours, theirs in shares) / 2
