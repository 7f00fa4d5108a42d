"""Telling a stock reply from one that says something. English only: other words all count as content."""

from collections.abc import Sequence

# Grammar words, and the words of agreeing, praising, greeting and not knowing.
STOCK_WORDS = frozenset(
    """
    a an the i me my you your it its that this we us they so too and but or to of for with about at in on as
    am is are was be do does did don doesn didn isn not s m t re d ll ve can could would will have has just
    what how there here all really very quite pretty totally absolutely definitely exactly indeed course then
    yes yeah yep yup no nope ok okay alright sure right true agree same neither either well oh ah wow hmm um huh
    haha lol cool nice good great fine awesome amazing interesting fun wonderful sounds sound like love see know
    think guess mean idea maybe makes sense hear glad thanks thank welcome much problem hi hello hey bye doing
    """.split()
)


def is_bland(words: Sequence[str]) -> bool:
    return bool(words) and STOCK_WORDS.issuperset(words)
