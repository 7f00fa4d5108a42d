"""SODA (Kim et al., 2023): a commonsense triple becomes a sentence, then a narrative, then a dialogue."""

import re
from collections.abc import Callable

from chinwag.filters.roles import is_a_thing
from chinwag.formats.seeds import read_seeds
from chinwag.formats.transcript import script, split_line
from chinwag.formats.triples import TRIPLES
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.checks import entailed, says_yes
from chinwag.generation.literal import inference_sentence, literal, people_in, with_names
from chinwag.generation.materials import DATA, Stock, built_in, foreign_language, given_seeds, turn_range
from chinwag.generation.method import USUAL_FILTERS, Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import turn_pattern
from chinwag.models.request import Message
from chinwag.records import Conversation, Json, Turn
from chinwag.text import sentences, stems

_MOST_SENTENCES, _NARRATIVE_TRIES = 3, 4
_USUAL_TURNS = (6, 10)
_DIALOGUE_SHOTS = 2


async def soda(attempt: Attempt) -> list[Turn]:
    seed = attempt.seed
    head, relation, tail = seed["head"], seed["relation"], seed["tail"]
    people = people_in(head, tail)
    names = dict(zip(people, attempt.random.sample(built_in("soda")["names"], len(people)), strict=True))
    seed["literal"] = with_names(literal(head, relation, tail), names)
    seed["narrative"] = await _narrative(attempt)
    await _check_commonsense(
        attempt, *(with_names(f"{part}.", names) for part in (head, inference_sentence(relation, tail)))
    )
    speakers = seed["speakers"] = [names["X"], names.get("Y") or await _listener(attempt, names["X"])]

    turns = turn_range(attempt.recipe, *_USUAL_TURNS)
    prompt = _few_shot(attempt, "dialogue", lambda example: example["dialogue"].strip())
    written = await attempt.whole_dialogue(prompt, speakers, turns)
    if len(written) < turns[0]:
        prompt += [Message("assistant", script(written)), Message("user", attempt.render("continuation"))]
        order = sorted(speakers, key=lambda name: name == written[-1].speaker)
        try:
            longer = await attempt.whole_dialogue(prompt, order, turns, after=written)
        except Rejected:
            return written
        return longer if len(longer) > len(written) + 1 else written
    return written


async def _narrative(attempt: Attempt) -> str:
    """Longer narratives drift from the triple, so they are drawn again, as are echoes."""
    prompt = _few_shot(attempt, "narrative", lambda example: example["narrative"])
    too_long: list[str] = []
    for _ in range(_NARRATIVE_TRIES):
        text = " ".join((await attempt.ask(prompt, turn_pattern("", _MOST_SENTENCES), 120)).split())
        parts = sentences(text, len(text))
        if len(set(parts)) < len(parts) or set(stems(text)) <= set(stems(attempt.seed["literal"])):
            continue
        if len(parts) <= _MOST_SENTENCES:
            return text
        too_long.append(text)
        if len(too_long) == 2:
            break
    if not too_long:
        raise Rejected("narrative", "the narrative only repeats its sentence", reply=text)
    return min(too_long, key=len)


async def _check_commonsense(attempt: Attempt, event: str, inference: str) -> None:
    """Before the dialogue is paid for. As in the paper, only the event must appear."""
    narrative = attempt.seed["narrative"]
    is_quoted = set(stems(event)) <= set(stems(narrative))
    found = 1.0 if is_quoted else await entailed(attempt, narrative, event)
    scores = {"event": found, "inference": await entailed(attempt, narrative, inference)}
    attempt.record.meta["commonsense"] = {part: round(score, 3) for part, score in scores.items()}
    if fault := attempt.early_fault([]):
        raise fault


async def _listener(attempt: Attempt, speaker: str) -> str:
    prompt = _few_shot(attempt, "listener", lambda example: example["speakers"][1], speakers=[speaker])
    answer = await attempt.ask(prompt, r"[A-Z][a-z]+( [a-z]+)?", 16)
    name = re.sub(rf"^(?:(?:an?|the|his|her|their|{speaker}['’]s) )+|\W+$", "", answer.strip("*\"' "), flags=re.I)
    name = name[:1].upper() + name[1:]
    if name == speaker or not (line := split_line(f"{name}: hello")) or line.speaker != name:
        # A friend fits any story, and is better than paying for another narrative.
        return "Friend"
    data = built_in("soda")
    is_known = name in data["names"] or name.split()[-1].lower() in data["roles"]
    if is_a_thing(name) or not (is_known or await says_yes(attempt, "is_person", name=name)):
        raise Rejected("non-human", f'the second speaker, "{name}", is not a person')
    return name


def _few_shot(attempt: Attempt, prompt: str, answer: Callable[[Json], str], **values: object) -> list[Message]:
    messages = [Message("system", attempt.render(f"{prompt}_system"))]
    for example in built_in("soda")["examples"][: _DIALOGUE_SHOTS if prompt == "dialogue" else None]:
        language = "English" * bool(foreign_language(attempt.seed))
        question = attempt.render(prompt, **example, language=language)
        messages += [Message("user", question), Message("assistant", answer(example))]
    return [*messages, Message("user", attempt.render(prompt, **values))]


def _stock(recipe: Recipe) -> Stock:
    scripts = [
        example["dialogue"].strip().splitlines() for example in built_in("soda")["examples"] if "dialogue" in example
    ]
    examples = [Conversation([turn for line in lines if (turn := split_line(line))]) for lines in scripts]
    return Stock(given_seeds(recipe, TRIPLES) or read_seeds(DATA / "triples.tsv", TRIPLES), examples)


METHOD = Method("soda", soda, _stock, ["soda", "checks"], filters=[*USUAL_FILTERS, "commonsense"], temperature=0.7)
