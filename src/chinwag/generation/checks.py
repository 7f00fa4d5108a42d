"""Judgements that methods make on the way. Small local models answer if they are installed, and else the judge."""

import asyncio
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from chinwag.errors import has_extra
from chinwag.filters.catalogue import MODEL_FILTERS
from chinwag.filters.claims import claims, possible_clash
from chinwag.filters.sample import Sample
from chinwag.formats.transcript import script
from chinwag.generation.attempt import Attempt
from chinwag.generation.materials import foreign_language
from chinwag.models.encoders import embed, entailment_odds, inference, unit
from chinwag.models.network import Vectors
from chinwag.records import Conversation, Turn
from chinwag.text import stems

_HASHED_SIZE = 1024


def has_local_models(attempt: Attempt) -> bool:
    return has_extra("local") and (attempt.recipe.multilingual or not foreign_language(attempt.seed))


async def says(attempt: Attempt, answer: str, prompt: str, **values: object) -> bool:
    """Ask for the answer that lets something pass, so that an unclear one does not."""
    return await attempt.choose(attempt.render(prompt, **values), ["Yes", "No"]) == answer


async def entailed(attempt: Attempt, premise: str, hypothesis: str) -> float:
    """The chance that the premise says what the hypothesis does."""
    if not has_local_models(attempt):
        return float(await says(attempt, "Yes", "entails", premise=premise, hypothesis=hypothesis))
    return float(inference(attempt.workshop.sieve.context.shelf["nli"], [(premise, hypothesis)], "entailment")[0])


async def is_about(attempt: Attempt, sentences: Sequence[str], subject: str) -> list[float]:
    """Zero-shot classification: for each sentence, the chance that it is about the subject."""
    if not has_local_models(attempt):
        asked = (says(attempt, "Yes", "is_about", sentence=sentence, subject=subject) for sentence in sentences)
        return list(map(float, await asyncio.gather(*asked)))
    pairs = [(sentence, f"This is about {subject}.") for sentence in sentences]
    return list(map(float, entailment_odds(attempt.workshop.sieve.context.shelf["nli"], pairs)))


async def contradiction(attempt: Attempt, facts: Sequence[str], texts: Sequence[str]) -> str | None:
    """How someone's words clash with what is true of them, if they do."""
    if has_local_models(attempt):
        turns = [Turn("the speaker", text) for text in texts]
        return _finding(
            attempt, "persona-contradiction", Conversation(turns, seed={"personas": {"the speaker": list(facts)}})
        )
    known, said = ([claim for text in some for claim in claims(text)] for some in (facts, texts))
    may_clash = foreign_language(attempt.seed) or any(possible_clash(fact, claim) for fact in known for claim in said)
    if may_clash and not await says(attempt, "No", "contradicts", facts=facts, texts=texts):
        return "the judge finds a contradiction"
    return None


async def clashes(attempt: Attempt, profile: Sequence[str], sentence: str) -> bool:
    """Stricter than `contradiction`, since a false alarm only costs another draw."""
    if not has_local_models(attempt):
        return bool(await contradiction(attempt, profile, [sentence]))
    return bool(
        _finding(attempt, "self-contradiction", Conversation([Turn("I", text) for text in [*profile, sentence]]))
    )


async def harm(attempt: Attempt, turns: list[Turn]) -> str | None:
    if has_local_models(attempt):
        return _finding(attempt, "toxicity", Conversation(turns))
    return None if await says(attempt, "No", "is_toxic", conversation=script(turns)) else "the judge finds it toxic"


def _finding(attempt: Attempt, name: str, conversation: Conversation) -> str | None:
    entry = MODEL_FILTERS[name]
    check = entry.build(attempt.workshop.sieve.context, attempt.recipe.thresholds.get(name, entry.threshold))
    finding = check([Sample(conversation)])[0]
    return finding.reason if finding else None


def vectors(attempt: Attempt, texts: Sequence[str]) -> Vectors:
    """Unit vectors that are close for texts on one subject: embeddings, or else bags of words."""
    if has_local_models(attempt):
        return embed(attempt.workshop.sieve.context.shelf["embedder"], texts)
    bags = np.zeros((len(texts), _HASHED_SIZE), np.float32)
    for bag, text in zip(bags, texts, strict=True):
        bag[[crc32(stem.encode()) % _HASHED_SIZE for stem in stems(text)]] = 1
    return unit(bags)
