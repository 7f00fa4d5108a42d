"""`slots train`, `slots say` and `slots score`."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from chinwag.errors import InputError, require_extra
from chinwag.files import StrPath, check_distinct
from chinwag.formats.labelled import Row, read_rows, with_outputs
from chinwag.formats.labelled_output import ending_of
from chinwag.formats.output import whole_file, whole_folder
from chinwag.formats.source import JSON_SUFFIXES
from chinwag.formats.tables import TABLE_SUFFIXES
from chinwag.metrics.diversity import distinct, self_bleu
from chinwag.slots.generators.lexicon import ACT, Facts
from chinwag.text import tokens

log = logging.getLogger(__name__)

SYSTEMS = ("tgen", "seq2seq", "sclstm")
MAX_TRAINING_TEXT = 2_000
MAX_BEAM = 200
_ROWS_TO_NAME = 10


@dataclass
class Trained:
    texts: int
    epochs: int
    words: int
    copied: list[str]
    """The slots that will take any value."""
    seconds: float


@dataclass
class Said:
    mr: str
    text: str
    doubts: list[str]
    """What the text seems to leave out, or to add."""


@dataclass
class Scores:
    outputs: int
    words_per_text: float
    vocabulary: int
    distinct_2: float | None
    distinct_3: float | None
    self_bleu: float | None
    bleu: float | None = None
    nist: float | None = None
    ser: float | None = None
    added: int | None = None
    missing: int | None = None
    wrong: int | None = None
    slots: int | None = None


def train(
    file: StrPath,
    output: StrPath,
    *,
    system: str = "tgen",
    epochs: int | None = None,
    copy: Collection[str] = (),
    seed: int = 0,
) -> Trained:
    """Train a generator on a corpus, and write its folder. `copy` names more slots whose values are copied."""
    if system not in SYSTEMS:
        raise InputError(f"There is no system '{system}'. Choose from: {', '.join(SYSTEMS)}.")
    if epochs is not None and epochs < 1:
        raise InputError("--epochs must be at least 1.")
    require_extra("local", "Training a generator")
    started = time.monotonic()
    rows = read_rows(file)
    for row in rows:
        if not row.text.strip():
            raise InputError(f"{file}, {row.where}: the text is empty. Fill it in, or remove the row.")
        if len(row.text) > MAX_TRAINING_TEXT:
            raise InputError(f"{file}, {row.where}: a text to train on has at most {MAX_TRAINING_TEXT:,} characters")
    if absent := set(copy) - {slot for row in rows for slot, _ in row.meaning.facts}:
        raise InputError(f"--copy names {', '.join(sorted(absent))}, but {file} has no such slot.")
    from chinwag.slots.generators.generator import DESCRIPTION, WEIGHTS, Generator

    with whole_folder(output, (DESCRIPTION, WEIGHTS)) as folder:
        generator = Generator.learn([(_facts(row), row.text) for row in rows], system, epochs, copy, seed)
        generator.save(folder)
    lexicon, epochs = generator.lexicon, generator.description.epochs
    return Trained(len(rows), epochs, len(lexicon.words), lexicon.planner.copied, time.monotonic() - started)


def say(
    model: StrPath,
    file: StrPath,
    output: StrPath | None = None,
    *,
    beam: int = 10,
    rerank: bool = True,
    skip_unseen: bool = False,
) -> list[Said]:
    """A text for each distinct meaning of `file`, in order. `output` gets them one a line."""
    if not 1 <= beam <= MAX_BEAM:
        raise InputError(f"--beam must be from 1 to {MAX_BEAM}.")
    require_extra("local", "Running a generator")
    from chinwag.slots.generators.generator import DESCRIPTION, WEIGHTS, Generator
    from chinwag.slots.generators.reranking import choose

    check_distinct([file, Path(model, DESCRIPTION), Path(model, WEIGHTS)], [output])
    if ending_of(output) in (*TABLE_SUFFIXES, *JSON_SUFFIXES):
        raise InputError(f"{output} would hold plain lines of text. Name a .txt file, or use --json.")
    firsts: dict[str, Row] = {}
    for row in read_rows(file, texts=False):
        firsts.setdefault(row.mr, row)
    generator = Generator.load(Path(model))
    lexicon = generator.lexicon
    plans = {mr: lexicon.planner.plan(_facts(row)) for mr, row in firsts.items()}
    sayable = {}
    for mr, plan in plans.items():
        if not (unseen := lexicon.unseen(plan)):
            sayable[mr] = plan
        elif not skip_unseen:
            raise InputError(
                f"{file}, {firsts[mr].where}: the generator never saw {lexicon.planner.explain(unseen[0], plan)}, and "
                "cannot say it. Train on texts that have it, or with --copy SLOT if that slot's values are said word "
                "for word. --skip-unseen leaves such lines empty."
            )
    choices = dict(zip(sayable, choose(generator, list(sayable.values()), beam, rerank), strict=True))
    said = []
    for mr, plan in plans.items():
        text, doubts = "", lexicon.unseen(plan)
        if choice := choices.get(mr):
            text, doubts = lexicon.write(choice.words, plan), [*lexicon.lacking(plan), *choice.doubts]
        said.append(Said(mr, text, [lexicon.planner.explain(doubt, plan) for doubt in dict.fromkeys(doubts)]))
    if output is not None:
        with whole_file(output) as stream:
            stream.writelines(f"{each.text}\n".encode() for each in said)
    _warn_of_doubts(said)
    return said


def score(outputs: StrPath, file: StrPath, *, domain: StrPath | None = "e2e") -> Scores:
    """Score texts, one a line, against the meanings of `file` and any references. Without `domain`, no SER."""
    from chinwag.slots.generators.overlap import bleu, nist

    rows = read_rows(file, texts=False)
    paired = with_outputs(rows, outputs)
    words = [tokens(row.text) for row in paired]
    scores = Scores(
        outputs=len(paired),
        words_per_text=sum(map(len, words)) / len(words),
        vocabulary=len({word for text in words for word in text}),
        distinct_2=distinct(words, 2),
        distinct_3=distinct(words, 3),
        self_bleu=self_bleu(words),
    )
    if domain is not None:
        from chinwag.slots.checking import check_rows

        checked = check_rows(paired, domain)
        scores.ser, scores.slots = checked.ser, checked.slots
        scores.added, scores.missing, scores.wrong = checked.added, checked.missing, checked.wrong
    references = defaultdict(list)
    for row in rows:
        if row.text.strip():
            references[row.mr].append(row.text)
    if references:
        if bare := next((row for row in rows if row.mr not in references), None):
            raise InputError(f"{file}, {bare.where}: this meaning has no reference text, though others have")
        texts, wanted = [row.text for row in paired], [references[row.mr] for row in paired]
        scores.bleu, scores.nist = bleu(texts, wanted), nist(texts, wanted)
    return scores


def _facts(row: Row) -> Facts:
    return ((ACT, row.meaning.label), *((slot, " ".join(value.split())) for slot, value in row.meaning.facts))


def _warn_of_doubts(said: list[Said]) -> None:
    doubted = [(line, each) for line, each in enumerate(said, 1) if each.doubts]
    if doubted:
        log.warning("%s of %s texts may not match their meaning:", f"{len(doubted):,}", f"{len(said):,}")
    for line, each in doubted[:_ROWS_TO_NAME]:
        log.warning("  line %d: check %s", line, ", ".join(each.doubts))
    if doubted[_ROWS_TO_NAME:]:
        log.warning("  and %s more, which --json lists", f"{len(doubted) - _ROWS_TO_NAME:,}")
