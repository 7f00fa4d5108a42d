"""Writing a corrected corpus, and the tables that go with it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.labelled import Row
from chinwag.formats.source import JSON_SUFFIXES
from chinwag.formats.tables import TABLE_SUFFIXES, write_columns
from chinwag.records import Conversation, Json


class TableFormat:
    """The format that a file's name asks for. One that cannot be written is refused before any work is done."""

    def __init__(self, path: StrPath | None) -> None:
        self._ending = Path(str(path or "").lower().removesuffix(".gz").removesuffix(".zip")).suffix
        if self._ending in TABLE_SUFFIXES and self._ending not in (".csv", ".tsv"):
            raise InputError(f"{path} cannot be written. Name a .csv, .tsv, .json or .jsonl file.")

    def write_rows(self, file: IO[bytes], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self._write(file, {name: [row[place] for row in rows] for place, name in enumerate(names)})

    def write_corpus(self, file: IO[bytes], rows: Sequence[Row], originals: Sequence[str]) -> None:
        """Corrected rows beside their original meanings. Records stay records in JSON."""
        if self._ending in JSON_SUFFIXES and all(row.record for row in rows):
            self._write_objects(file, _records(rows, originals))
            file.flush()
            return
        names = dict.fromkeys(chain.from_iterable([row.others for row in rows]))
        others = {name: [row.others.get(name) for row in rows] for name in names}
        if "orig_mr" in others:
            # A corpus that was cleaned before keeps its first meanings.
            originals = [first or last for first, last in zip(others["orig_mr"], originals, strict=True)]
        fixed = [int(row.mr != original) for row, original in zip(rows, originals, strict=True)]
        ours: Json = {
            "mr": [row.mr for row in rows],
            "ref": [row.text for row in rows],
            "fixed": fixed,
            "orig_mr": originals,
        }
        self._write(file, ours | others | ours)

    def _write(self, file: IO[bytes], columns: Mapping[str, Sequence[Any]]) -> None:
        if self._ending in JSON_SUFFIXES:
            rows = zip(*columns.values(), strict=True)
            self._write_objects(
                file, [{k: v for k, v in zip(columns, row, strict=True) if v is not None} for row in rows]
            )
        else:
            cells = {name: _cells(values) for name, values in columns.items()}
            write_columns(file, cells, "\t" if self._ending == ".tsv" else ",")
        # A full disk must show before any of the files that go together is published.
        file.flush()

    def _write_objects(self, file: IO[bytes], objects: list[Json]) -> None:
        if self._ending == ".json":
            file.write(msgspec.json.format(msgspec.json.encode(objects)) + b"\n")
        else:
            file.write(msgspec.json.Encoder().encode_lines(objects))


def _cells(values: Sequence[object]) -> list[str]:
    if set(map(type, values)) <= {str, int}:
        return list(map(str, values))
    encode = msgspec.json.encode
    return [value if isinstance(value, str) else "" if value is None else encode(value).decode() for value in values]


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
