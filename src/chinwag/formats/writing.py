"""Writing conversations in any format, one at a time."""

import io
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import chat, parlai, transcript
from chinwag.formats.output import Output, naming
from chinwag.formats.reading import format_name
from chinwag.formats.tables import csv_line
from chinwag.formats.turn_rows import COLUMNS, RowMaker
from chinwag.records import Conversation

WRITE_FORMATS = ("chinwag", "messages", "sharegpt", "csv", "tsv", "parquet", "transcript", "parlai")
_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet", ".txt": "transcript"}
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_JSON_FORMATS = ("chinwag", "messages", "sharegpt")

_encode = msgspec.json.Encoder().encode


class Writer:
    """A context manager. The file appears when the block ends well, or when `publish` is called."""

    def __init__(self, path: StrPath | None, format: str | None = None, assistant: str | None = None) -> None:
        suffix = Path(str(path or "").lower().removesuffix(".gz").removesuffix(".zip")).suffix
        if suffix in (".xlsx", ".xls", ".ods"):
            raise InputError(f"Chinwag does not write {suffix} files. Spreadsheets open its .csv files.")
        self.format = format_name(format, WRITE_FORMATS) if format else _BY_SUFFIX.get(suffix, "chinwag")
        if assistant and self.format not in ("messages", "sharegpt", "parlai"):
            raise InputError("--assistant goes with --to messages, sharegpt or parlai.")
        if suffix == ".parquet" and self.format != "parquet":
            raise InputError(f"A .parquet file holds a row a turn. Write {self.format} to a .jsonl file.")
        self.count = 0
        self.output = Output(path)
        self.path = self.output.path if self.output.draft else None
        """None for a stream."""
        self._assistant = assistant
        self._is_array = suffix == ".json" and self.format in _JSON_FORMATS
        self._rows = RowMaker()
        self._sealed = False
        # Parquet is written from a stream that it pulls, so rows wait on disk until the end.
        self._sink: IO[bytes] = tempfile.TemporaryFile() if self.format == "parquet" else self.output.file  # noqa: SIM115
        self._sink_place = Path(tempfile.gettempdir()) if self.format == "parquet" else self.output.path
        if self.format in _DELIMITERS:
            self._sink.write(csv_line(COLUMNS, _DELIMITERS[self.format]).encode())

    def add(self, conversation: Conversation) -> None:
        encoded = self._encoded(conversation)
        if self._is_array:
            encoded = (b",\n" if self.count else b"[\n") + encoded.rstrip()
        try:
            self._sink.write(encoded)
        except OSError:
            with naming(self._sink_place):
                raise
        self.count += 1

    def _encoded(self, conversation: Conversation) -> bytes:
        match self.format:
            case "chinwag":
                return _encode(conversation.to_dict()) + b"\n"
            case "messages":
                return _encode(chat.to_messages(conversation, self._assistant)) + b"\n"
            case "sharegpt":
                return _encode(chat.to_sharegpt(conversation, self._assistant)) + b"\n"
            case "transcript":
                return transcript.write(conversation).encode()
            case "parlai":
                return parlai.write(conversation, self._assistant).encode()
            case "parquet":
                rows = (dict(zip(COLUMNS, row, strict=True)) for row in self._rows(conversation))
                return b"".join(_encode({k: v for k, v in row.items() if v or k == "text"}) + b"\n" for row in rows)
            case _:
                return "".join(csv_line(row, _DELIMITERS[self.format]) for row in self._rows(conversation)).encode()

    def seal(self) -> None:
        if not self._sealed:
            self._sealed = True
            if self._is_array:
                self._sink.write(b"\n]\n" if self.count else b"[]\n")
            elif self.format == "parquet":
                with naming(self._sink_place):
                    self._sink.flush()
                _rows_to_parquet(self._sink, self.output.file)
            self.output.seal()

    def publish(self) -> None:
        self.seal()
        self.output.publish()

    def close(self) -> None:
        if self.format == "parquet":
            with suppress(OSError):
                self._sink.close()
        self.output.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.publish()
        finally:
            self.close()


def _rows_to_parquet(rows: IO[bytes], file: IO[bytes]) -> None:
    from arro3.core import DataType, Field, Schema
    from arro3.io import read_json, write_parquet

    rows.seek(0)
    schema = Schema([Field(name, DataType.int32() if name == "turn" else DataType.string()) for name in COLUMNS])
    # The library panics if a write fails, so it is kept away from the disk.
    packed = io.BytesIO()
    write_parquet(read_json(rows, schema), packed, compression="zstd(3)", max_row_group_size=100_000)
    file.write(packed.getbuffer())


def write(
    conversations: Iterable[Conversation],
    path: StrPath | None,
    format: str | None = None,
    *,
    assistant: str | None = None,
) -> int:
    """Write a file, or standard output if `path` is None, and return how many conversations it holds."""
    with Writer(path, format, assistant) as writer:
        for position, conversation in enumerate(conversations):
            writer.add(conversation.identify(position))
    return writer.count
