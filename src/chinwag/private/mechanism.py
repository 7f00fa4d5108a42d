"""Every look at the private records: their number, their trees, their tokens, and the gradients."""

import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec

from chinwag.private import grammar, wording
from chinwag.private.accounting import Noise
from chinwag.private.clipping import margin_for
from chinwag.private.grammar import Edge, Grammar
from chinwag.private.intake import UNITS, Unit
from chinwag.private.network import Network, Offsets
from chinwag.private.noise import discrete_laplace
from chinwag.private.packing import Script
from chinwag.private.recipe import LONGEST, Settings, Stage
from chinwag.private.scripts import script_of
from chinwag.private.training import Trainer
from chinwag.private.trees import BARE, Labelled, Node, linearised

Units = Sequence[Sequence[Labelled]]

_RECORDS_COUNTED = 8


def census(kinds: Mapping[Unit, int], declared: Unit | None, epsilon: float) -> tuple[int, Unit]:
    """About how many units there are, or 0 if that cannot be told from none; and of which kind most are."""
    counts: dict[Unit, int] = {declared: sum(kinds.values())} if declared else {it: kinds.get(it, 0) for it in UNITS}
    scale = 1 / epsilon
    noised = dict(zip(counts, discrete_laplace(len(counts), scale) + list(counts.values()), strict=True))
    kind = max(noised, key=lambda kind: noised[kind])
    size = int(noised[kind] + sum(count for other, count in noised.items() if other != kind and count > 5 * scale))
    # In doubt, the user is told to count on the least.
    return size if size > 2 * scale else 0, kind if declared or noised[kind] > 7 * scale else "record"


def _counted(unit: Sequence[Labelled]) -> Sequence[Labelled]:
    return unit if len(unit) <= _RECORDS_COUNTED else secrets.SystemRandom().sample(unit, _RECORDS_COUNTED)


def count_trees(units: Units, noise: Noise, schema: set[Edge] | None) -> Grammar:
    weighted: list[Mapping[Node, float]] = []
    for records in map(_counted, units):
        shapes = Counter(record.tree.shape() for record in records)
        weighted.append({shape: times / len(records) ** 0.5 for shape, times in shapes.items()})
    return grammar.fit(weighted, noise, schema)


def as_seen_by(stage: Stage, settings: Settings) -> Callable[[Labelled], Labelled]:
    if stage == "parses":
        return lambda record: Labelled(linearised(record.tree))
    return lambda record: record if settings.method == "two-stage" else Labelled(record.text, BARE)


class Words(msgspec.Struct):
    common: list[int] = []
    """They are always in the output layer."""
    offsets: Offsets = {}


def count_words(
    units: Units, network: Network, stage: Stage, settings: Settings, noise: Noise, trees: Grammar | None = None
) -> Words:
    seen = as_seen_by(stage, settings)

    def script(record: Labelled) -> Script:
        # With no released labels, all words are counted together.
        return script_of(network, seen(record) if trees else Labelled(seen(record).text), LONGEST[stage])

    scripts = [list(map(script, _counted(unit))) for unit in units]
    common = wording.common_tokens(scripts, len(network.vocabulary), noise.counts[f"tokens of {stage}"])
    labels = {BARE.label, *(trees.labels() if trees else ())}
    return Words(common, wording.offsets(scripts, network, labels, common, noise.counts[f"wording of {stage}"]))


def trainer(
    units: Units, network: Network, stage: Stage, settings: Settings, noise: Noise, words: Words, size: int
) -> Trainer[Labelled]:
    """`size` is the noised or declared number of units."""
    seen, scripted = as_seen_by(stage, settings), partial(script_of, network, longest=LONGEST[stage])
    network.lean(words.offsets)
    margin = margin_for(network, noise.rate * size)
    return Trainer(network, units, lambda record: scripted(seen(record)), noise, words.common, margin)
