"""From exchanges to triples. `mine` is a pure function of its batch, so batches can go to any process."""

from collections.abc import Iterable
from typing import NamedTuple

from chinwag.formats.exchanges import Exchange
from chinwag.improv.privacy import is_personal
from chinwag.improv.splitting import first_sentence, split

# In characters. A second response is an afterthought, and the end of a query is what gets answered.
LONGEST_SAID = 200
LONGEST_QUERY = 300


class Triple(NamedTuple):
    query: str
    """Empty for a lone sentence."""
    first: str
    second: str
    """Empty where a reply has no short opening. It can then only serve as a first response."""


def mine(exchanges: Iterable[Exchange]) -> list[Triple]:
    """Whatever holds personal data is left out, so that it is not even stored."""
    triples = []
    for query, response in exchanges:
        query = ending(query)
        first, second = split(response.strip()) or (response if query else "", "")
        first, second = " ".join(first.split()), _opening(second)
        if not second:
            first = _opening(first)
        if first and (query or second) and not is_personal(f"{first} {second}", query):
            triples.append(Triple("" if is_personal(query) else query, first, second))
    return triples


def ending(query: str) -> str:
    query = " ".join(query.split())
    return query if len(query) <= LONGEST_QUERY else query[-LONGEST_QUERY:].split(" ", 1)[-1]


def _opening(text: str) -> str:
    """As many whole sentences as fit."""
    end = len(text)
    if end > LONGEST_SAID:
        end = 0
        while (further := end + len(first_sentence(text[end : 2 * LONGEST_SAID]))) <= LONGEST_SAID:
            end = further
    return " ".join(text[:end].split())
