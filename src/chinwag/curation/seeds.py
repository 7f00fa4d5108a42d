"""Seed cards from existing dialogues, to edit and to generate from."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream
from chinwag.formats.output import whole_file
from chinwag.formats.reading import read
from chinwag.formats.tables import csv_line
from chinwag.metrics.blandness import STOCK_WORDS
from chinwag.records import BACKSTAGE, Conversation, Json
from chinwag.text import FUNCTION_WORDS, plainly_spaced, sentences, stems, tokens

_ESCONV = {
    "experience": "experience_type",
    "emotion": "emotion_type",
    "problem": "problem_type",
    "situation": "situation",
}
_SUBTOPICS, _DETAILS = 3, 3
_DETAIL_WORDS = range(5, 31)
# What follows a determiner or a preposition is nearly always a thing, which is what a topic should be.
_THING = re.compile(
    r"\b(?:an?|the|my|your|our|his|her|their|some|any|this|these|those|about|of|for|in|on|with|like|love|play|watch)"
    r"(?=((?: [^\W\d_][\w-]*(?!['\w])){1,3}))",
    re.IGNORECASE,
)
_VAGUE = (
    FUNCTION_WORDS
    | STOCK_WORDS
    | frozenset(
        """
    thing things something anything everything nothing someone everyone anyone lot lots bit kind kinds sort type way
    ways one ones two three few couple time times day days today tomorrow yesterday tonight morning afternoon evening
    moment minute minutes hour hours week year years while last next first second best better new old little big own
    favorite favourite people person please sir madam look looks get got go going went come take make want need help
    matter mind end rest fact least part place question course world stuff yet yourself myself though said say told
    """.split()
    )
)


def seeds(
    file: StrPath,
    output: StrPath | None = None,
    *,
    n: int | None = None,
    from_format: str | None = None,
    overwrite: bool = False,
) -> list[Json]:
    """A card for each of the first `n` dialogues: its topic, subtopics, key details and opener.

    An ESConv dialogue gives its experience, emotion, problem and situation. No model is used. The output is
    JSON Lines, or a table if its name ends in `.csv` or `.tsv`.
    """
    if n is not None and n < 1:
        raise InputError("-n must be at least 1.")
    check_distinct([file], [output])
    suffix = Path(str(output).lower().removesuffix(".gz").removesuffix(".zip")).suffix
    if suffix in (".xlsx", ".parquet"):
        raise InputError("Seed cards are written as .jsonl, .csv or .tsv.")
    if output and not overwrite and not is_stream(output) and Path(output).is_file() and Path(output).stat().st_size:
        raise InputError(f"{output} exists, and may hold your edits. Name another file, or add --overwrite.")
    spread: Counter[str] = Counter()
    total = 0
    for dialogue in read(file, from_format):
        spread.update(set(stems(" ".join(_texts(dialogue)))))
        total += 1
    rarity = {stem: math.log((1 + total) / count) for stem, count in spread.items()}
    cards = [_card(dialogue, rarity) for dialogue in islice(read(file, from_format), n) if _texts(dialogue)]
    if not cards:
        raise InputError(f"{file} holds no dialogues.")
    if output is not None:
        with whole_file(output) as stream:
            stream.writelines(_lines(cards, suffix))
    return cards


def _texts(dialogue: Conversation) -> list[str]:
    spoken = (turn.text for turn in dialogue.turns if turn.speaker not in BACKSTAGE and turn.text.strip())
    return [plainly_spaced(" ".join(text.split())) for text in spoken]


def _card(dialogue: Conversation, rarity: dict[str, float]) -> Json:
    seed, texts = dialogue.seed, _texts(dialogue)
    if "problem_type" in seed:
        card: Json = {name: str(seed[key]).strip() for name, key in _ESCONV.items() if key in seed}
        return {"topic": card["problem"], **card, "source": dialogue.id}
    weights = {stem: count * rarity[stem] for stem, count in Counter(stems(" ".join(texts))).items()}
    phrases = _key_phrases(texts, weights)
    topic = seed.get("topic") or (phrases.pop(0) if phrases else texts[0][:60])
    statements = [part for text in texts[1:] for part in sentences(text) if "?" not in part]
    statements = [part for part in dict.fromkeys(statements) if len(tokens(part)) in _DETAIL_WORDS]
    best = sorted(statements, key=lambda part: -sum(weights.get(stem, 0) for stem in dict.fromkeys(stems(part))))[
        :_DETAILS
    ]
    details = [part for part in statements if part in best]
    card = {"topic": topic, "subtopics": phrases[:_SUBTOPICS], "details": details, "opener": texts[0]}
    return card | {key: seed[key] for key in ("situation", "emotion") if key in seed} | {"source": dialogue.id}


def _key_phrases(texts: list[str], weights: dict[str, float]) -> list[str]:
    """The things that this dialogue, more than others, is about. No two share a word."""
    scores: dict[str, float] = {}
    for position, text in enumerate(texts):
        for following in _THING.findall(text):
            if phrase := _leading_phrase(following.split()):
                parts = [weights.get(stem, 0) for stem in stems(phrase)] or [0]
                # People name their subject early.
                score = (max(parts) + 0.3 * (sum(parts) - max(parts))) * (1.3 if position < 2 else 1)
                scores[phrase] = max(scores.get(phrase, 0), score)
    chosen: list[str] = []
    for phrase in sorted(scores, key=scores.__getitem__, reverse=True):
        if set(stems(phrase)).isdisjoint(stems(" ".join(chosen))):
            chosen.append(phrase)
    return chosen


def _leading_phrase(words: list[str]) -> str:
    kept: list[str] = []
    for word in words:
        if word.lower() in FUNCTION_WORDS or (kept and (word.lower() in _VAGUE or word.endswith(("ly", "ed")))):
            break
        if word.lower() not in _VAGUE and len(word) > 1:
            kept.append(word)
    return " ".join(kept)


def _lines(cards: list[Json], suffix: str) -> Iterator[bytes]:
    if suffix not in (".csv", ".tsv"):
        yield from (msgspec.json.encode(card) + b"\n" for card in cards)
        return
    columns = list(dict.fromkeys(key for card in cards for key in card))
    rows = ([card.get(column, "") for column in columns] for card in cards)
    for row in (columns, *rows):
        cells = ["; ".join(cell) if isinstance(cell, list) else str(cell) for cell in row]
        yield csv_line(cells, "," if suffix == ".csv" else "\t").encode("utf-8-sig" if row is columns else "utf-8")
