"""From the experts' sheet to training data and a retrained parser."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Unpack

from chinwag.errors import InputError
from chinwag.files import StrPath, listed
from chinwag.formats.output import whole_folder
from chinwag.formats.source import Source
from chinwag.formats.tables import column_key, table_rows
from chinwag.formats.writing import write
from chinwag.private.cues import cues_of, filled, stretches
from chinwag.private.intake import Files, Layout, read_openly
from chinwag.private.parser import FILES, SemanticParser
from chinwag.private.trees import BARE, Labelled, anonymised, functions, tree_of, written
from chinwag.records import Conversation, Turn

log = logging.getLogger(__name__)

TRAINING_DATA = "train.jsonl"
_SHARE_OF_VARIANTS, _MOST_VARIANTS, _CHANCE_OF_SWAP = 0.35, 8, 0.6


@dataclass
class Scores:
    graph_match: float
    """The percentage of trees that are right once their values are left out."""
    api_recall: float
    """The percentage of a right tree's functions that the parser names, averaged over the utterances."""


@dataclass
class Adapted:
    added: int
    unlabelled: int
    """Rows of the sheet whose meaning was left empty."""
    new_labels: dict[str, int]
    """The sheet's intents and slots that the training data lacks, with their uses."""
    records: int
    folder: Path
    before: Scores | None
    after: Scores | None


def adapt(
    sheet: StrPath | None,
    train: Files,
    output: StrPath,
    *,
    test: Files | None = None,
    passes: int = 3,
    seed: int = 0,
    **layout: Unpack[Layout],
) -> Adapted:
    """Train a parser on `train` and the sheet's labelled rows. With `test`, score it with and without them."""
    if passes < 1:
        raise InputError("--passes must be at least 1.")
    inputs = [*listed(train), *(listed(test) if test else ()), *(listed(sheet) if sheet else ())]
    if any(Path(output).resolve() in path.resolve().parents for path in inputs):
        raise InputError(f"{output} holds one of the inputs. Name another folder.")
    known, held_out = _with_meanings(train, layout), _with_meanings(test, layout) if test else None
    rows = _sheet_rows(sheet, known) if sheet else []
    added = [row for row in rows if row.tree != BARE]
    if sheet and not added:
        raise InputError(f"{sheet} has nothing in its 'meaning' column yet.")
    with whole_folder(output, (*FILES, TRAINING_DATA)) as draft:
        records = known + added
        write((Conversation([Turn("user", it.text, meaning=written(*it))]) for it in records), draft / TRAINING_DATA)
        parser = SemanticParser.fit(records + _variants(added, known, random.Random(seed)), seed, passes)
        parser.save(draft)
    before = score(SemanticParser.fit(known, seed, passes), held_out) if held_out and added else None
    after = score(parser, held_out) if held_out else None
    taught = {name for record in known for name in functions(record.tree)}
    new = Counter(name for record in added for name in functions(record.tree) if name not in taught)
    return Adapted(
        len(added), len(rows) - len(added), dict(new.most_common()), len(records), Path(output), before, after
    )


def _variants(added: list[Labelled], known: list[Labelled], dice: random.Random) -> list[Labelled]:
    """Copies of the sheet's rows with other values in their slots. A small sheet is otherwise drowned out."""
    values = defaultdict(list)
    for record in (*known, *added) if added else ():
        for cue, piece in zip(cues_of(record.tree), stretches(*record), strict=True):
            if cue.is_value:
                values[cue.inside].append(f" {piece.strip()}")

    def variant(record: Labelled) -> Labelled:
        shape, pieces = record.tree.shape(), stretches(*record)
        # Only where the tree names its values in the order of the text.
        if filled(shape, pieces) != record:
            return record
        swapped = [
            dice.choice(values[cue.inside]) if cue.is_value and dice.random() < _CHANCE_OF_SWAP else piece
            for cue, piece in zip(cues_of(shape), pieces, strict=True)
        ]
        return Labelled(*filled(shape, swapped))

    copies = min(_MOST_VARIANTS, round(_SHARE_OF_VARIANTS * len(known) / max(1, len(added))))
    return [variant(record) for record in added * copies]


def score(parser: SemanticParser, records: Sequence[Labelled]) -> Scores:
    pairs = list(zip(parser.trees([it.text for it in records]), [it.tree for it in records], strict=True))
    named = [(set(functions(guess)), set(functions(gold))) for guess, gold in pairs]
    return Scores(
        100 * fmean(anonymised(guess) == anonymised(gold) for guess, gold in pairs),
        100 * fmean(len(guess & gold) / max(1, len(gold)) for guess, gold in named),
    )


def _with_meanings(files: Files, layout: Layout) -> list[Labelled]:
    records = [record for record in read_openly(files, **layout) if record.tree != BARE]
    if not records:
        raise InputError(f"There are no meanings in {', '.join(map(str, listed(files)))}.")
    return records


def _sheet_rows(sheet: StrPath, known: list[Labelled]) -> list[Labelled]:
    """Someone's work went into each row, so a bad one is an error."""
    source, rows = Source(sheet), []
    notations = {record.tree.kind for record in known}
    # An RNNLG act without slots reads as ViGGO's.
    notations |= {BARE.kind, "viggo"} if "rnnlg" in notations else {BARE.kind}
    names = {name for record in known for name in functions(record.tree)}
    spellings = {name.casefold(): name for name in sorted(names)}
    unspoken = {node.name for record in known for node in record.tree.walk() if node.kind == "key"}
    for where, row in table_rows(source, lambda keys: "text" in keys and "meaning" in keys, "'text' and 'meaning'"):
        cells = {column_key(name): " ".join(str(cell).split()) for name, cell in row.items()}
        try:
            if not cells.get("text"):
                raise InputError("there is no text")
            rows.append(Labelled(cells["text"], tree_of(cells["text"], cells.get("meaning"))))
            # A labeller's "skip" or "?" would otherwise be learned as an intent.
            if rows[-1].tree.kind not in notations:
                raise InputError(f"write the meaning as the training data does, such as {written(*known[0])}")
            for name in functions(rows[-1].tree):
                if name not in names and (usual := spellings.setdefault(name.casefold(), name)) != name:
                    raise InputError(f"'{name}' is spelled '{usual}' elsewhere")
        except InputError as error:
            raise source.error(where, error) from None
        for slot in {node.name for node in rows[-1].tree.walk() if node.kind == "key"} - unspoken:
            log.warning("%s, %s: the text does not spell out the value of %s.", source.path, where, slot)
            unspoken.add(slot)
    return rows
