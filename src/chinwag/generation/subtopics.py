"""Turning one subject into many different seeds."""

import random
import re
import tomllib
from functools import cache

from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import DATA, listed, recast
from chinwag.models.request import Message
from chinwag.records import Json, Rejection

_ANSWER = re.compile(r"topic\W*:\W*(.+?)[\s.*\"]*\n\W*background\W*:[\s*]*(.+)", re.IGNORECASE)


@cache
def _data() -> Json:
    return tomllib.loads((DATA / "subtopics.toml").read_text("utf-8"))


async def invent_subtopic(attempt: Attempt, cast: list[str]) -> Json:
    """Each attempt gets the next angle, since a model asked the same thing twice answers much the same."""
    materials, subject = attempt.materials, attempt.seed["topic"]
    angles = random.Random(materials.recipe.seed).sample(_data()["angles"], len(_data()["angles"]))
    messages = [Message("system", materials.render("subtopic_system", {}))]
    for example in _data()["examples"]:
        question = materials.render("subtopic", example | {"speakers": listed(cast)})
        answer = f"Topic: {example['topic']}\nBackground: {recast(example['background'], cast)}"
        messages += [Message("user", question), Message("assistant", answer)]
    values = {"subject": subject, "angle": angles[attempt.number % len(angles)], "speakers": listed(cast)}
    messages.append(Message("user", materials.render("subtopic", values)))
    reply = await attempt.ask(messages, pattern=r"Topic: [^\n]+\nBackground: [^\n]+\.")
    if not (match := _ANSWER.search(reply)):
        raise Rejected(Rejection("unparsable", "the reply has no topic and background", {"reply": reply}))
    return {"topic": f"{subject}: {match[1]}", "background": match[2].strip(), "subject": subject}
