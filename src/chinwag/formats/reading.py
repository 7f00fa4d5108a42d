"""Telling a file's format, and reading it."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import chat, corpora, parlai, transcript, turn_rows
from chinwag.formats.source import JSON_SUFFIXES, Located, Source
from chinwag.formats.tables import TABLE_SUFFIXES, Block, blocks_of, column_key, is_table, table_blocks, table_rows
from chinwag.records import Conversation, Json

# Formats with a record a conversation, and the field that gives each away.
RECORDS: dict[str, tuple[str, Callable[[Json], Conversation]]] = {
    "chinwag": ("turns", Conversation.from_dict),
    "messages": ("messages", chat.from_messages),
    "sharegpt": ("conversations", chat.from_sharegpt),
    "wizard-of-wikipedia": ("chosen_topic_passage", corpora.wizard_of_wikipedia),
    "soda": ("dialogue", corpora.soda),
    "esconv": ("dialog", corpora.esconv),
    "topical-chat": ("content", corpora.topical_chat),
    "synthetic-persona-chat": ("best_generated_conversation", corpora.synthetic_persona_chat),
}
LINE_FORMATS: dict[str, Callable[[Source], Iterator[Conversation]]] = {
    "transcript": transcript.read,
    "parlai": parlai.read,
    "personachat": parlai.read_numbered,
    "dailydialog": corpora.dailydialog,
}
_TABLES = ("csv", "tsv", "xlsx", "parquet")
_ALIASES = {"jsonl": "chinwag", "openai": "messages", "txt": "transcript", "text": "transcript"}
READ_FORMATS = (*RECORDS, *_TABLES, *LINE_FORMATS, "empathetic-dialogues")

_WANTED = "a 'speaker' and a 'text' column"


def format_name(name: str, known: Collection[str]) -> str:
    squashed = {option.replace("-", ""): option for option in known}
    key = column_key(name).replace("_", "")
    if found := squashed.get(_ALIASES.get(key, key)):
        return found
    raise InputError(f"Unknown format '{name}'. Choose from: {', '.join(known)}.")


def read(path: StrPath, format: str | None = None) -> Iterator[Conversation]:
    """Stream the conversations in a file. The format is detected unless you name it."""
    return read_sources([Source(path)], format)


def read_sources(sources: list[Source], format: str | None) -> Iterator[Conversation]:
    """As if they were one file, so that copies in two of them get different ids. It empties the list."""
    format = format_name(format, READ_FORMATS) if format else None
    if format in _TABLES:
        for source in sources:
            source.suffix = f".{format}"
        format = None
    # Taken off the list, so that what each has read of its file is freed.
    conversations = chain.from_iterable(conversations_in(sources.pop(0), format) for _ in range(len(sources)))
    return (found.identify(position) for position, found in enumerate(conversations))


def holds_conversations(source: Source) -> bool:
    """Whether a file is plainly a corpus. A transcript is not: a list of seeds may have colons too."""
    if not _is_table(source) and not is_json(source):
        return text_format(source.head) != "transcript"
    try:
        first = next(_records(source), None)
        return bool(first and _record_format(source, *first))
    except InputError:
        return False


def conversations_in(source: Source, format: str | None) -> Iterator[Conversation]:
    if format is None and not _is_table(source) and not is_json(source):
        if not source.head:
            return
        format = text_format(source.head)
    if format in LINE_FORMATS:
        yield from LINE_FORMATS[format](source)
        return
    if format is None:
        first = next(_records(source), None)
        if first is None:
            return
        format = _record_format(source, *first)
    if format == "empathetic-dialogues":
        yield from corpora.empathetic_dialogues(source, _records(source))
    elif format == "turn-rows":
        yield from turn_rows.read(source, lambda: _blocks(source))
    else:
        parse = RECORDS[format][1]
        for where, record in _records(source):
            try:
                conversation = parse(record)
            except InputError as error:
                raise source.error(where, error) from None
            except KeyError as error:
                raise source.error(where, f"the {format} format needs the field {error}") from None
            except (TypeError, AttributeError, ValueError) as error:
                raise source.error(where, f"not laid out as the {format} format is ({error})") from None
            yield conversation


def is_json(source: Source) -> bool:
    if source.suffix in JSON_SUFFIXES:
        return True
    return source.suffix not in TABLE_SUFFIXES and "".join(source.head[:99].split()).startswith(('{"', '[{"'))


def _is_table(source: Source) -> bool:
    return is_table(source, _is_header)


def _is_header(keys: Collection[str]) -> bool:
    return turn_rows.is_header(keys) or _is_empathetic(keys) or "best_generated_conversation" in keys


def _is_empathetic(keys: Collection[str]) -> bool:
    return all(key in keys for key in ("conv_id", "utterance_idx", "prompt"))


def text_format(head: str) -> str:
    first_line = head.partition("\n")[0]
    if "__eou__" in first_line:
        return "dailydialog"
    if first_line.startswith("1 ") and ("persona:" in first_line or "\t" in first_line):
        return "personachat"
    fields = {cell.partition(":")[0] for cell in first_line.split("\t")}
    return "parlai" if "text" in fields and len(fields) > 1 else "transcript"


def _record_format(source: Source, where: str, record: Json) -> str:
    fields = {column_key(name): value for name, value in record.items()}
    for name, (telltale, _) in RECORDS.items():
        if isinstance(fields.get(telltale), str if name == "synthetic-persona-chat" else list):
            return name
    if _is_empathetic(fields):
        return "empathetic-dialogues"
    if (
        turn_rows.is_header(fields)
        or (source.suffix != ".parquet" and _is_table(source))
        or "conversation_fields" in fields
    ):
        return "turn-rows"
    found = ", ".join(list(record)[:10])
    raise source.error(where, f"expected 'turns', 'messages', 'conversations' or {_WANTED}, but found: {found}")


def _blocks(source: Source) -> Iterator[Block]:
    return table_blocks(source, _is_header, _WANTED) if _is_table(source) else blocks_of(_records(source))


def _records(source: Source) -> Iterator[Located]:
    if source.suffix == ".csv" and source.head.startswith("conv_id,utterance_idx,context,prompt,speaker_idx"):
        yield from corpora.empathetic_release_rows(source)
    elif _is_table(source):
        yield from table_rows(source, _is_header, _WANTED)
    else:
        for where, value in source.json_values():
            if not isinstance(value, dict):
                raise source.error(where, "expected a JSON object")
            yield from _unfolded(where, value)


def _unfolded(where: str, value: Json) -> Iterator[Located]:
    """One object may hold a whole corpus: keyed by id, as Topical-Chat is, or as columns."""
    if "turns" in value:
        yield where, value
    elif value and all(isinstance(item, dict) and "content" in item for item in value.values()):
        yield from ((f"conversation {key}", {"id": key} | item) for key, item in value.items())
    elif isinstance(value.get("conv_id"), list):
        for number, cells in enumerate(zip(*value.values(), strict=False), 1):
            yield f"row {number}", dict(zip(value, cells, strict=True))
    else:
        yield where, value
