"""Any corpus as what was said and what was answered: conversations, a table, a forum or lone sentences."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import dropwhile, groupby

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats import forums
from chinwag.formats.columns import Rows, any_rows, cell_text, find_columns, has_columns
from chinwag.formats.reading import READ_FORMATS, format_name, holds_conversations, is_json, read
from chinwag.formats.source import Source
from chinwag.formats.tables import TABLE_SUFFIXES, as_typed
from chinwag.formats.transcript import split_line
from chinwag.records import BACKSTAGE, Conversation

Exchange = tuple[str, str]
"""A query, which is empty if there was none, and its response."""

QUERY_NAMES = ("query", "prompt", "question", "context", "post", "message", "instruction", "input", "user", "human")
RESPONSE_NAMES = ("response", "reply", "answer", "completion", "output", "assistant", "bot")
_COLUMNS = {"query": QUERY_NAMES, "response": RESPONSE_NAMES}
_WANTED = "'query' and 'response', or 'id', 'reply_to' and 'text', or 'speaker' and 'text'"
_LINES_LOOKED_AT = 200


def read_exchanges(path: StrPath, format: str | None = None) -> Iterator[Exchange]:
    """Streams. `format` is `lines` or a format of conversations, and is detected unless you name it."""
    source = Source(path)
    if format:
        format = format_name(format, (*READ_FORMATS, "lines"))
        return _lines(source) if format == "lines" else _spoken(read(path, format))
    is_text = source.suffix not in TABLE_SUFFIXES and not is_json(source)
    names, problem = _field_names(source)
    if _is_header(names) and "turns" not in names and "messages" not in names:
        rows = any_rows(source, _is_header, _WANTED)
        if has_columns(names, forums.COLUMNS, *forums.COLUMNS):
            return forums.exchanges(source, rows, find_columns(names, forums.COLUMNS))
        return _table(source, rows, find_columns(names, _COLUMNS))
    if holds_conversations(source) or (is_text and _is_transcript(source.head)):
        return _spoken(read(path))
    if is_text or (source.suffix == ".tsv" and _is_paired(source.head)):
        return _lines(source)
    if problem:
        raise problem
    found = f"has the fields {', '.join(list(names)[:10])}" if names else "is empty"
    raise InputError(f"{source.path} {found}. Expected conversations, or {_WANTED}.")


def _is_header(names: Collection[str]) -> bool:
    return has_columns(names, _COLUMNS, *_COLUMNS) or has_columns(names, forums.COLUMNS, *forums.COLUMNS)


def _field_names(source: Source) -> tuple[Collection[str], InputError | None]:
    """Rows omit their empty cells, so a column may show late: a dump may list all its opening posts first.

    A fault is held back, since the file may be of another kind.
    """
    names: dict[str, object] = {}
    try:
        for _, row in any_rows(source, _is_header, _WANTED):
            if row.keys() <= names.keys():
                continue
            names |= row
            promising = find_columns(names, _COLUMNS) or has_columns(names, forums.COLUMNS, "id")
            if _is_header(names) or not promising or "turns" in names or "messages" in names:
                break
    except InputError as error:
        return names, error
    return names, None


def _table(source: Source, rows: Rows, columns: Mapping[str, str]) -> Iterator[Exchange]:
    query, response = columns["query"], columns["response"]
    for where, row in rows:
        yield cell_text(source, where, row, query), cell_text(source, where, row, response)


def _spoken(conversations: Iterator[Conversation]) -> Iterator[Exchange]:
    """A speaker's messages in a row are one response, since the later ones are second responses already."""
    for conversation in conversations:
        query = ""
        turns = (turn for turn in conversation.turns if turn.speaker not in BACKSTAGE and turn.text)
        for _, run in groupby(turns if not conversation.rejected else (), lambda turn: turn.speaker):
            response = "\n".join(turn.text for turn in run)
            yield query, response
            query = response


def _lines(source: Source) -> Iterator[Exchange]:
    """A sentence a line or, where most lines have one tab, a query and its response."""
    if _is_paired(source.head):
        return _pairs(source)
    return (("", sentence) for line in source.raw_lines() if (sentence := line.strip()))


def _pairs(source: Source) -> Iterator[Exchange]:
    """A table with no header, and perhaps a title. A later row of one cell is a lone sentence."""
    rows = enumerate(map(as_typed, source.csv_rows("\t", quoted=not source.has_bare_quotes)), 1)
    for number, cells in dropwhile(lambda row: not any(map(str.strip, row[1][1:])), rows):
        if any(map(str.strip, cells[2:])):
            raise source.error(f"row {number}", f"{len(cells)} cells, where a query and its response were expected")
        query, response = map(str.strip, ["", "", *cells[:2]][-2:])
        if response:
            yield query, response


def _top_lines(head: str) -> list[str]:
    # The head may end in the middle of a line.
    whole = head.rpartition("\n")[0] or head
    return [line for line in whole.split("\n") if line.strip()][:_LINES_LOOKED_AT]


def _is_paired(head: str) -> bool:
    lines = _top_lines(head)
    return 2 * sum(line.rstrip().count("\t") == 1 for line in lines) > len(lines)


def _is_transcript(head: str) -> bool:
    """Chat has colons too, but only a transcript has the same few words before them."""
    lines = _top_lines(head)
    speakers = Counter(turn.speaker for line in lines if (turn := split_line(line)))
    recurring = sum(count for count in speakers.values() if count > 1)
    return bool(lines) and bool(split_line(lines[0])) and (recurring * 3 > len(lines) or speakers.total() == len(lines))
