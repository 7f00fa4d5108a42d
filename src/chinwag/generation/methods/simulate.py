"""A simulated user, with a persona and a goal, talks to an assistant until the goal is met or given up."""

import re
from dataclasses import dataclass, field

from chinwag.errors import InputError
from chinwag.formats.documents import read_documents, text_or_file
from chinwag.generation.agents import Agent
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.goals import GOALS, invent_goal, planned
from chinwag.generation.grounded import check_support, held_to_documents, nearest_passages, passage_about
from chinwag.generation.materials import Stock, built_in, given_seeds
from chinwag.generation.method import USUAL_FILTERS, Method
from chinwag.generation.recipe import Recipe
from chinwag.generation.script import parse_script, unquoted
from chinwag.records import Conversation, Turn

_USUAL_TURNS = (6, 8, 10)
_IMPATIENT, _CHANGES_MIND, _TYPES_LOOSELY = 0.15, 0.35, 0.4
_ENDING = re.compile(r"[\s*_]*[\[(]\s*(?:(?P<met>satisfied)|giving up)\s*[\])][\s*_.:]*", re.IGNORECASE)
# The tag comes first, so that a small model's words agree with it.
_EITHER_ENDING, _GIVING_UP = r"\[(satisfied|giving up)\] ", r"\[giving up\] "
_ANNOUNCES_A_LIST = re.compile(
    r"\b[Hh]ere(?:'s| is| are| it is)\b[^.!?]*[.!]$|\b[Hh]ere(?:'s| is| are) [^.!?]*(?:list|outline)"
)
_RECITES_GOAL = re.compile(r"You (?:want|need|are) ")


@dataclass
class Assistant:
    system: str | None
    passages: list[str] = field(default_factory=list)


async def simulate(attempt: Attempt) -> list[Turn]:
    seed, random, data = attempt.seed, attempt.random, built_in("simulate")
    assistant: Assistant = attempt.materials.stock.extras
    role = seed.pop("system", None) or assistant.system
    if "goal" not in seed:
        seed["goal"] = await invent_goal(attempt, role, assistant.passages)
    persona = seed.pop("persona", None) or [random.choice(data["people"]), random.choice(data["manners"])]
    seed["personas"] = {"user": persona}
    quota = seed.pop("outcome", None)
    gives_up = quota == "gave-up" if quota else random.random() < _IMPATIENT
    types_loosely = random.random() < _TYPES_LOOSELY

    passages = await nearest_passages(attempt, assistant.passages)
    system = _system_prompt(attempt, role, passages)
    # A small model's third sentence is where it leaves the documents.
    bot = Agent("assistant", system, sentences=2 if passages else 3, seat="assistant")
    instructions = attempt.render("user_system", examples=data["examples"])
    introduction = attempt.render("user", persona=persona)
    user = Agent("user", instructions, introduction, ("User", "Assistant"))
    # A small model invents an answer to whatever the documents leave out, so its user asks only what they cover.
    asides = random.sample(passages, len(passages)) if attempt.workshop.askers["assistant"].card.is_free else []
    steps = _steps(attempt, gives_up, keeps_to_documents=bool(asides))
    opening = [Turn("system", system)] if system else []
    fewest = attempt.recipe.min_turns or 0
    outcomes: dict[int, str | None] = {}

    async def next_turn(turns: list[Turn]) -> Turn | None:
        message, is_answer = divmod(len(turns) - len(opening), 2)
        if is_answer:
            return await _answer(attempt, bot, turns, passages, is_farewell=bool(outcomes[message]))
        if outcomes.get(message - 1) or message == len(steps):
            return None
        is_last = 0 < message == len(steps) - 1
        may_end = message > 0 and 2 * message + 2 >= fewest and not gives_up
        tag = (_GIVING_UP if gives_up else _EITHER_ENDING) if is_last else f"({_EITHER_ENDING})?" * may_end
        direction = attempt.render(steps[message], passage=asides[message % len(asides)] if asides else "")
        turn = await user.speak(attempt, turns, direction, tag + user.usual_words(attempt))
        found = _ENDING.search(turn.text) if message else None
        outcomes[message] = found and ("met" if found["met"] else "gave-up")
        if not (text := unquoted(_ENDING.sub(" ", turn.text).strip())):
            raise Rejected("unparsable", "the user ends without a word", reply=turn.text)
        if not message and (_RECITES_GOAL.match(text) or text in " ".join(persona)):
            raise Rejected("unparsable", "the user reads out their brief", reply=turn.text)
        return Turn("user", _loosely(text) if types_loosely else text)

    turns = await attempt.turn_by_turn(next_turn, len(opening) + 2 * len(steps), after=opening)
    outcome = attempt.record.meta["outcome"] = outcomes[max(outcomes)] or "unfinished"
    if attempt.recipe.assistant_model or attempt.recipe.assistant_url:
        attempt.record.meta["assistant_model"] = attempt.workshop.askers["assistant"].card.name
    if quota and outcome != quota:
        raise Rejected("quota", f"the outcome is {outcome}, and this place is for {quota}", turns)
    return turns


async def _answer(attempt: Attempt, bot: Agent, turns: list[Turn], passages: list[str], is_farewell: bool) -> Turn:
    if not attempt.workshop.askers["assistant"].card.is_free:
        turn = await bot.speak(attempt, turns)
        check_support(attempt, [*turns, turn])
        return turn
    if not passages:
        return _rounded_off(await bot.speak(attempt, turns))
    # A small model mixes up the passages of its system prompt, unless the right one comes just before its turn.
    passage = "" if is_farewell else passage_about(attempt, turns[-1].text, passages)
    turn = await bot.speak(attempt, turns, attempt.render("reminder", passage=passage))
    return held_to_documents(attempt, turns, _rounded_off(turn), passage, is_farewell)


def _rounded_off(turn: Turn) -> Turn:
    # The embedded engine holds a turn to a few sentences, so a list never comes and a quotation may stay open.
    if _ANNOUNCES_A_LIST.search(turn.text):
        raise Rejected("cut-off", "the assistant announces a list and stops", reply=turn.text)
    return Turn(turn.speaker, turn.text + '"' * (turn.text.count(' "') > len(re.findall(r'\S"', turn.text))))


def _steps(attempt: Attempt, gives_up: bool, keeps_to_documents: bool) -> list[str]:
    """The prompt that directs each of the user's messages."""
    random = attempt.random
    most = attempt.recipe.max_turns or random.choice(_USUAL_TURNS)
    count = max(1, most // 2, -(-(attempt.recipe.min_turns or 0) // 2))
    moves = ["another_question"] * 3 if keeps_to_documents else ["detail", "follow_up", "doubt"]
    middle = (random.sample(moves, 3) * count)[: max(0, count - 2)]
    if middle and gives_up:
        middle[-1] = "objection"
    elif middle and not keeps_to_documents and random.random() < _CHANGES_MIND:
        middle[random.randrange(len(middle))] = "change_of_mind"
    return ["opening", *middle, "giving_up" if gives_up else "closing"][:count]


def _system_prompt(attempt: Attempt, role: str | None, passages: list[str]) -> str:
    """The user's own bot has its instructions and its documents already."""
    if attempt.recipe.assistant_url and attempt.recipe.system is None:
        return ""
    is_brief = attempt.workshop.askers["assistant"].card.is_free
    return attempt.render("assistant", is_brief=is_brief, role=role, subject=attempt.recipe.subject, passages=passages)


def _loosely(text: str) -> str:
    """As typed on a phone. Codes and acronyms keep their capitals."""
    return re.sub(r"\b[A-Z](?=[a-z']|\s)", lambda capital: capital[0].lower(), text).removesuffix(".")


def _stock(recipe: Recipe) -> Stock:
    data = built_in("simulate")
    if (recipe.max_turns or 4) < (4 if recipe.outcomes else 2):
        raise InputError("simulate needs --max-turns of at least 2, and of 4 for --outcomes.")
    assistant = Assistant(recipe.system and text_or_file(recipe.system), read_documents(recipe.documents))
    seeds = given_seeds(recipe, GOALS)
    if seeds is None and (assistant.system or assistant.passages or recipe.subject):
        seeds = [{}]
    elif seeds is None:
        known = data["assistants"][: 1 if recipe.assistant_url else None]
        seeds = [{"goal": goal, "system": each["system"]} for each in known for goal in each["goals"]]
    examples = [Conversation(parse_script(text, ["User", "Assistant"])) for text in data["examples"]]
    instructions = list({assistant.system or "", *(seed.get("system", "") for seed in seeds)})
    return planned(Stock(seeds, examples, assistant, instructions, assistant.passages), recipe)


_TAKES = ["subject", "system", "assistant_model", "assistant_url", "assistant_key_env", "outcomes"]
# A user is meant to change their mind.
_FILTERS = [*USUAL_FILTERS, "-self-contradiction"]
METHOD = Method("simulate", simulate, _stock, ["simulate"], _TAKES, _FILTERS, 2, histories=2, temperature=0.7)
