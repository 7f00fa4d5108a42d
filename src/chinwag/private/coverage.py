"""What users ask for that the parser was never taught."""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream, listed
from chinwag.formats.labelled_output import TableFormat
from chinwag.formats.output import whole_file
from chinwag.models.encoders import embed, unit
from chinwag.models.network import Vectors
from chinwag.models.shelf import Shelf
from chinwag.pages.templates import asset, write_page
from chinwag.private.intake import Files, Layout, read_openly
from chinwag.private.trees import BARE, Labelled, Node, functions, written
from chinwag.text import FUNCTION_WORDS, tokens

log = logging.getLogger(__name__)

SHEET_COLUMNS = ("group", "topic", "text", "meaning", "guess")
_MOST_KNOWN, _MOST_CLUSTERED = 30_000, 10_000
_NEIGHBOURS, _EXAMPLES = 10, 6
_GROUP_DISTANCE, _SMALLEST_GROUP = 0.72, 0.002
_OUTNUMBERED = 0.12


@dataclass
class Gap:
    topic: str
    count: int
    share: float
    """Of all the synthetic utterances."""
    examples: list[str]


@dataclass
class Gaps:
    utterances: int
    uncovered: int
    groups: list[Gap]


def gaps(
    file: StrPath,
    train: Files,
    output: StrPath | None = None,
    *,
    report: StrPath | None = None,
    overwrite: bool = False,
    models: Mapping[str, str] | None = None,
    device: str = "auto",
    **layout: Unpack[Layout],
) -> Gaps:
    """Group the utterances in `file` that `train` does not cover. `output` is a sheet for experts to label."""
    check_distinct([file, *listed(train)], [output, report])
    table = TableFormat(output)
    if output and not is_stream(output) and Path(output).exists() and not overwrite:
        raise InputError(f"{output} exists, and may hold someone's labels. Name another file, or add --overwrite.")
    records, known = read_openly(file), read_openly(train, **layout)
    embedder = Shelf(models, device)["embedder"]
    vectors = embed(embedder, [record.text for record in records])
    sampled = random.Random(0).sample(known, min(len(known), _MOST_KNOWN))
    is_new = _is_far(vectors, embed(embedder, [record.text for record in sampled]))
    taught = {name for record in known for name in functions(record.tree)}
    if taught:
        is_new |= np.array([not taught.issuperset(functions(record.tree)) for record in records])
    if taught and all(record.tree != BARE and taught.issuperset(functions(record.tree)) for record in records):
        log.warning(
            "No label here is new. If the labels began as your parser's guesses, these shares are too low: "
            "`synthesize --method one-stage` finds gaps better."
        )
    smallest = max(3, round(_SMALLEST_GROUP * len(records)))
    intents = _untaught_intents(records, taught, smallest) if taught else {}
    others = np.setdiff1d(np.flatnonzero(is_new), [place for places in intents.values() for place in places])
    clusters, scattered = _clustered(vectors, others, smallest)
    named = [(f"{name}: ", _from_centre(vectors, places)) for name, places in intents.items()]
    groups = sorted(named + [("", places) for places in clusters], key=lambda group: -len(group[1]))
    overall = Counter(word for record in (*records, *sampled) for word in set(tokens(record.text)))
    result = Gaps(len(records), int(is_new.sum()), [])
    rows = []
    for number, (name, places) in enumerate(groups + [("", scattered)] * bool(scattered), 1):
        members = [records[place] for place in places]
        topic = "(scattered)" if places is scattered else name + _topic(members, overall)
        distinct = list({record.text.casefold(): record for record in members}.values())
        result.groups.append(Gap(topic, len(members), len(members) / len(records), _examples(distinct)))
        rows += [(number, topic, record.text, "", written(*record) or "") for record in distinct]
    if report:
        with whole_file(report) as page:
            write_page(page, "gaps.html.jinja", name=Path(file).name, gaps=result, style=asset("report.css"))
    # Last, since a sheet that exists stops the same command from running again.
    if output:
        with whole_file(output) as sheet:
            table.write_sheet(sheet, SHEET_COLUMNS, rows)
    return result


def _is_far(vectors: Vectors, known: Vectors) -> NDArray[np.bool_]:
    """Whether training data is scarce among an utterance's neighbours, where both sets count as equally large.

    Mere distance would not do: synthetic text is rougher than real text on every subject.
    """
    both, shares = np.vstack([known, vectors]), []
    reach = min(len(both) - 1, round(_NEIGHBOURS * len(both) / min(len(known), len(vectors))))
    for start in range(0, len(vectors), 1000):
        nearest = np.argpartition(-vectors[start : start + 1000] @ both.T, reach, axis=1)[:, : reach + 1]
        theirs = (nearest < len(known)).sum(axis=1)
        shares.append(theirs / len(known) / (theirs / len(known) + (reach + 1 - theirs) / len(vectors)))
    return np.asarray(np.concatenate(shares) < _OUTNUMBERED)


def _untaught_intents(records: Sequence[Labelled], taught: set[str], smallest: int) -> dict[str, list[int]]:
    """Rough text would scatter one intent over many clusters, and understate its share."""
    found: dict[str, list[int]] = {}
    for place, record in enumerate(records):
        if record.tree.name and not taught.issuperset(functions(Node.of(record.tree.label))):
            found.setdefault(record.tree.name, []).append(place)
    return {name: places for name, places in found.items() if len(places) >= smallest}


def _from_centre(vectors: Vectors, places: list[int]) -> list[int]:
    return [places[row] for row in np.argsort(-vectors[places] @ vectors[places].mean(axis=0))]


def _clustered(vectors: Vectors, places: NDArray[np.intp], smallest: int) -> tuple[list[list[int]], list[int]]:
    """Groups, each from its centre outwards, and whatever belongs to none."""
    from sklearn.cluster import AgglomerativeClustering

    if len(places) < smallest:
        return [], places.tolist()
    seeds = vectors[places[:: -(-len(places) // _MOST_CLUSTERED)]]
    clustering = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=_GROUP_DISTANCE)
    labels = clustering.fit_predict(seeds)
    centres = unit(np.array([seeds[labels == label].mean(axis=0) for label in range(labels.max() + 1)]))
    similarity = vectors[places] @ centres.T
    groups: dict[int, list[int]] = {}
    for row in np.argsort(-similarity.max(axis=1)):
        groups.setdefault(int(similarity[row].argmax()), []).append(int(places[row]))
    ranked = sorted(groups.values(), key=len, reverse=True)
    scattered = [place for group in ranked if len(group) < smallest for place in group]
    return [group for group in ranked if len(group) >= smallest], scattered


def _examples(members: Sequence[Labelled]) -> list[str]:
    """The shortest of the central ones, since long utterances are the most often garbled."""
    central = [record.text for record in members[: max(_EXAMPLES, min(len(members) // 2, 4 * _EXAMPLES))]]
    return sorted(sorted(central, key=len)[:_EXAMPLES], key=central.index)


def _topic(members: Sequence[Labelled], overall: Counter[str]) -> str:
    own = Counter(word for it in members for word in set(tokens(it.text)) - FUNCTION_WORDS if word.isalpha())
    # A word that one garbled utterance holds is distinctive, and says nothing.
    shared = [word for word in own if own[word] > max(1, len(members) // 20)] or list(own)
    return ", ".join(sorted(shared, key=lambda word: (-(own[word] ** 2) / overall[word], word))[:4])
