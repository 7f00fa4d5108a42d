"""A stand-in model that plays along with every method's prompts."""

import random
import re
from zlib import crc32

from tests.server import DOINGS, THINGS, TIMES, completion, dialogue


def sentence(number):
    return dialogue(number, ["x"], 1).removeprefix("x: ")


def system_of(body):
    first = body["messages"][0]
    return first["content"] if first["role"] == "system" else ""


def last_of(body):
    return body["messages"][-1]["content"]


def answer(number, body):
    system, last, pick = system_of(body), last_of(body), random.Random(number).choice
    if last.endswith("Yes or No."):
        return "No." if re.search("contradict|abusive", last) else "Yes."
    if "You retell" in system:
        return f"{last} It happens at the {pick(THINGS)}, {pick(TIMES)}."
    if "talks to next" in system:
        return "Her neighbor."
    if names := re.search(r"The conversation between (\w+) and (\w+)", last):
        return dialogue(number, names.groups(), 8)
    if "hard time" in system:
        return dialogue(number, ("supporter", "seeker"), 13)
    if key := re.search(r"Key: (.+)", last):
        things = random.Random(number).sample(THINGS, 5)
        return "\n".join(f"{n}. I {pick(DOINGS)} a {it}. ({key[1]}: {it})" for n, it in enumerate(things, 1))
    if "casual first chat" in system:
        return dialogue(number, re.findall(r"(?m)^(.+)'s profile", last), 6)
    if "You compare" in system:
        return "Depth: A\nCoherence: A\nConsistency: A\nDiversity: A\nLikeability: A"
    if "question" in system[:60]:
        return f"Which {pick(THINGS)} have you {pick(DOINGS)}?"
    if "invent one concrete" in system:
        return f"You want a {pick(THINGS)}."
    if "You play a person" in system:
        tag = "[giving up] " if "fed up" in last else "[satisfied] " if "Last message" in last else ""
        return f"User: {tag}{sentence(number)}"
    return sentence(number)


def plays_along(number, body):
    return completion(answer(number, body))


def plays_the_same(number, body):
    """Its answer depends on the prompt alone, so that two runs can be compared."""
    return completion(answer(crc32(str(body["messages"]).encode()), body))
