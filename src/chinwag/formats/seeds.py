"""Seed files: what each conversation is to be about."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.source import Located, Source
from chinwag.formats.tables import TABLE_SUFFIXES, column_key, table_rows
from chinwag.formats.transcript import split_line
from chinwag.records import Json

_FIELDS = ("topic", "background", "speakers", "language")


def read_seeds(path: StrPath) -> list[Json]:
    """From a table, JSON Lines, a topic a line, conversations that have seeds, or a topic-to-background map."""
    source = Source(path)
    seeds = []
    for where, entry in _entries(source):
        try:
            seeds.append(checked_seed(entry))
        except InputError as error:
            raise source.error(where, error) from None
    if not seeds:
        raise InputError(f"{source.path} holds no seeds.")
    return seeds


def _entries(source: Source) -> Iterator[Located]:
    if source.suffix in TABLE_SUFFIXES or _is_header(
        set(map(column_key, re.split("[\t,;]", source.head.partition("\n")[0])))
    ):
        yield from table_rows(source, _is_header, "a 'topic' column")
    elif source.head.startswith(("{", "[")):
        for where, value in source.json_values():
            if _is_topic_map(source, value):
                yield from ((f"'{topic}'", {"topic": topic, "background": text}) for topic, text in value.items())
            else:
                yield where, value.get("seed", {}) if isinstance(value, dict) and "turns" in value else value
    else:
        yield from ((where, line) for where, line in source.lines() if line.strip())


def _is_header(keys: Collection[str]) -> bool:
    return "topic" in keys


def _is_topic_map(source: Source, value: Any) -> bool:
    """The layout of the PLACES release."""
    is_object = source.suffix == ".json" and source.head.startswith("{")
    return is_object and not {*map(column_key, value)} & {*_FIELDS} and all(isinstance(v, str) for v in value.values())


def checked_seed(entry: Any) -> Json:
    if isinstance(entry, str):
        entry = {"topic": entry}
    if not isinstance(entry, dict):
        raise InputError("a seed must be a topic, or an object with a 'topic'")
    seed = {}
    for name, value in entry.items():
        key = column_key(name)
        if key not in _FIELDS:
            seed[name] = value
        elif value is not None and str(value).strip():
            if key != "speakers" and isinstance(value, list | dict):
                raise InputError(f"'{key}' must be text")
            seed[key] = speaker_names(value) if key == "speakers" else " ".join(str(value).split())
    if "topic" not in seed:
        raise InputError("the seed has no 'topic'")
    return seed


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
