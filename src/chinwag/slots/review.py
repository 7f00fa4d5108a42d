"""The sheet of doubtful rows, which a person marks and feeds back."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.labelled import Row
from chinwag.formats.source import Source
from chinwag.formats.tables import column_key, table_rows
from chinwag.meaning import parse
from chinwag.reading.reader import Finding

COLUMNS = ("where", "decision", "ref", "mr", "suggested_mr", "why")
_ACCEPT = ("accept", "yes", "y")
_KEEP = ("keep", "no", "n")
_DROP = ("drop", "remove", "delete")

Key = tuple[str, str]


def key(mr: str, text: str) -> Key:
    """Rows are known by their content, so that the sheet may be sorted, and the corpus may grow."""
    return " ".join(mr.split()), " ".join(text.split())


def sheet_row(row: Row, suggested: str, findings: Sequence[Finding]) -> tuple[str, ...]:
    if not row.text.strip():
        return row.where, "", row.text, row.mr, "", "the text is empty"
    why = "; ".join(map(str, sorted(findings, key=lambda finding: not finding.doubt)))
    return row.where, "", row.text, row.mr, suggested, why


def _marked(source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    def is_header(keys: Collection[str]) -> bool:
        return all(name in keys for name in ("decision", "mr", "ref"))

    for where, row in table_rows(source, is_header, "'decision', 'mr' and 'ref' columns"):
        cells = {column_key(name): str(cell).strip() for name, cell in row.items()}
        if cells.get("decision"):
            yield where, cells


def read_decisions(path: StrPath, rows: Sequence[Row]) -> dict[Key, str | None]:
    """The meaning that each marked row is to have, or None if it is to be dropped."""
    source, known = Source(path), {key(row.mr, row.text): row.mr for row in rows}
    decisions: dict[Key, str | None] = {}
    for where, cells in _marked(source):
        row, decision = key(cells.get("mr", ""), cells.get("ref", "")), cells["decision"]
        if row not in known:
            raise source.error(where, "the corpus has no row with this 'ref' and this uncorrected 'mr'")
        if decision.casefold() in _ACCEPT and not cells.get("suggested_mr"):
            raise source.error(where, "there is no 'suggested_mr' to accept. Put keep, drop or a meaning.")
        choices = dict.fromkeys(_ACCEPT, cells.get("suggested_mr", "")) | dict.fromkeys(_KEEP, known[row])
        mr = None if decision.casefold() in _DROP else choices.get(decision.casefold(), decision)
        try:
            parse(mr or "")
        except InputError as error:
            raise source.error(where, f"a decision is accept, keep, drop or a meaning: {error}") from None
        if decisions.setdefault(row, mr) != mr:
            raise source.error(where, "an earlier row has the same 'mr' and 'ref', and another decision")
    return decisions


def protect_marks(sheet: Path) -> None:
    if sheet.is_file() and next(_marked(Source(sheet)), None):
        raise InputError(f"{sheet} holds your decisions. Apply them with --reviewed {sheet}, or name another --review.")
