"""Tables with a row a turn."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.formats.nesting import decode_json
from chinwag.formats.source import Source
from chinwag.formats.tables import column_key
from chinwag.records import Conversation, Json, Turn

log = logging.getLogger(__name__)

COLUMNS = ("conversation_id", "turn", "speaker", "text", "turn_fields", "conversation_fields")
# In order of preference.
ALIASES = {
    "conversation_id": (
        *(
            "conversation_id",
            "conversationid",
            "dialogue_id",
            "dialog_id",
            "conv_id",
            "chat_id",
            "session_id",
        ),
        *("thread_id", "ticket_id", "call_id", "case_id", "episode_id", "conversation", "dialogue", "dialog", "id"),
    ),
    "turn": ("turn", "turn_id", "turn_index", "turn_number", "utterance_idx", "utterance_id"),
    "speaker": ("speaker", "role", "from", "author", "sender"),
    "text": ("text", "utterance", "content", "message", "value"),
    "meaning": ("meaning",),
    "turn_fields": ("turn_fields",),
    "conversation_fields": ("conversation_fields",),
}
_LABELS = ("emotion", "act", "intent", "sentiment", "strategy", "label")

Rows = Callable[[], Iterator[tuple[str, Json]]]


def is_header(keys: Collection[str]) -> bool:
    return all(any(alias in keys for alias in ALIASES[column]) for column in ("speaker", "text"))


def read(source: Source, rows: Rows) -> Iterator[Conversation]:
    """Two passes, so that conversations may interleave, as in a log, and still stream."""
    keys: dict[str, str] = {}
    for _, row in rows():
        keys |= {name: column_key(name) for name in row if name not in keys}
    names = {key: name for name, key in keys.items()}
    columns = {
        column: found
        for column, aliases in ALIASES.items()
        if (found := next((names[alias] for alias in aliases if alias in names), None))
    }
    left = Counter(identifier for _, identifier, _ in _identified(rows, columns.get("conversation_id")))
    grouped_by = column_key(columns.get("conversation_id", ""))
    others = [name for name, key in keys.items() if key.endswith("_id") and name not in columns.values()]
    is_row_id = grouped_by == "id" and len(left) == left.total() > 1 and "meaning" not in columns
    if others and (is_row_id or not grouped_by):
        raise InputError(
            f"{source.path}: which column tells conversations apart? If '{others[0]}', call it conversation_id."
        )
    if not grouped_by and left.total() > 1:
        log.warning("%s has no conversation_id column, so it is read as one conversation.", source.path)
    unfinished: dict[str, list[tuple[str, Json]]] = {}
    for where, identifier, row in _identified(rows, columns.get("conversation_id")):
        unfinished.setdefault(identifier, []).append((where, row))
        left[identifier] -= 1
        if not left[identifier]:
            yield _conversation(source, identifier, unfinished.pop(identifier), columns)


def _identified(rows: Rows, column: str | None) -> Iterator[tuple[str, str, Json]]:
    identifier = ""
    for where, row in rows():
        # People write the id on a conversation's first row only.
        identifier = str(row.pop(column or "", "")).strip() or identifier
        yield where, identifier, row


def _conversation(
    source: Source, identifier: str, rows: list[tuple[str, Json]], columns: dict[str, str]
) -> Conversation:
    fields: Json = {"id": identifier}
    turns: list[Turn] = []
    positions: list[str] = []
    for where, row in rows:
        cells = {column: row.pop(name) for column, name in columns.items() if name in row}
        try:
            fields |= _json_cell(cells, "conversation_fields")
            if [column for column, cell in cells.items() if cell] == ["conversation_fields"]:
                continue
            if "speaker" not in cells:
                raise InputError("the speaker is empty")
            labels = {column_key(name): row.pop(name) for name in list(row) if column_key(name) in _LABELS}
            said = {"speaker": str(cells["speaker"]).strip(), "text": str(cells.get("text", ""))}
            known = {"labels": labels, "meaning": cells.get("meaning")}
            turns.append(Turn.from_dict(row | said | known | _json_cell(cells, "turn_fields")))
        except InputError as error:
            raise source.error(where, error) from None
        positions.append(str(cells.get("turn", "")).strip())
    if all(position.isdecimal() for position in positions):
        if len(set(positions)) < len(positions):
            problem = "turn numbers repeat within a conversation. Give each one its own conversation_id."
            raise source.error(rows[0][0], problem)
        turns = [turn for _, turn in sorted(zip(map(int, positions), turns, strict=True), key=lambda p: p[0])]
    conversation = Conversation.from_dict(fields | {"turns": []})
    conversation.turns = turns
    return conversation


def _json_cell(cells: dict[str, Any], column: str) -> Json:
    try:
        return msgspec.convert(decode_json(cells[column]), Json) if cells.get(column) else {}
    except (InputError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{column} must hold a JSON object: {error}") from None


class RowMaker:
    """Makes rows of `COLUMNS`. It keeps apart conversations that share an id, and those with none."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, conversation: Conversation) -> Iterator[tuple[str, str, str, str, str, str]]:
        fields = conversation.to_dict()
        turns = fields.pop("turns")
        identifier = base = str(conversation.id).strip() or "conversation"
        while self._seen[identifier]:
            self._seen[base] += 1
            identifier = f"{base}#{self._seen[base]}"
        self._seen[identifier] += 1
        if fields.setdefault("id", "") == identifier:
            del fields["id"]
        if not turns:
            yield identifier, "", "", "", "", _as_cell(fields) or "{}"
        for number, turn in enumerate(turns, 1):
            speaker, text = turn.pop("speaker"), turn.pop("text")
            if speaker != speaker.strip() or not speaker:
                turn["speaker"], speaker = speaker, speaker.strip() or "?"
            yield (
                identifier,
                str(number),
                speaker,
                text,
                _as_cell(turn),
                _as_cell(fields if number == 1 else {}),
            )


def _as_cell(fields: Json) -> str:
    return msgspec.json.encode(fields).decode() if fields else ""
