"""Correcting meanings so that they agree with their texts."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import get_args

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream, sibling
from chinwag.formats.labelled import Row, read_rows
from chinwag.formats.labelled_output import TableFormat
from chinwag.formats.output import whole_file
from chinwag.meaning import Fact, Meaning, Notation, notation_of, parse
from chinwag.meaning.notations import E2E, TOP
from chinwag.reading.changes import Change, Fix, corrected, is_doubtful, left_by
from chinwag.reading.reader import Reader
from chinwag.slots import review as sheets
from chinwag.slots.checking import ReadRows, Table, error_rate, read_all, summarise, without_collecting, write_report


@dataclass
class Statistics:
    meanings: int
    meanings_without_names: int
    """Distinct once the values of open slots are set aside."""
    references: int
    ser: float
    with_errors: float
    """Percent of the texts."""


@dataclass
class Cleaned:
    before: Statistics
    after: Statistics
    fixed: int
    doubtful: int
    """Rows left as they were, for a person to decide."""
    within_mistakes: bool
    """So few rows disagree that a learned domain's own mistakes could account for them. All are then doubtful."""
    reviewed: int
    dropped: int
    """By a decision in the sheet."""
    overlapping: int
    """Removed because their meaning is in an excluded file."""
    review: Path | None
    rows: list[Row] = field(repr=False)

    def table(self) -> Table:
        titles = ["distinct meanings", "  without names", "references", "SER %", "texts with an error %"]
        pairs = zip(titles, vars(self.before).values(), vars(self.after).values(), strict=True)
        return [["", "before", "after"]] + [
            [title, *(f"{value:,}" if isinstance(value, int) else f"{value:.2f}" for value in values)]
            for title, *values in pairs
        ]


def clean(
    file: StrPath,
    output: StrPath | None = None,
    *,
    domain: StrPath = "e2e",
    fix: Fix = "both",
    exclude: StrPath | Sequence[StrPath] = (),
    review: StrPath | None = None,
    reviewed: StrPath | None = None,
    report: StrPath | None = None,
) -> Cleaned:
    """Correct the meanings, never the texts. With no `output`, the rows are only in the result.

    Rows whose corrected meaning is in a file of `exclude` are removed. Doubtful rows stay as they were and are listed
    in the sheet `review`, by default beside the output. `reviewed` is such a sheet with decisions in it.
    """
    if fix not in get_args(Fix):
        raise InputError(f"--fix takes {', '.join(get_args(Fix))}.")
    excluded = [exclude] if isinstance(exclude, str | os.PathLike) else exclude
    sheet = _sheet_path(output, review, reviewed)
    check_distinct([file, reviewed, *excluded], [output, sheet, report])
    corpus_format, sheet_format = TableFormat(output), TableFormat(sheet)
    if sheet:
        sheets.protect_marks(sheet)
    with without_collecting(), ExitStack() as files:
        reader, rows = Reader.load(domain), read_rows(file)
        cleaner = _Cleaner(reader, fix, _usual_notation(file, rows))
        read = read_all(reader, rows)
        decisions = sheets.read_decisions(reviewed, rows) if reviewed else {}
        result, originals, doubts = cleaner.run(read, decisions, cleaner.outlines(excluded))
        if output:
            corpus_format.write_corpus(files.enter_context(whole_file(output)), result.rows, originals)
        if sheet and (doubts or review or sheet.exists()):
            sheet_format.write_sheet(files.enter_context(whole_file(sheet)), sheets.COLUMNS, doubts)
        result.review = (sheet or (Path(reviewed) if reviewed else None)) if doubts else None
        if report:
            page, checked = files.enter_context(whole_file(report)), summarise(reader, read)
            write_report(page, file, reader, read, checked, Cleaning=result.table())
    return result


def _sheet_path(output: StrPath | None, review: StrPath | None, reviewed: StrPath | None) -> Path | None:
    if review or output is None or is_stream(output):
        return Path(review) if review else None
    beside = sibling(output, "review", ".csv")
    # A sheet that is fed back is an input. Its unmarked rows are still the ones to look at.
    return None if reviewed and beside.resolve() == Path(reviewed).resolve() else beside


def _usual_notation(file: StrPath, rows: Sequence[Row]) -> Notation | None:
    """For `inform()`, which does not show how its slots would be written."""
    notations = Counter(map(notation_of, {row.mr: None for row in rows if row.meaning.children}))
    if TOP in notations:
        raise InputError(f"{file} has TOP brackets, which cannot be corrected slot by slot. 'slots check' reads them.")
    return next((notation for notation, _ in notations.most_common() if notation is not E2E), None)


Outline = tuple[str, frozenset[Fact]]


class _Cleaner:
    def __init__(self, reader: Reader, fix: Fix, usual: Notation | None) -> None:
        self._reader, self._fix, self._usual = reader, fix, usual
        self._corrected = cache(self._correct)
        self._outline = cache(self._outline_of)
        self._unnamed = cache(self._unnamed_fact)

    def _correct(self, mr: str, changes: tuple[Change, ...], fix: Fix) -> tuple[str, Meaning]:
        meaning = parse(mr)
        better = corrected(meaning, changes, fix, self._reader.lexicon)
        if better.facts == meaning.facts:
            return mr, meaning
        notation = self._usual if self._usual and meaning.label and not meaning.facts else notation_of(mr)
        return notation.write(better), better

    def _unnamed_fact(self, fact: Fact) -> Fact:
        slot = self._reader.lexicon.slot_name(fact[0])
        return slot, "" if self._reader.lexicon.slot(slot).open else fact[1].casefold()

    def _outline_of(self, act: str, facts: tuple[Fact, ...]) -> Outline:
        """A meaning without its names, which generators only copy."""
        return act, frozenset(map(self._unnamed, facts))

    def outlines(self, files: Iterable[StrPath]) -> set[Outline]:
        """Of the meanings in these files, both as given and as corrected."""
        meanings = []
        for file in files:
            for row, changes in read_all(self._reader, read_rows(file, texts=False)):
                meanings += [row.meaning, self._corrected(row.mr, changes if row.text.strip() else (), "both")[1]]
        return {self._outline(meaning.label, meaning.facts) for meaning in meanings}

    def run(
        self, read: ReadRows, decisions: dict[sheets.Key, str | None], held_out: set[Outline]
    ) -> tuple[Cleaned, list[str], list[tuple[str, ...]]]:
        """Gives the result, each kept row's original meaning, and the sheet's rows."""
        kept, originals, errors, doubts = [], [], [], []
        reviewed = dropped = 0
        correctable = sum(not is_doubtful(changes) for row, changes in read if changes and row.text.strip())
        within_mistakes = 0 < correctable <= self._reader.mistakes * len(read)
        for row, changes in read:
            mr, meaning, left, is_left = row.mr, row.meaning, 0, False
            if decisions and (key := sheets.key(mr, row.text)) in decisions:
                reviewed += 1
                if (decided := decisions[key]) is None:
                    dropped += 1
                    continue
                mr, meaning = decided, parse(decided)
            elif changes and (is_left := within_mistakes or is_doubtful(changes) or not row.text.strip()):
                left = len(changes)
            elif changes:
                mr, meaning = self._corrected(mr, changes, self._fix)
                left = left_by(self._fix, changes)
            if held_out and self._outline(meaning.label, meaning.facts) in held_out:
                continue
            if is_left:
                suggested, _ = self._corrected(mr, changes, self._fix)
                doubts.append(sheets.sheet_row(row, suggested, self._reader.findings(row.text, meaning)))
            kept.append(row if mr == row.mr else Row(row.where, mr, meaning, row.text, row.others, row.record))
            originals.append(row.mr)
            errors.append(left)
        before = self._statistics([row for row, _ in read], [len(changes) for _, changes in read])
        fixed = sum(row.mr != original for row, original in zip(kept, originals, strict=True))
        overlapping = len(read) - dropped - len(kept)
        after = self._statistics(kept, errors)
        cleaned = Cleaned(
            before, after, fixed, len(doubts), within_mistakes, reviewed, dropped, overlapping, None, kept
        )
        return cleaned, originals, doubts

    def _statistics(self, rows: Sequence[Row], errors: list[int]) -> Statistics:
        distinct = {(it.label, it.facts) for it in {row.mr: row.meaning for row in rows}.values()}
        return Statistics(
            meanings=len(distinct),
            meanings_without_names=len({self._outline(*meaning) for meaning in distinct}),
            references=len(rows),
            ser=error_rate(sum(errors), sum([len(row.meaning.facts) for row in rows])),
            with_errors=error_rate(len(errors) - errors.count(0), len(errors)),
        )
