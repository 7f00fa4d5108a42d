"""A file of utterances that nobody may read.

The layout follows from the file's name and header alone, the encoding is not guessed, and a bad row is handed on
as a value. So no row bears on how another is read, and no error quotes the file below its header.
"""

import codecs
import csv
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import reading, tables
from chinwag.formats.source import MAX_LINE, Source
from chinwag.formats.utterances import Fields, Utterance

log = logging.getLogger(__name__)

_JSON = (".json", ".jsonl", ".ndjson")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError, csv.Error, msgspec.DecodeError)
_RELEASES = ("conv_id,utterance_idx,", "user 1 personas,")

_Row = tuple[str, Callable[[], Iterator[Utterance]]]


@dataclass(slots=True)
class BadRow:
    problem: str


class LogFile:
    def __init__(self, path: StrPath, fields: Fields, format: str | None = None, encoding: str | None = None) -> None:
        with Source(path).binary() as file:
            marked = "utf_16" if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf_8_sig"
        try:
            self._source = Source(path, codecs.lookup(encoding or marked).name)
        except LookupError:
            raise InputError(f"There is no encoding called '{encoding}'.") from None
        self.path, self._fields = self._source.path, fields
        self._format = format and reading.format_name(format, ("lines", *reading.READ_FORMATS))
        self.roles: set[str] | None = None
        """What the header declares. None where each record names its own fields."""
        self.possible_user_id: str | None = None
        self._rows = self._layout()

    def __iter__(self) -> Iterator[tuple[str, Utterance | BadRow]]:
        try:
            for where, utterances in self._rows():
                try:
                    yield from [(where, utterance) for utterance in utterances()]
                except InputError as error:
                    yield where, BadRow(str(error))
                except _MALFORMED as error:
                    yield where, BadRow(f"malformed ({type(error).__name__}: {error})")
        except InputError as error:
            raise DamagedFile(self.path, error) from None

    def _layout(self) -> Callable[[], Iterator[_Row]]:
        suffix = f".{self._format}" if f".{self._format}" in tables.TABLE_SUFFIXES else self._source.suffix
        if self._format == "lines":
            return self._lines()
        if self._format in (*reading.LINE_FORMATS, "empathetic-dialogues", "synthetic-persona-chat"):
            return self._conversations()
        if suffix == ".parquet":
            return partial(self._records, lambda: tables.parquet_rows(self._source))
        if suffix in tables.TABLE_SUFFIXES:
            return self._sheet() if suffix in tables.SHEETS else self._table()
        if suffix in _JSON or self._format:
            return self._json
        if suffix != ".txt":
            raise InputError(f"The name {self.path} does not tell its format. Add --from, such as csv, jsonl or lines.")
        log.info("Reading %s as an utterance a line. For a transcript or a corpus, add --from.", self.path)
        return self._lines()

    def _lines(self) -> Callable[[], Iterator[_Row]]:
        def utterances(line: str) -> Iterator[Utterance]:
            if "\t" in line.strip() or "__eou__" in line:
                raise InputError("this is more than an utterance. Name the format with --from")
            return self._fields.of_row({"text": line})

        self.roles = {"text"}
        return lambda: ((where, partial(utterances, line)) for where, line in self._filled_lines())

    def _filled_lines(self) -> Iterator[tuple[str, str]]:
        return ((where, line) for where, line in self._source.lines() if line.strip())

    def _conversations(self) -> Callable[[], Iterator[_Row]]:
        def rows() -> Iterator[_Row]:
            for number, conversation in enumerate(reading.conversations_in(self._source, self._format), 1):
                where = f"conversation {number}"
                yield where, partial(self._fields.of_conversation, conversation, f"{self.path} {where}")

        return rows

    def _heads(self, cells: Sequence[str]) -> dict[str, int]:
        """Each role's column, if these cells are a header."""
        keys = [tables.column_key(cell) for cell in cells]
        columns = {role: keys.index(key) for role, key in self._fields.among(keys).items()}
        return columns if "text" in columns else {}

    def _declared(self, header: list[str]) -> dict[str, int]:
        if not (columns := self._heads(header)):
            raise InputError(
                f"{self.path} has no header row with an 'utterance' or 'text' column. "
                "Name the column with --column text=NAME, or add --from lines if each line is an utterance."
            )
        if missing := self._fields.chosen.keys() - columns.keys():
            raise InputError(f"{self.path} has no column called '{self._fields.chosen[min(missing)]}'.")
        self.roles, self.possible_user_id = set(columns), self._fields.possible_user_id(header)
        return columns

    def _table(self) -> Callable[[], Iterator[_Row]]:
        if self._source.head.lower().startswith(_RELEASES):
            return self._conversations()
        csv.field_size_limit(MAX_LINE)
        header: list[str] = []
        separator, above = ",", 0
        for line in islice(self._source.raw_lines(), tables.ROWS_ABOVE_HEADER):
            above += 1
            splits = [(next(csv.reader([line], delimiter=mark), []), mark) for mark in "\t,;|"]
            if found := [split for split in splits if self._heads(split[0])]:
                header, separator = max(found, key=lambda split: len(split[0]))
                break
        columns = self._declared(header)

        def rows() -> Iterator[_Row]:
            lines, place = list(self._source.raw_lines()), above
            while place < len(lines):
                cells, taken = _cells(lines, place, separator, len(header))
                yield f"line {place + 1}", partial(self._of_cells, cells, header, columns)
                place += taken

        return rows

    def _sheet(self) -> Callable[[], Iterator[_Row]]:
        rows = enumerate(tables.sheet_cells(self._source), 1)
        header = next((row for _, row in islice(rows, tables.ROWS_ABOVE_HEADER) if self._heads(row)), [])
        columns = self._declared(header)
        return lambda: ((f"row {number}", partial(self._of_cells, row, header, columns)) for number, row in rows)

    def _of_cells(self, cells: list[str], header: list[str], columns: dict[str, int]) -> Iterator[Utterance]:
        if cells != header and any(map(str.strip, cells)):
            if len(cells) != len(header):
                raise InputError(f"{len(cells)} cells under {len(header)} columns, or a stray quotation mark")
            yield from self._fields.of_row({role: cells[place] for role, place in columns.items()})

    def _json(self) -> Iterator[_Row]:
        def decoded() -> Iterator[tuple[str, Any]]:
            # JSON Lines is often named .json too.
            with suppress(msgspec.DecodeError, RecursionError):
                if self._source.suffix == ".json":
                    whole = msgspec.json.decode(self._source.whole_text())
                    yield from (
                        (f"record {n}", it) for n, it in enumerate(whole if type(whole) is list else [whole], 1)
                    )
                    return
            if self._source.suffix == ".json" and self._source.head.partition("\n")[0].strip() in ("[", "{", "[{"):
                # The lines of a broken document are no records. This raises the reason.
                yield from self._source.json_values()
                return
            for where, line in self._filled_lines():
                try:
                    yield where, msgspec.json.decode(line)
                except msgspec.DecodeError, RecursionError:
                    yield where, None

        return self._records(decoded)

    def _records(self, values: Callable[[], Iterator[tuple[str, Any]]]) -> Iterator[_Row]:
        for place, value in values():
            for where, record in _unfolded(place, value) if self._source.suffix == ".json" else [(place, value)]:
                yield where, partial(self._fields.of_record, record, f"{self.path} {where}")


class DamagedFile(InputError):
    """The whole file is unreadable. Only `private validate` may say where."""

    def __init__(self, path: StrPath, cause: InputError) -> None:
        super().__init__(f"{path} is damaged as a whole. Someone who may see it can run: chinwag private validate")
        self.detail = str(cause)


def _cells(lines: list[str], place: int, separator: str, width: int) -> tuple[list[str], int]:
    """The row that starts at `place`, and how many lines it takes: one, unless its quoting is sound."""
    following = map(lines.__getitem__, range(place, len(lines)))
    reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=True)
    with suppress(csv.Error):
        if len(cells := next(reader)) == width:
            return tables.as_typed(cells), reader.line_num
    # Most tab-separated files quote nothing, and a quotation mark in them is text.
    plain = lines[place].removesuffix("\n").split(separator)
    return tables.as_typed(plain if separator == "\t" or len(plain) != width else [*plain, ""]), 1


def _unfolded(where: str, value: Any) -> Iterator[tuple[str, Any]]:
    """One object may hold a corpus, keyed by intent (SNIPS), split (CLINC150) or id (Topical-Chat)."""
    is_record = not isinstance(value, dict) or any(name in value for name, _ in reading.RECORDS.values())
    if not is_record and all(isinstance(item, list) for item in value.values()):
        for key, items in value.items():
            for number, item in enumerate(items, 1):
                yield f"{key}, record {number}", {"intent": key} | item if isinstance(item, dict) else item
    elif not is_record and all(isinstance(item, dict) for item in value.values()):
        yield from ((f"conversation {key}", item) for key, item in value.items())
    else:
        yield where, value
