"""Stage 1 as noised counts: common trees whole, and all others by their productions."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product

import msgspec
import numpy as np

from chinwag.errors import InputError
from chinwag.private import histograms
from chinwag.private.accounting import Noise
from chinwag.private.trees import BARE, Node, is_sound

Edge = tuple[str, str]
"""A parent's label and its child's."""
Production = tuple[str, str, str]
"""Under a parent, one child's label and the next one's."""

SHARES = {"trees": 0.08, "labels": 0.21, "pairs": 0.09, "edges": 0.05, "productions": 0.07}
SHARES_WITH_SCHEMA = {"edges": 0.15, "productions": 0.3}
SELECTIONS = ("trees", "labels", "pairs")
"""The releases whose keys are private too. They divide the δ that is set aside for thresholds."""
_EDGE = ""
"""Stands above a root, before a first child and after a last one."""
_BOUNDS, _LISPRESS_BOUNDS = (2.5, 3.5), (5.0, 7.0)
_MOST_NODES, _TRIES = 120, 50
_MOST_PRODUCTIONS = 5_000_000


class Grammar(msgspec.Struct):
    trees: list[tuple[Node, float]]
    roots: dict[str, float]
    """Of the trees that are not common enough to be kept whole."""
    following: dict[str, dict[str, dict[str, float]]]
    """By parent and previous child, the weight of each next child."""

    def labels(self) -> set[str]:
        below = (child for table in self.following.values() for weights in table.values() for child in weights)
        return {*self.roots, *below, *(node.label for tree, _ in self.trees for node in tree.walk())} - {_EDGE}

    def draw(self, dice: random.Random) -> Node:
        starts: list[Node | str] = [*(tree for tree, _ in self.trees), *self.roots]
        if not starts:
            return BARE
        start = dice.choices(starts, [*(weight for _, weight in self.trees), *self.roots.values()])[0]
        if isinstance(start, Node):
            return start
        for _ in range(_TRIES):
            room = iter(range(_MOST_NODES))
            tree = self._grow(start, dice, room)
            if next(room, None) is not None and is_sound(tree):
                return tree
        return Node.of(start)

    def _grow(self, label: str, dice: random.Random, room: Iterator[int]) -> Node:
        children, child = [], _EDGE
        while weights := self.following.get(label, {}).get(child):
            child = dice.choices(list(weights), list(weights.values()))[0]
            if child == _EDGE or next(room, None) is None:
                break
            children.append(self._grow(child, dice, room))
        return Node.of(label, tuple(children))


def edges_of(tree: Node) -> list[Edge]:
    return [(_EDGE, tree.label), *((node.label, child.label) for node in tree.walk() for child in node.children)]


def check_schema(schema: Iterable[Edge]) -> None:
    if sum((children + 1) ** 2 for children in Counter(parent for parent, _ in schema if parent).values()) > (
        _MOST_PRODUCTIONS
    ):
        raise InputError(f"The schema allows more than {_MOST_PRODUCTIONS:,} productions. Declare a smaller one.")


def selection(noise: Noise, release: str) -> tuple[float, float]:
    """A release's deviation, and its part of δ."""
    return noise.counts[release], dict.fromkeys(SELECTIONS, noise.selection_delta / len(SELECTIONS))[release]


def fit(units: Sequence[Mapping[Node, float]], noise: Noise, schema: set[Edge] | None) -> Grammar:
    """Each unit is its shapes, with their weights."""
    trees: dict[Node, float] = {}
    found: dict[Edge, float] = {}
    if schema is None:
        trees = histograms.select(units, *selection(noise, "trees"))
        units = [{shape: weight for shape, weight in unit.items() if shape not in trees} for unit in units]
        known = {edge for tree in trees for edge in edges_of(tree)}
        labels = {child for _, child in known}

        def new_pairs(tree: Node) -> list[Edge]:
            return [edge for edge in dict.fromkeys(edges_of(tree)) if edge not in known]

        def new_labels(tree: Node) -> list[Edge]:
            return [edge for edge in new_pairs(tree) if edge[1] not in labels] or new_pairs(tree)

        # A unit spends its whole weight on what is still unknown, which lets rare labels reach the threshold.
        for release, wanted in (("labels", new_labels), ("pairs", new_pairs)):
            found |= histograms.select(_vectors(units, wanted), *selection(noise, release))
            known |= found.keys()
    else:
        known = schema
    is_lispress = any(child.startswith("lispress:") for _, child in known)
    edge_bound, production_bound = _LISPRESS_BOUNDS if is_lispress else _BOUNDS
    children = defaultdict(list)
    for parent, child in sorted(known):
        children[parent].append(child)

    def productions(tree: Node) -> Iterator[Production]:
        for node in tree.walk():
            labels = [child.label for child in node.children if (node.label, child.label) in known]
            yield from ((node.label, *pair) for pair in pairwise([_EDGE, *labels, _EDGE]))

    possible = [it for up, down in children.items() if up for it in product([up], [_EDGE, *down], [_EDGE, *down])]
    edges = histograms.count(_vectors(units, edges_of), sorted(known), edge_bound, noise.counts["edges"])
    counts = histograms.count(_vectors(units, productions), possible, production_bound, noise.counts["productions"])

    # From here on, only released figures are read.
    floor = 1.5 * edge_bound * noise.counts["edges"]
    masses = {edge: max(found.get(edge, 0), mass if mass > floor else 0) for edge, mass in edges.items()}
    deviation = production_bound * noise.counts["productions"]
    return Grammar(
        list(trees.items()),
        {root: masses[_EDGE, root] for root in children[_EDGE] if masses[_EDGE, root]},
        {up: _denoised(up, down, counts, masses, deviation) for up, down in children.items() if up},
    )


def _vectors[Key: Hashable](
    units: Iterable[Mapping[Node, float]], keys_of: Callable[[Node], Iterable[Key]]
) -> Iterator[dict[Key, float]]:
    for unit in units:
        vector: dict[Key, float] = defaultdict(float)
        for shape, weight in unit.items():
            for key in keys_of(shape):
                vector[key] += weight
        yield vector


def _denoised(
    parent: str, children: list[str], counts: Mapping[Production, float], masses: Mapping[Edge, float], deviation: float
) -> dict[str, dict[str, float]]:
    """Keep the counts that stand out of the noise, then place the rest of each child's mass where it is likeliest."""
    labels = [_EDGE, *children]
    noised = np.array([[counts[parent, previous, child] for child in labels] for previous in labels])
    kept = np.where(noised > deviation * math.sqrt(2 * math.log(noised.size) + 1), noised, 0.0)
    mass = np.array([0.0, *(masses[parent, child] for child in children)])
    mass[0] = max(kept[0].sum(), kept[:, 0].sum(), mass.max(), 1)
    likelihood = np.exp(np.minimum(noised / deviation, 3)) if deviation else np.zeros_like(noised)
    for table, odds in ((kept, likelihood), (kept.T, likelihood.T)):
        for child in range(1, len(labels)):
            placed = table[:, child].sum()
            chances = odds[:, child] * mass * (table[:, child] == 0) * (np.arange(len(labels)) != child)
            if (mass[child] - placed > 2 * deviation or not placed) and chances.any():
                table[:, child] += max(0, mass[child] - placed) * chances / chances.sum()
    return {
        previous: {child: round(weight, 3) for child, weight in zip(labels, row, strict=True) if weight >= 0.001}
        for previous, row in zip(labels, kept.tolist(), strict=True)
    }
