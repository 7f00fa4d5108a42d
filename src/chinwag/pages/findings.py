"""The page that shows where texts and meanings disagree, with the words marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from chinwag.formats.labelled import Row
from chinwag.pages.templates import asset, write_page
from chinwag.reading.changes import Change, is_doubtful
from chinwag.reading.reader import Finding, Reader, Reading

MOST_ROWS = 3000


@dataclass
class _Card:
    row: Row
    findings: list[Finding]
    pieces: list[tuple[str, str, str]]
    """The text in runs, each with its style and the slot it speaks of."""


def write_findings(
    file: IO[bytes], reader: Reader, read: Sequence[tuple[Row, Sequence[Change]]], **content: Any
) -> None:
    faulty = [pair for pair in read if pair[1]]
    # The doubtful need a person most. The others are sampled evenly, since corpora are often sorted.
    doubtful = [pair for pair in faulty if is_doubtful(pair[1])][:MOST_ROWS]
    sure = [pair for pair in faulty if not is_doubtful(pair[1])]
    room = min(MOST_ROWS - len(doubtful), len(sure))
    shown = doubtful + [sure[place * len(sure) // room] for place in range(room)]
    cards = []
    for row, _ in shown:
        reading = reader.read(row.text, row.meaning)
        findings = reader.explain(reading)
        cards.append(_Card(row, findings, list(_pieces(reader, reading, findings))))
    style = asset("report.css") + asset("findings.css")
    write_page(file, "findings.html.jinja", **content, cards=cards, faulty=len(faulty), style=style)


def _pieces(reader: Reader, reading: Reading, findings: list[Finding]) -> Iterator[tuple[str, str, str]]:
    marks = {span: ("agreed", found.slot) for span, found in reader.locate(reading) if found.is_firm}
    marks |= {span: (finding.kind, finding.slot) for finding in findings for span in finding.spans}
    position = 0
    for (start, end), (style, slot) in sorted(marks.items()):
        if start >= position:
            yield reading.text[position:start], "", ""
            yield reading.text[start:end], style, slot
            position = end
    yield reading.text[position:], "", ""
