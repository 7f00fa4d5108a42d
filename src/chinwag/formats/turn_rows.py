"""Reading tables with a row a turn."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, groupby
from typing import Any

from chinwag.errors import InputError
from chinwag.formats.nesting import decode_json
from chinwag.formats.source import Source
from chinwag.formats.tables import Block, column_key, where
from chinwag.records import Conversation, Json, Turn

log = logging.getLogger(__name__)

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
_SUBJECTS = "conversation dialogue dialog conv chat session thread ticket call case episode".split()
# What help desks call these columns, tried after the names above.
_LOOSE_ALIASES = {
    "conversation_id": [subject + end for end in ("id", "number", "no", "no.", "#", "") for subject in _SUBJECTS],
    "speaker": ["speakername", "authorname", "sendername", "sentby"],
    "text": ["messagetext", "messagebody", "body", "comment"],
}
_LABELS = ("emotion", "act", "intent", "sentiment", "strategy", "label")
_COUNTING = list(map(str, range(1, 1000)))

Columns = dict[str, str]
"""The name that each of `ALIASES` has in a file."""


def is_header(names: Collection[str]) -> bool:
    return _find_columns(names).keys() >= {"speaker", "text"}


def _find_columns(names: Collection[str]) -> Columns:
    spelt = {column_key(name).replace("_", ""): name for name in names}
    columns = {}
    for column, aliases in ALIASES.items():
        options = (*aliases, *_LOOSE_ALIASES.get(column, ()))
        if found := [spelt[key] for option in options if (key := option.replace("_", "")) in spelt]:
            columns[column] = found[0]
    return columns


@dataclass(slots=True)
class _Unfinished:
    place: int | str
    conversation: Conversation
    positions: list[str]


def read(source: Source, blocks: Callable[[], Iterator[Block]]) -> Iterator[Conversation]:
    """Two passes, so that conversations may interleave, as in a log, and still stream."""
    columns, last_rows = _survey(source, blocks())
    unfinished: dict[str, _Unfinished] = {}
    current, done = "", 0
    for block in blocks():
        turns, positions = _turns(source, block, columns), _trimmed(block, columns.get("turn"))
        fields = dict(_objects(source, block, columns.get("conversation_fields")))
        start = 0
        for identifier, run in groupby(_trimmed(block, columns.get("conversation_id"))):
            # People write the id on a conversation's first row only.
            if identifier and identifier != current:
                if current in unfinished and last_rows.get(current, -1) < done + start:
                    yield _in_order(source, unfinished.pop(current))
                current = identifier
            end = start + len(list(run))
            if part := unfinished.get(current):
                part.conversation.turns += turns[start:end]
                part.positions += positions[start:end]
            else:
                part = _Unfinished(block.places[start], Conversation(turns[start:end], current), positions[start:end])
                unfinished[current] = part
            for index in filter(fields.__contains__, range(start, end)) if fields else ():
                part.conversation = _described(part.conversation, fields[index])
            start = end
        done += start
    for part in unfinished.values():
        yield _in_order(source, part)


def _described(conversation: Conversation, fields: Json) -> Conversation:
    described = Conversation.from_dict(conversation.to_dict(with_turns=False) | fields | {"turns": []})
    described.turns = conversation.turns
    return described


def _survey(source: Source, blocks: Iterator[Block]) -> tuple[Columns, dict[str, int]]:
    """Which columns are in use, and the last row that names each conversation."""
    filled: list[str] = []
    columns: Columns = {}
    last_rows: dict[str, int] = {}
    total = 0
    for block in blocks:
        if more := [name for name in block.names if name not in filled and any(_cells(block, name))]:
            filled += more
            grouped_by, columns = columns.get("conversation_id"), _find_columns(filled)
            if grouped_by != columns.get("conversation_id"):
                last_rows.clear()
        last_rows.update(zip(_trimmed(block, columns.get("conversation_id")), count(total)))
        total += len(block.places)
    grouped_by = column_key(columns.get("conversation_id", ""))
    unused = [name for name in filled if name not in columns.values()]
    others = [name for name in unused if column_key(name).endswith("_id") or "conversation_id" in _find_columns([name])]
    is_row_id = grouped_by == "id" and len(last_rows) == total > 1 and "meaning" not in columns
    if others and (is_row_id or not grouped_by):
        raise InputError(
            f"{source.path}: which column tells conversations apart? If '{others[0]}', call it conversation_id."
        )
    if not grouped_by and total > 1:
        log.warning("%s has no conversation_id column, so it is read as one conversation.", source.path)
    last_rows.pop("", None)
    return columns, last_rows


def _cells(block: Block, name: str | None) -> Iterator[tuple[int, Any]]:
    """A column's cells that are not blank, each with its row in the block."""
    cells = block.column(name) if name is not None and name in block.names else ()
    if cells.count(block.blank) == len(cells):
        return iter(())
    return ((index, cell) for index, cell in enumerate(cells) if cell != block.blank)


def _texts(block: Block, name: str | None) -> Sequence[str]:
    if name is None or name not in block.names:
        return [""] * len(block.places)
    cells = block.column(name)
    if block.blank == "" or set(map(type, cells)) == {str}:
        return cells
    return ["" if cell is None else str(cell) for cell in cells]


def _trimmed(block: Block, name: str | None) -> list[str]:
    return list(map(str.strip, _texts(block, name)))


def _objects(source: Source, block: Block, name: str | None) -> Iterator[tuple[int, Json]]:
    for index, cell in _cells(block, name):
        try:
            if not isinstance(fields := decode_json(cell or "{}") if isinstance(cell, str) else cell, dict):
                raise InputError(f"found {str(cell)[:20]}")
        except InputError as error:
            raise source.error(where(block.places[index]), f"{name} must hold a JSON object: {error}") from None
        yield index, fields


# Stands in the one row of a conversation that has no turns.
_NO_TURN = Turn("", "")


def _turns(source: Source, block: Block, columns: Columns) -> list[Turn]:
    speakers = _trimmed(block, columns.get("speaker"))
    turns = list(map(Turn, speakers, _texts(block, columns.get("text")), strict=True))
    for name in [name for name in block.names if name not in columns.values()]:
        key = column_key(name)
        for index, cell in _cells(block, name):
            if key in _LABELS:
                turns[index].labels[key] = cell
            elif key == "labels" and isinstance(cell, dict):
                turns[index].labels |= cell
            else:
                turns[index].extra[name] = cell
    for index, cell in _cells(block, columns.get("meaning")):
        turns[index].meaning = cell
    for index, fields in _objects(source, block, columns.get("turn_fields")):
        try:
            turns[index] = Turn.from_dict(turns[index].to_dict() | fields)
        except InputError as error:
            raise source.error(where(block.places[index]), error) from None
    if not all(speakers):
        described = dict(_cells(block, columns.get("conversation_fields")))
        positions = _trimmed(block, columns.get("turn"))
        for index in (index for index, speaker in enumerate(speakers) if not speaker):
            if index not in described or positions[index] or turns[index] != _NO_TURN:
                raise source.error(where(block.places[index]), "the speaker is empty")
            turns[index] = _NO_TURN
    return turns


def _in_order(source: Source, part: _Unfinished) -> Conversation:
    conversation, positions = part.conversation, part.positions
    if positions == _COUNTING[: len(positions)]:
        return conversation
    is_turn = [turn is not _NO_TURN for turn in conversation.turns]
    conversation.turns, positions = list(compress(conversation.turns, is_turn)), list(compress(positions, is_turn))
    if all(map(str.isdecimal, positions)):
        by_number = dict(zip(map(int, positions), conversation.turns, strict=True))
        if len(by_number) < len(positions):
            problem = "turn numbers repeat within a conversation. Give each one its own conversation_id."
            raise source.error(where(part.place), problem)
        conversation.turns = [by_number[number] for number in sorted(by_number)]
    return conversation
