"""Data-to-text corpora: texts, each with its meaning."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import IO

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.source import Located, Source
from chinwag.formats.tables import TABLE_SUFFIXES, column_key, csv_lines, table_rows
from chinwag.meaning import Meaning, parse
from chinwag.records import Conversation, Json

MAX_TEXT = 20_000
_MEANING_COLUMNS = ("mr", "meaning", "meaning_representation", "da", "dialogue_act")
_TEXT_COLUMNS = ("ref", "text", "target", "reference", "human_reference", "utterance", "output", "sentence")
_WANTED = "an 'mr' column"


@dataclass(slots=True)
class Row:
    where: str
    """Such as "row 3"."""
    mr: str
    """The meaning as it was written."""
    meaning: Meaning
    text: str
    others: Json
    """The row's other columns."""
    record: tuple[Conversation, int] | None = None
    """The conversation and the turn's position, if the row came from one."""


def read_rows(path: StrPath, *, texts: bool = True) -> list[Row]:
    """Read a table, RNNLG's JSON, records or a list of meanings. With `texts`, the file must have them."""
    source = Source(path)
    rows = []
    for where, value in _entries(source):
        try:
            rows += _rows(where, value)
        except InputError as error:
            raise source.error(where, error) from None
    if not rows:
        raise InputError(f"{source.path} holds no meanings.")
    if texts and not any(row.text for row in rows):
        raise InputError(f"{source.path} has meanings but no texts. Expected a 'ref' or 'text' column.")
    return rows


def with_outputs(rows: list[Row], outputs: StrPath) -> list[Row]:
    """Pair a system's outputs, one a line, with the rows, or with their distinct meanings in order."""
    source = Source(outputs)
    texts = [line.strip() for _, line in source.lines()]
    distinct = list({row.mr: row for row in rows}.values())
    while len(texts) not in (len(rows), len(distinct)) and texts and not texts[-1]:
        texts.pop()
    if len(texts) not in (len(rows), len(distinct)):
        counts = f"{len(distinct):,} distinct meanings" + f" in {len(rows):,} rows" * (len(rows) > len(distinct))
        raise InputError(f"{source.path} has {len(texts):,} lines, for {counts}. Give one line for each.")
    paired = []
    for number, (row, text) in enumerate(zip(rows if len(texts) == len(rows) else distinct, texts, strict=True), 1):
        if len(text) > MAX_TEXT:
            raise source.error(f"line {number}", f"the text is over the limit of {MAX_TEXT:,} characters")
        paired.append(replace(row, where=f"line {number}", text=text, record=None))
    return paired


def _is_header(keys: Collection[str]) -> bool:
    return any(name in keys for name in _MEANING_COLUMNS)


def _entries(source: Source) -> Iterator[Located]:
    if source.suffix in TABLE_SUFFIXES:
        return table_rows(source, _is_header, _WANTED)
    if source.head.startswith("#") and source.suffix == ".json":
        return source.json_values(after_comments=True)
    if source.head.startswith(("{", "[")):
        return source.json_values()
    first_line = source.head.partition("\n")[0]
    if any(_is_header({column_key(cell.strip('"')) for cell in first_line.split(mark)}) for mark in "\t,;"):
        return table_rows(source, _is_header, _WANTED)
    return ((where, line.split("\t")) for where, line in source.lines() if line.strip())


@lru_cache(256)
def _columns(names: tuple[str, ...]) -> tuple[str, str]:
    keys = {column_key(name): name for name in names}
    meaning, text = (next((keys[k] for k in known if k in keys), "") for known in (_MEANING_COLUMNS, _TEXT_COLUMNS))
    return meaning, text


def _rows(where: str, value: object) -> list[Row]:
    if isinstance(value, list):
        value = dict(zip(("mr", "ref", "baseline"), value, strict=False))
    if not isinstance(value, dict):
        raise InputError("expected an object with 'mr' and 'ref', or a list of the two")
    if isinstance(value.get("turns"), list):
        conversation = Conversation.from_dict(value)
        others = {} if conversation.id == "" else {"id": conversation.id}
        places = [f"{where}, turn {n}" if conversation.turns[1:] else where for n in range(1, len(value["turns"]) + 1)]
        return [
            _row(places[position], turn.meaning, turn.text, others, (conversation, position))
            for position, turn in enumerate(conversation.turns)
            if turn.meaning is not None
        ]
    meaning, text = _columns(tuple(value))
    # Cleaning leaves an empty meaning where a text says nothing.
    if not meaning and "orig_mr" not in value:
        raise InputError("the meaning ('mr') is missing")
    return [_row(where, value.pop(meaning, ""), value.pop(text, ""), value)]


def _row(where: str, mr: object, text: object, others: Json, record: tuple[Conversation, int] | None = None) -> Row:
    if not isinstance(mr, str) or not isinstance(text, str):
        raise InputError("the meaning and the text must be strings")
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is over the limit of {MAX_TEXT:,} characters")
    return Row(where, mr, parse(mr), text, others, record)


TableWriter = Callable[[IO[bytes], Sequence[Json]], None]
CorpusWriter = Callable[[IO[bytes], Sequence[Row], Sequence[str]], None]


def _ending(path: StrPath | None) -> str:
    name = Path(str(path or "").lower().removesuffix(".gz").removesuffix(".zip"))
    if name.suffix in TABLE_SUFFIXES and name.suffix not in (".csv", ".tsv"):
        raise InputError(f"{path} cannot be written. Name a .csv, .tsv, .json or .jsonl file.")
    return name.suffix


def table_writer(path: StrPath | None, columns: Sequence[str] = ()) -> TableWriter:
    """Writes objects in the format that the name asks for. A name that cannot be honoured is refused at once."""
    ending = _ending(path)

    def write(file: IO[bytes], rows: Sequence[Json]) -> None:
        if ending in (".jsonl", ".ndjson"):
            file.write(msgspec.json.Encoder().encode_lines(rows))
        elif ending == ".json":
            file.write(msgspec.json.format(msgspec.json.encode(rows)) + b"\n")
        else:
            names = list(dict.fromkeys(chain(columns, *dict.fromkeys(map(tuple, rows)))))
            cells = (
                [cell if type(cell := row.get(name, "")) is str else _cell(cell) for name in names] for row in rows
            )
            file.write(csv_lines(chain([names], cells), "\t" if ending == ".tsv" else ",").encode())

    return write


def _cell(value: object) -> str:
    return str(value) if isinstance(value, int) else "" if value is None else msgspec.json.encode(value).decode()


def corpus_writer(path: StrPath | None) -> CorpusWriter:
    """Writes corrected rows beside their original meanings. Records stay records in JSON."""
    write_table = table_writer(path, ("mr", "ref", "fixed", "orig_mr"))

    def write(file: IO[bytes], rows: Sequence[Row], originals: Sequence[str]) -> None:
        if _ending(path) in (".jsonl", ".ndjson", ".json") and all(row.record for row in rows):
            write_table(file, _records(rows, originals))
        else:
            write_table(file, list(map(_table_row, rows, originals)))

    return write


def _table_row(row: Row, original: str) -> Json:
    # A corpus that was cleaned before keeps its first meanings.
    original = row.others.get("orig_mr", original)
    ours = {"mr": row.mr, "ref": row.text, "fixed": int(row.mr != original), "orig_mr": original}
    return ours | row.others | ours if row.others else ours


def _records(rows: Sequence[Row], originals: Sequence[str]) -> list[Json]:
    """A conversation is whole or absent: it goes if any of its rows went."""
    turns: dict[int, list[tuple[Conversation, int, str, str]]] = defaultdict(list)
    for row, original in zip(rows, originals, strict=True):
        if row.record:
            turns[id(row.record[0])].append((*row.record, row.mr, original))
    records = []
    for kept in turns.values():
        conversation = kept[0][0]
        if len(kept) == sum(turn.meaning is not None for turn in conversation.turns):
            records.append(conversation.to_dict())
            for _, position, mr, original in kept:
                if mr != original:
                    records[-1]["turns"][position].setdefault("orig_meaning", original)
                    records[-1]["turns"][position]["meaning"] = mr
    return records
