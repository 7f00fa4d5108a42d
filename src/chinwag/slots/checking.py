"""Measuring how far texts and their meanings disagree."""

import gc
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct
from chinwag.formats.labelled import Row, read_rows, with_outputs
from chinwag.formats.labelled_output import TableFormat
from chinwag.formats.output import whole_file
from chinwag.reading.changes import Change, is_doubtful
from chinwag.reading.reader import Finding, Reader
from chinwag.slots.sharing import shared_map

log = logging.getLogger(__name__)

Table = list[list[str]]
ReadRows = list[tuple[Row, tuple[Change, ...]]]

# Beyond this share of slots that a domain lacks, a corpus is about something else.
_FOREIGN_SHARE = 0.3
_FOREIGN_COUNT = 20
_COLUMNS = ("where", "mr", "ref", "kind", "slot", "given", "read", "words", "doubt")


@dataclass
class Errors:
    ser: float
    """Added, missing and wrong values, per 100 slots of the meanings."""
    added: int
    missing: int
    wrong: int
    slots: int


@dataclass
class FaultyRow:
    where: str
    mr: str
    text: str
    findings: list[Finding]


@dataclass
class Checked(Errors):
    texts: int
    texts_with_errors: int
    doubtful: int
    """Texts with a finding that needs a person's eye. Their findings are counted."""
    by_slot: dict[str, Errors]
    rows: list[FaultyRow] = field(default_factory=list, repr=False)

    def table(self) -> Table:
        listed: dict[str, Errors] = {**self.by_slot, "all slots": self}
        return [["", "slots", "added", "missing", "wrong", "SER %"]] + [
            [
                name,
                *(f"{count:,}" for count in (e.slots, e.added, e.missing, e.wrong)),
                f"{e.ser:.2f}" if e.slots else "–",
            ]
            for name, e in listed.items()
        ]


def check(
    file: StrPath,
    output: StrPath | None = None,
    *,
    domain: StrPath = "e2e",
    outputs: StrPath | None = None,
    report: StrPath | None = None,
) -> Checked:
    """Check a corpus, or a system's `outputs`, one a line, against the meanings in `file`.

    `output` gets a table with a row for each finding, and `report` an HTML page.
    """
    check_distinct([file, outputs], [output, report])
    table = TableFormat(output)
    reader = Reader.load(domain)
    with without_collecting():
        rows = with_outputs(read_rows(file, texts=False), outputs) if outputs else read_rows(file)
        read = read_all(reader, rows)
        checked = _explained(reader, read)
    with ExitStack() as files:
        if output:
            table.write_rows(files.enter_context(whole_file(output)), _COLUMNS, _finding_rows(checked))
        if report:
            write_report(files.enter_context(whole_file(report)), outputs or file, reader, read, checked)
    return checked


def check_rows(rows: Sequence[Row], domain: StrPath = "e2e") -> Checked:
    reader = Reader.load(domain)
    return _explained(reader, read_all(reader, rows))


@contextmanager
def without_collecting() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some takes a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_all(reader: Reader, rows: Sequence[Row]) -> ReadRows:
    slots = slot_counts(reader, rows)
    if foreign := [name for name in slots if name not in reader.lexicon.domain.slots]:
        names = ", ".join(foreign[:8]) + ", …" * (len(foreign) > 8)
        advice = "Learn a domain for this corpus with 'chinwag slots learn FILE -o FOLDER', and give --domain FOLDER."
        if sum(slots[name] for name in foreign) >= max(_FOREIGN_COUNT, _FOREIGN_SHARE * slots.total()):
            raise InputError(f"The domain lacks many of this corpus's slots ({names}). {advice}")
        log.warning("The domain lacks these slots, so their values are looked for word for word: %s.", names)
    return list(zip(rows, shared_map(lambda row: reader.read(row.text, row.meaning).changes, rows), strict=True))


def slot_counts(reader: Reader, rows: Sequence[Row]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for facts, copies in Counter([row.meaning.facts for row in rows]).items():
        for slot, _ in facts:
            counts[slot] += copies
    named: Counter[str] = Counter()
    for slot, count in counts.items():
        named[reader.lexicon.slot_name(slot)] += count
    return named


def error_rate(errors: int, slots: int) -> float:
    return 100 * errors / max(slots, 1)


def summarise(reader: Reader, read: ReadRows) -> Checked:
    slots = slot_counts(reader, [row for row, _ in read])
    faulty = [changes for _, changes in read if changes]
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for change, count in Counter([change for changes in faulty for change in changes]).items():
        kinds[change.slot][change.kind] += count

    def errors(found: Counter[str], total: int) -> Errors:
        return Errors(error_rate(found.total(), total), found["added"], found["missing"], found["wrong"], total)

    names = [name for name in dict.fromkeys([*reader.lexicon.domain.slots, *slots]) if name in slots or name in kinds]
    return Checked(
        **vars(errors(sum(kinds.values(), Counter()), slots.total())),
        texts=len(read),
        texts_with_errors=len(faulty),
        doubtful=sum(map(is_doubtful, faulty)),
        by_slot={name: errors(kinds[name], slots[name]) for name in names},
    )


def _explained(reader: Reader, read: ReadRows) -> Checked:
    checked = summarise(reader, read)
    checked.rows = [
        FaultyRow(row.where, row.mr, row.text, reader.findings(row.text, row.meaning))
        for row, changes in read
        if changes
    ]
    return checked


def _finding_rows(checked: Checked) -> list[tuple[str | None, ...]]:
    return [
        (row.where, row.mr, row.text, it.kind, it.slot, it.given, it.read, " … ".join(it.words), it.doubt)
        for row in checked.rows
        for it in row.findings
    ]


def write_report(
    page: IO[bytes], file: StrPath, reader: Reader, read: ReadRows, checked: Checked, **tables: Table
) -> None:
    from chinwag.pages.findings import write_findings

    write_findings(
        page, reader, read, name=Path(file).name, checked=checked, tables={"By slot": checked.table()} | tables
    )
