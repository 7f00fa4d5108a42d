"""Data-to-text corpora: texts, each with its meaning."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.source import JSON_SUFFIXES, Located, Source
from chinwag.formats.tables import column_key, is_table, table_rows
from chinwag.meaning import Meaning, notation_of, parse
from chinwag.meaning.notations import LISPRESS
from chinwag.records import Conversation, Json

MAX_TEXT = 20_000
_MEANING_COLUMNS = ("mr", "meaning", "meaning_representation", "da", "dialogue_act")
_TEXT_COLUMNS = ("ref", "text", "target", "reference", "human_reference", "utterance", "output", "sentence")
_WANTED = "an 'mr' column of meanings, such as 'name[Cotto], eatType[pub]'"
# A list of TOP meanings opens with a bracket too.
_JSON_START = re.compile(r"\{|\[(?!IN:)", re.IGNORECASE)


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
    entries = list(_entries(source))
    # Chosen once, since a row lacks the columns in which it is empty.
    meaning, text = _columns(dict.fromkeys(chain.from_iterable([it for _, it in entries if isinstance(it, dict)])))
    rows = []
    for where, value in entries:
        try:
            if isinstance(value, dict) and meaning in value:
                rows.append(_row(where, value.pop(meaning), value.pop(text, ""), value))
            else:
                rows += _other_rows(where, value, text)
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
    if is_table(source, _is_header):
        return table_rows(source, _is_header, _WANTED)
    if source.head.startswith("#") and source.suffix == ".json":
        return source.json_values(after_comments=True)
    if source.suffix in JSON_SUFFIXES or _JSON_START.match(source.head):
        return source.json_values()
    return ((where, line.split("\t")) for where, line in source.lines() if line.strip())


def _columns(names: Iterable[str]) -> tuple[str, str]:
    keys = {column_key(name): name for name in names}
    meaning, text = (next((keys[k] for k in known if k in keys), "") for known in (_MEANING_COLUMNS, _TEXT_COLUMNS))
    return meaning, text


def _other_rows(where: str, value: object, text: str) -> list[Row]:
    if isinstance(value, list) and value:
        mr, ref, *rest = value if value[1:] else [*value, ""]
        return [_row(where, mr, ref, {"baseline" if at == 3 else f"column {at}": it for at, it in enumerate(rest, 3)})]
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
    # Cleaning leaves an empty meaning where a text says nothing.
    if "orig_mr" not in value:
        raise InputError("the meaning ('mr') is missing")
    return [_row(where, "", value.pop(text, ""), value)]


def _row(where: str, mr: object, text: object, others: Json, record: tuple[Conversation, int] | None = None) -> Row:
    if not isinstance(mr, str) or not isinstance(text, str):
        raise InputError("the meaning and the text must be strings")
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is over the limit of {MAX_TEXT:,} characters")
    meaning = parse(mr)
    if not meaning.facts and notation_of(mr) is LISPRESS:
        raise InputError("this is Lispress, which has no slots to compare with a text")
    return Row(where, mr, meaning, text, others, record)
