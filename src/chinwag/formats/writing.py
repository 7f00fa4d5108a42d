"""Writing conversations in any format, one at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import chat, parlai, transcript
from chinwag.formats.output import Output
from chinwag.formats.reading import format_name
from chinwag.formats.turn_tables import ParquetTable, TurnTable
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
        self._sealed = False
        self._table: TurnTable | None = None
        if self.format == "parquet":
            self._table = ParquetTable(self.output.file)
        elif self.format in _DELIMITERS:
            self._table = TurnTable(self.output.file, _DELIMITERS[self.format])

    def add(self, conversation: Conversation) -> None:
        if self._table:
            self._table.add(conversation)
        elif self._is_array:
            self.output.file.write((b",\n" if self.count else b"[\n") + self._encoded(conversation).rstrip())
        else:
            self.output.file.write(self._encoded(conversation))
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
            case _:
                return parlai.write(conversation, self._assistant).encode()

    def seal(self) -> None:
        if not self._sealed:
            self._sealed = True
            if self._is_array:
                self.output.file.write(b"\n]\n" if self.count else b"[]\n")
            elif self._table:
                self._table.finish()
            self.output.seal()

    def publish(self) -> None:
        self.seal()
        self.output.publish()

    def close(self) -> None:
        if self._table:
            self._table.close()
        self.output.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.publish()
        finally:
            self.close()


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
