"""SODA (Kim et al., 2023): a commonsense triple becomes a sentence, then a narrative, then a dialogue."""

import re

from chinwag.filters.roles import is_a_thing
from chinwag.formats.seeds import read_seeds
from chinwag.formats.transcript import script, split_line
from chinwag.formats.triples import TRIPLES
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.checks import entailed, says
from chinwag.generation.literal import inference_sentence, literal, people_in, with_names
from chinwag.generation.materials import DATA, Stock, built_in, given_seeds, turn_range
from chinwag.generation.method import USUAL_FILTERS, Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import parse_script, turn_pattern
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
    prompt = attempt.few_shot("dialogue", _examples()[:_DIALOGUE_SHOTS], "dialogue")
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
    prompt = attempt.few_shot("narrative", _examples(), "narrative")
    too_long: list[str] = []
    for _ in range(_NARRATIVE_TRIES):
        text = await attempt.ask_for_words(prompt, turn_pattern("", _MOST_SENTENCES), 120)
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
    """Asked a second time, the embedded engine must pick one of the known roles."""
    data = built_in("soda")
    prompt = attempt.few_shot("listener", _examples(), "listener", speakers=[speaker])
    for pattern in (r"[A-Z][a-z]+( [a-z]+)?", "|".join(map(str.capitalize, data["roles"]))):
        answer = (await attempt.ask(prompt, pattern, 16)).strip("*\"' ")
        name = re.sub(rf"^(?:(?:an?|the|his|her|their|{speaker}['’]s) )+|\W+$", "", answer, flags=re.IGNORECASE)
        name = name[:1].upper() + name[1:]
        if name == speaker or not (line := split_line(f"{name}: hello")) or line.speaker != name:
            # A friend fits any story, and is better than paying for another narrative.
            return "Friend"
        is_known = name in data["names"] or name.split()[-1].lower() in data["roles"]
        if is_known or (not is_a_thing(name) and await says(attempt, "Yes", "is_person", name=name)):
            return name
    raise Rejected("non-human", f'the second speaker, "{name}", is not a person')


def _examples() -> list[Json]:
    return [example | {"listener": example["speakers"][1]} for example in built_in("soda")["examples"]]


def _stock(recipe: Recipe) -> Stock:
    shown = _examples()[:_DIALOGUE_SHOTS]
    examples = [Conversation(parse_script(example["dialogue"], example["speakers"])) for example in shown]
    return Stock(given_seeds(recipe, TRIPLES) or read_seeds(DATA / "triples.tsv", TRIPLES), examples)


METHOD = Method("soda", soda, _stock, ["soda", "checks"], filters=[*USUAL_FILTERS, "commonsense"], temperature=0.7)
