"""What a row of a log says: the utterance, its meaning, and whose it is. Each row is judged by itself."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.formats.chat import ASSISTANTS
from chinwag.formats.reading import RECORDS
from chinwag.formats.tables import column_key
from chinwag.formats.turn_rows import ALIASES
from chinwag.meaning import Meaning
from chinwag.meaning.notations import VIGGO
from chinwag.records import BACKSTAGE, Conversation, Json
from chinwag.text import plainly_spaced

MAX_TEXT = 5000
_TOKENISED = "user_turn_1"
"""Marks a copy of SMCalFlow whose texts are tokens, and whose strings are tokens between spaces."""
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
ROLES = {
    "text": ("utterance", *ALIASES["text"], "query", "sentence", "user_utterance", "ref", _TOKENISED),
    "meaning": ("meaning", "semantic_parse", "parse", "lispress", "top", "seqlogical", "logical_form", "mr", "tgt"),
    "intent": ("intent", "label", "category"),
    "slots": ("slots", "entities"),
    "user_id": (
        *("user_id", "userid", "uid", "customer_id", "account_id", "author_id", "sender_id", "username", "user"),
        *("customerid", "member_id", "visitor_id", "subscriber_id", "customer_number", "account_number"),
    ),
    "dialogue_id": (*(name for name in ALIASES["conversation_id"] if name != "id"), "sessionid", "dialogueid"),
    "turn_fields": ALIASES["turn_fields"],
    "speaker": ALIASES["speaker"],
}
_PERSON = re.compile(
    r"(?:^|_)(?:user|customer|client|member|account|visitor|contact|caller|subscriber|patient|employee|student|player"
    r"|requester|person|e_?mail|phone|mobile)(?:_?(?:id|uuid|number|no\.?|#|name|address|key|hash))?$"
)
_NOT_USERS = frozenset({*ASSISTANTS, *BACKSTAGE, "sys", "wizard", "model"})


@dataclass(slots=True)
class Utterance:
    text: str
    meaning: str | None
    user_id: str | None
    dialogue_id: str | None


class Fields:
    """Which column plays which role."""

    def __init__(self, chosen: Mapping[str, str], speaker: str | None) -> None:
        if unknown := chosen.keys() - ROLES.keys():
            raise InputError(f"No column plays the role '{min(unknown)}'. The roles are: {', '.join(ROLES)}.")
        self.chosen = {role: column_key(name) for role, name in chosen.items()}
        self._names = ROLES | {role: (name,) for role, name in self.chosen.items()}
        self._speaker = speaker and speaker.casefold()

    def among(self, keys: Collection[str]) -> dict[str, str]:
        """The key for each role that is present."""
        taken = set(self.chosen.values())
        found = {
            role: next((name for name in names if name in keys and (role in self.chosen or name not in taken)), None)
            for role, names in self._names.items()
        }
        return {role: name for role, name in found.items() if name}

    def possible_user_id(self, header: Sequence[str]) -> str | None:
        """A column that plays no role, though by its name it may tell people apart."""
        names = {column_key(name): name.strip() for name in header}
        used = self.among(names).values()
        return next((name for key, name in names.items() if key not in used and _PERSON.search(key)), None)

    def is_user(self, speaker: object) -> bool:
        name = str(speaker or "").strip().casefold()
        return name == self._speaker if self._speaker else name not in _NOT_USERS

    def of_row(self, cells: Json) -> Iterator[Utterance]:
        """`cells` is keyed by role."""
        if "speaker" not in cells or self.is_user(cells["speaker"]):
            yield _utterance(cells.get("text"), _meaning(cells), cells.get("user_id"), cells.get("dialogue_id"))

    def of_record(self, record: Any, place: str) -> Iterator[Utterance]:
        """A JSON record in any layout. `place` serves as the id of a dialogue that has none."""
        if isinstance(record, list) and len(record) == 2:
            record = {"text": record[0], "intent": record[1]}
        if not isinstance(record, dict):
            raise InputError("this is not a valid JSON object")
        cells = self._by_role(record)
        turns = record.get("turns")
        if isinstance(turns, list) and any("user_utterance" in turn for turn in turns):
            for turn in turns:
                if not turn.get("skip"):
                    said = {"text": turn["user_utterance"]["original_text"], "meaning": turn.get("lispress")}
                    yield from self.of_row({"dialogue_id": place} | cells | said)
        elif parse := next((it for name, it in RECORDS.values() if isinstance(record.get(name), list)), None):
            yield from self.of_conversation(parse(record), place)
        elif isinstance(chunks := record.get("data"), list):
            slots = [{"entity": chunk["entity"], "value": chunk["text"]} for chunk in chunks if "entity" in chunk]
            yield from self.of_row(cells | {"text": "".join(chunk["text"] for chunk in chunks), "slots": slots})
        else:
            if _TOKENISED in record:
                cells["text"] = _untokenised(record[_TOKENISED])
                cells["meaning"] = _STRING.sub(lambda it: f'"{_untokenised(it[1])}"', cells.get("meaning", ""))
            yield from self.of_row(self._by_role(record.get("datum_id")) | cells)

    def of_conversation(self, conversation: Conversation, place: str) -> Iterator[Utterance]:
        ids = {"dialogue_id": str(conversation.id) or place} if conversation.turns[1:] else {}
        for fields in (conversation.seed, conversation.meta, conversation.extra):
            ids |= self._ids(fields)
        # The bot's turns may carry the user's id too, and one is enough for the whole conversation.
        for turn in conversation.turns:
            ids = self._ids(turn.extra) | ids
        for turn in conversation.turns:
            if self.is_user(turn.speaker) and turn.text.strip():
                own = self._ids(turn.extra) | {"text": turn.text, "meaning": turn.meaning}
                yield from self.of_row(ids | {"intent": turn.labels.get("intent")} | own)

    def _by_role(self, record: object) -> Json:
        pairs = record.items() if isinstance(record, dict) else ()
        # An empty field must not hide a filled one of the same role.
        fields = {column_key(name): value for name, value in pairs if value is not None and value != ""}
        nested = fields.get("metadata") or fields.get("meta")
        return (self._ids(nested) if isinstance(nested, dict) else {}) | {
            role: fields[name] for role, name in self.among(fields).items()
        }

    def _ids(self, fields: Json) -> Json:
        return {role: it for role, it in self._by_role(fields).items() if role.endswith("_id") and _id(it)}


def _untokenised(text: str) -> str:
    return re.sub(r" (?=n't\b)", "", plainly_spaced(text)).strip()


def _utterance(text: object, meaning: str | None, user: object, dialogue: object) -> Utterance:
    if not isinstance(text, str) or not text.strip():
        raise InputError("there is no text")
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is over the limit of {MAX_TEXT:,} characters")
    if "\ufffd" in text:
        raise InputError("the text does not fit the encoding. Name another with --encoding")
    return Utterance(" ".join(text.split()), meaning, _id(user), _id(dialogue))


def _id(value: object) -> str | None:
    """An id that is spelled in two ways must not make two users."""
    if isinstance(value, dict | list):
        # Its other fields may change from record to record.
        if not isinstance(value, dict) or not isinstance(value.get("id"), str | int):
            raise InputError("an id must be a string, a number, or an object with an 'id'")
        value = value["id"]
    return None if value is None else str(value).strip().casefold().removesuffix(".0") or None


def _meaning(cells: Json) -> str | None:
    if fields := cells.get("turn_fields"):
        fields = msgspec.json.decode(fields)
        cells = {"meaning": fields.get("meaning"), "intent": fields.get("labels", {}).get("intent")} | cells
    meaning, intent, slots = cells.get("meaning"), cells.get("intent"), cells.get("slots")
    if meaning or intent in (None, ""):
        if not isinstance(meaning, str | None):
            raise InputError("the meaning is not a string")
        return meaning
    if "slots" not in cells:
        return str(intent)
    slots = (msgspec.json.decode(slots) if isinstance(slots, str) and slots.strip() else slots) or {}
    pairs = (
        slots.items() if isinstance(slots, dict) else [(it.get("entity") or it["slot"], it["value"]) for it in slots]
    )
    facts = [(re.sub(r"[^\w.-]", "_", slot), str(value).strip()) for slot, value in pairs]
    return VIGGO.write(Meaning.of(facts, re.sub(r"[^\w-]", "_", str(intent))))
