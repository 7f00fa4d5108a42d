"""Seed files: what each conversation is to be about."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.reading import holds_conversations, read
from chinwag.formats.source import JSON_SUFFIXES, Located, Source
from chinwag.formats.tables import column_key, is_table, table_rows
from chinwag.formats.transcript import split_line
from chinwag.records import Conversation, Json, fingerprint

_FIELDS = ("topic", "background", "speakers", "language")


@dataclass(frozen=True)
class SeedKind:
    """What one method's seeds look like."""

    keys: tuple[str, ...]
    """A seed needs one of these fields. A bare line of text is the first."""
    refine: Callable[[Json], Iterable[Json]] = lambda seed: [seed]
    """The usable seeds in a row."""
    of_conversation: Callable[[Conversation], Json] = lambda conversation: conversation.seed
    release: Callable[[Source], Iterator[Located] | None] = lambda source: None
    """The rows of a file, if it is in a layout of this kind's own."""

    def seeds_in(self, entry: Any) -> Iterable[Json]:
        return self.refine(checked_seed(entry, self.keys))

    def is_header(self, names: Collection[str]) -> bool:
        return any(key in names for key in self.keys)


TOPICS = SeedKind(("topic",))


def read_seeds(path: StrPath, kind: SeedKind = TOPICS) -> list[Json]:
    """From a table, JSON Lines, a seed a line, a corpus of conversations, or a topic-to-background map."""
    source = Source(path)
    seeds: list[Json] = []
    for where, entry in kind.release(source) or _entries(source, kind):
        try:
            seeds += kind.seeds_in(entry)
        except InputError as error:
            raise source.error(where, error) from None
    if not seeds:
        raise InputError(f"{source.path} holds no seeds that this method can use.")
    return seeds


def _entries(source: Source, kind: SeedKind) -> Iterator[Located]:
    if holds_conversations(source):
        found = ((number, kind.of_conversation(each)) for number, each in enumerate(read(source.path), 1))
        distinct = {fingerprint(seed): (f"conversation {number}", seed) for number, seed in found}
        usable = [located for located in distinct.values() if any(located[1].get(key) for key in kind.keys)]
        if distinct and not usable:
            advice = " `chinwag seeds` makes seed cards from a corpus." * (kind is TOPICS)
            raise InputError(f"No conversation in {source.path} has a '{kind.keys[0]}' in its seed.{advice}")
        yield from usable
    elif is_table(source, kind.is_header):
        yield from table_rows(source, kind.is_header, f"a '{kind.keys[0]}' column")
    elif source.suffix in JSON_SUFFIXES or source.head.startswith(("{", "[")):
        for where, value in source.json_values():
            if kind is TOPICS and _is_topic_map(source, value):
                yield from ((f"'{topic}'", {"topic": topic, "background": text}) for topic, text in value.items())
            else:
                yield where, value
    else:
        yield from ((where, line) for where, line in source.lines() if line.strip())


def _is_topic_map(source: Source, value: Any) -> bool:
    """The layout of the PLACES release."""
    is_object = source.suffix == ".json" and source.head.startswith("{")
    return is_object and not {*map(column_key, value)} & {*_FIELDS} and all(isinstance(v, str) for v in value.values())


def checked_seed(entry: Any, keys: tuple[str, ...] = TOPICS.keys) -> Json:
    if isinstance(entry, str):
        entry = {keys[0]: entry}
    if not isinstance(entry, dict):
        raise InputError(f"a seed must be a {keys[0]}, or an object with a '{keys[0]}'")
    seed = {}
    for name, value in entry.items():
        key = column_key(name)
        if key not in _FIELDS:
            seed[key if key in keys else name] = value
        elif value is not None and str(value).strip():
            if key != "speakers" and isinstance(value, list | dict):
                raise InputError(f"'{key}' must be text")
            seed[key] = speaker_names(value) if key == "speakers" else " ".join(str(value).split())
    if not any(str(seed.get(key) or "").strip() for key in keys):
        raise InputError(f"the seed has no '{keys[0]}'")
    return seed


def take(seed: Json, *names: str) -> Any:
    """Remove and return the first of these fields that the seed has, however its column was typed."""
    spelt = {column_key(name): name for name in seed}
    return next((seed.pop(spelt[name]) for name in names if name in spelt and seed[spelt[name]] is not None), None)


def speaker_names(value: Any) -> list[str]:
    """From a list, or from a cell such as `Ana, Ben`, `Ana; Ben`, `Ana and Ben` or `["Ana", "Ben"]`."""
    if isinstance(value, str):
        value = [name.strip(" '\"") for name in re.split(r"[,;|、]| and | & ", value.strip(" []"))]
    try:
        names = [name.strip() for name in msgspec.convert(value, list[str]) if name.strip()]
    except msgspec.ValidationError:
        names = []
    if len({name.casefold() for name in names}) != len(names) or len(names) < 2:
        raise InputError("'speakers' must name two or more different people, such as: Ana, Ben")
    for name in names:
        if (turn := split_line(f"{name}: hello")) is None or turn.speaker != name:
            raise InputError(f"'{name}' cannot label a turn. Use up to four words, with no colon.")
    return names
