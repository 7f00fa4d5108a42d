"""The conversation record that every job reads and writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import msgspec

from chinwag.errors import InputError

Json = dict[str, Any]

# Turns that instruct or serve the assistant. They are kept, but nobody speaks them.
BACKSTAGE = frozenset({"system", "developer", "tool", "function"})


def fingerprint(value: object, size: int = 16) -> str:
    """A hash of any JSON-like value that does not depend on the order of keys."""
    return blake2b(msgspec.json.encode(value, order="deterministic"), digest_size=size).hexdigest()


@dataclass(slots=True)
class Turn:
    speaker: str
    text: str
    labels: Json = field(default_factory=dict)
    meaning: str | None = None
    extra: Json = field(default_factory=dict)
    """Fields that Chinwag does not know, such as `tool_calls`."""

    @classmethod
    def from_dict(cls, fields: object) -> Self:
        if not isinstance(fields, dict) or "speaker" not in fields or "text" not in fields:
            raise InputError("each turn must be an object with 'speaker' and 'text'")
        speaker, text = fields["speaker"], fields["text"]
        if not isinstance(speaker, (str, int)) or not isinstance(text, str):
            raise InputError("a turn's 'speaker' and 'text' must be strings")
        if len(fields) == 2:
            return cls(str(speaker), text)
        extra = {key: value for key, value in fields.items() if key not in ("speaker", "text")}
        return cls(str(speaker), text, _pop_object(extra, "labels"), extra.pop("meaning", None), extra)

    def to_dict(self) -> Json:
        fields: Json = {"speaker": self.speaker, "text": self.text}
        if self.labels:
            fields["labels"] = self.labels
        if self.meaning is not None:
            fields["meaning"] = self.meaning
        return fields | self.extra if self.extra else fields


@dataclass(slots=True)
class Rejection:
    filter: str
    reason: str
    evidence: Json = field(default_factory=dict)
    """For example `turns` (positions, from 0), `score` or `duplicate_of`."""

    def to_dict(self) -> Json:
        return {"filter": self.filter, "reason": self.reason} | self.evidence


@dataclass(slots=True)
class Conversation:
    turns: list[Turn]
    id: str | int = ""
    seed: Json = field(default_factory=dict)
    meta: Json = field(default_factory=dict)
    rejected: Rejection | None = None
    extra: Json = field(default_factory=dict)
    """Fields that Chinwag does not know, such as `tools`."""

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        extra = dict(fields)
        turns = extra.pop("turns", None)
        if not isinstance(turns, list):
            raise InputError("a record needs a list of 'turns'")
        identifier = extra.pop("id", None)
        seed, meta = _pop_object(extra, "seed"), _pop_object(extra, "meta")
        rejected = None
        if isinstance(verdict := extra.get("rejected"), dict) and {"filter", "reason"} <= verdict.keys():
            evidence = dict(extra.pop("rejected"))
            rejected = Rejection(str(evidence.pop("filter")), str(evidence.pop("reason")), evidence)
        identifier = "" if identifier is None else identifier
        return cls([Turn.from_dict(turn) for turn in turns], identifier, seed, meta, rejected, extra)

    def to_dict(self, with_turns: bool = True) -> Json:
        fields: Json = {} if self.id == "" else {"id": self.id}
        if with_turns:
            fields["turns"] = [turn.to_dict() for turn in self.turns]
        if self.seed:
            fields["seed"] = self.seed
        if self.meta:
            fields["meta"] = self.meta
        fields |= self.extra
        if self.rejected:
            fields["rejected"] = self.rejected.to_dict()
        return fields

    @property
    def speakers(self) -> list[str]:
        """Who speaks, in order of first appearance."""
        return list({turn.speaker: None for turn in self.turns if turn.speaker not in BACKSTAGE})

    @property
    def personas(self) -> dict[str, list[str]]:
        """Each speaker's persona sentences, from the seed."""
        personas = self.seed.get("personas")
        if not isinstance(personas, dict):
            return {}
        listed = {name: lines.splitlines() if isinstance(lines, str) else lines for name, lines in personas.items()}
        return {name: list(map(str, lines)) for name, lines in listed.items() if isinstance(lines, list)}

    def identify(self, position: int) -> Self:
        """Give the conversation an id if it has none. The position tells exact copies apart."""
        if self.id == "":
            self.id = fingerprint([position, [turn.text for turn in self.turns]], size=6)
        return self


def _pop_object(fields: Json, key: str) -> Json:
    """Take `key` out if it holds an object. Another tool's `"seed": 42` stays an unknown field."""
    return fields.pop(key) if isinstance(fields.get(key), dict) else {}
