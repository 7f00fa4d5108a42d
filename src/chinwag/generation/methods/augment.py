"""Augmentation as in WeakDAP (Chen et al., 2022): write turns of a real dialogue again, each to its label."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chinwag.errors import InputError, require_extra
from chinwag.formats.shards import read_shards
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import Stock
from chinwag.generation.method import Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import turn_pattern, unquoted
from chinwag.languages import is_foreign_to_english
from chinwag.models.request import Message
from chinwag.records import BACKSTAGE, Conversation, Json, Turn
from chinwag.text import plainly_spaced, sentences, tokens

log = logging.getLogger(__name__)

_USUAL_LABELS = ("emotion", "act")
_REAL_OPENING = 2
_MOST_SENTENCES, _TOKENS_A_SENTENCE = 4, 32
_QUESTION_WORD = "(What|What's|How|Why|When|Where|Who|Which|Do|Does|Did|Is|Are|Was|Have|Will|Would|Can) "
_NOT_QUESTIONS = ("inform", "commissive")


@dataclass
class Corpus:
    dialogues: list[Conversation]
    labels: list[str]


async def augment(attempt: Attempt) -> list[Turn]:
    corpus: Corpus = attempt.materials.stock.extras
    source, wanted = corpus.dialogues[attempt.seed["dialogue"]], attempt.seed["turns"]
    record = attempt.record
    record.seed, record.extra = source.seed, source.extra
    record.meta = source.meta | {"strategy": attempt.recipe.strategy, "source": source.id}
    real = [replace(turn, extra={"generated": False} | turn.extra) for turn in source.turns]

    async def next_turn(turns: list[Turn]) -> Turn:
        model = real[len(turns)]
        return await _rewritten(attempt, turns, model, source, corpus.labels) if len(turns) in wanted else model

    turns = await attempt.turn_by_turn(next_turn, wanted[-1] + 1, after=real[: wanted[0]])
    if all(tokens(turns[position].text) == tokens(real[position].text) for position in wanted):
        raise Rejected("unchanged", "the model wrote what the real dialogue says", turns)
    return turns


async def _rewritten(
    attempt: Attempt, history: list[Turn], real: Turn, source: Conversation, label_names: Sequence[str]
) -> Turn:
    speakers = source.speakers
    # A bare "A" in a prompt is taken for a word, or for an answer to give.
    names = {name: name if len(name) > 1 else f"Speaker {name}" for name in speakers}

    def cue(turn: Turn) -> Message:
        labels = _labels_of(turn, label_names)
        return Message("user", attempt.render("cue", speaker=names[turn.speaker], labels=labels))

    backstage = [turn.text for turn in history if turn.speaker in BACKSTAGE]
    messages = [Message("system", attempt.render("system", backstage=backstage))]
    for turn in filter(_is_speech, history):
        messages += [cue(turn), Message("assistant", plainly_spaced(turn.text))]
    labels = _labels_of(real, label_names)
    length = min(_MOST_SENTENCES, len(sentences(real.text)))
    pattern = turn_pattern("", length, attempt.has_full_stops)
    if labels.get("act") == "question" and not is_foreign_to_english(" ".join(turn.text for turn in source.turns)):
        # Held to a question mark, a small model rambles. Held to a question's first word, it asks.
        pattern = _QUESTION_WORD + turn_pattern("", 1)
    own = {real.speaker, names[real.speaker]}
    others, request = {*names, *names.values()} - own, cue(real)
    for _ in range(2):
        text = await attempt.ask_for_words([*messages, request], pattern, _TOKENS_A_SENTENCE * length, own, others)
        # An echo of the cue would write the label into the text.
        text = unquoted(re.sub(rf"^\W*{re.escape(request.content.rstrip(':'))}\W*?:[\s*]*", "", text))
        if not (labels.get("act") in _NOT_QUESTIONS and text.endswith("?")):
            break
    # The real turn's other labels, and its meaning, describe words that are gone.
    return Turn(real.speaker, text, labels, extra={"generated": True})


def _labels_of(turn: Turn, names: Sequence[str]) -> Json:
    return {name: turn.labels[name] for name in names if name in turn.labels}


def _is_speech(turn: Turn) -> bool:
    return turn.speaker not in BACKSTAGE and bool(turn.text.strip()) and "tool_calls" not in turn.extra


def _stock(recipe: Recipe) -> Stock:
    dialogues = list(read_shards(str(recipe.seeds), recipe.from_format))
    plans = [_plans(dialogue, recipe.strategy) for dialogue in dialogues]
    seeds = [{"dialogue": number, "turns": turns} for number, some in enumerate(plans) for turns in some]
    if not seeds:
        raise InputError(f"{recipe.seeds} has no conversation that is long enough to augment.")
    if skipped := plans.count([]):
        log.warning("Too short to augment, and left out: %s of %s conversations.", skipped, len(plans))
    return Stock(seeds, extras=Corpus(dialogues, _label_names(recipe, dialogues)))


def _plans(dialogue: Conversation, strategy: str | None) -> list[list[int]]:
    """For each new conversation, the positions of the turns to write."""
    spoken = [position for position, turn in enumerate(dialogue.turns) if _is_speech(turn)]
    if strategy == "last-turn":
        return [spoken[-1:]] if len(spoken) > 1 else []
    later = spoken[_REAL_OPENING:]
    if strategy == "all-turn":
        return [[position] for position in later]
    # A tool's answer belongs to the real request, so a trajectory ends before it.
    unbroken = [position for step, position in enumerate(later) if position == later[0] + step]
    return [unbroken] if unbroken else []


def _label_names(recipe: Recipe, dialogues: list[Conversation]) -> list[str]:
    present = {name for dialogue in dialogues for turn in dialogue.turns for name in turn.labels}
    if recipe.label is None:
        names = [name for name in _USUAL_LABELS if name in present]
    else:
        names = [name for name in map(str.strip, recipe.label.split(",")) if name != "none"]
    known = f"Its labels are: {', '.join(sorted(present))}." if present else "It has no labels."
    if missing := [name for name in names if name not in present]:
        raise InputError(f"No turn in {recipe.seeds} has the label '{missing[0]}'. {known}")
    if recipe.weak_filter and not names:
        raise InputError(f"--weak-filter needs a --label that the turns of {recipe.seeds} have. {known}")
    return names


def augment_method(recipe: Recipe) -> Method:
    takes = ("strategy", "label", "weak_filter", "validation", "from_format")
    # Not `duplicates`: conversations from one source are meant to share turns.
    filters = ("rules", "language", "exact-duplicates")
    method = Method("augment", augment, _stock, ["augment"], takes, filters, 2, None, temperature=0.8, one_pass=True)
    if not recipe.weak_filter:
        if recipe.validation:
            raise InputError("--validation is for --weak-filter.")
        return method
    if recipe.n:
        raise InputError("--weak-filter goes on while its classifier improves, so it takes no -n.")
    require_extra("local", "--weak-filter")
    from chinwag.generation.weak_filter import weakly_filtered

    return replace(method, select=weakly_filtered)
