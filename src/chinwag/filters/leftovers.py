"""Rules on what a model leaves behind: blanks it did not fill, and talk about being a model."""

import re
from collections.abc import Iterable

from chinwag.filters.sample import Finding, Sample, quoted

_MARKS = ("[", "{", "<", "(", "_", "is...", "is ...", "…")
_USER_WORDS = frozenset({"user", "user1", "user2"})
_SLOT = r"(?:name|location|city|town|hometown|address|date|company|number|topic|email|placeholder)s?"
_PLACEHOLDER = re.compile(
    # Square brackets round words, but not a link, an index, a citation or an editor's [sic].
    r"(?<![\w\]\\)])\[(?!sic\]|x\]|(?:inaudible|redacted|removed|deleted)\]|[A-Z]\])"
    r"[^\W\d_][^\[\]\n\"=]{0,120}\](?![(\[])"
    r"|(?<![\w}\\/])\{\{? ?[A-Za-z][\w .'-]{1,40}\}\}?"
    rf"|<[\w' -]{{0,30}}(?<![a-z]){_SLOT}(?: here)?>|<(?:insert|your) [\w' -]{{1,40}}>"
    rf"|(?<!\w)\((?:(?:your|their|his|her|my|[\w ]{{1,20}}['’]s) )?{_SLOT}(?: here)?\)"
    r"|\((?:insert|user ?\d)[^()\n]{0,40}\)|(?<![\w_])_{3,}(?![\w_])"
    r"|(?:\b(?:is|am|I'm|hi|hello|hey)|,) user ?[12]\b"
    r"|\b(?:name|number|address) is ?(?:\.\.\.|…)(?= and\b|$)",
    re.IGNORECASE,
)
_SURE = re.compile(rf"(?<![\w\]])\[(?:[\w'’]+ ){{0,3}}{_SLOT}\](?!\()", re.IGNORECASE)
_FENCED = re.compile(r"(?s:```.*?(?:```|\Z))|`[^`\n]+`")
# Also formulas, unfenced lines that assign, call or end as statements do, and the names of buttons.
_CODE = re.compile(
    _FENCED.pattern + r"|(?m:^.*(?:\);$|\{$| ==? |\w\((?!s\))|\\[a-z]{2}).*$)"
    r"|(?i:\b(?:press|click|tap|select|choose|hit)(?: on| the)? \[[\w +]{1,20}\])"
)

_BOILERPLATE_WORDS = frozenset(
    {"ai", "model", "artificial", "cutoff", "training", "conversation", "dialogue", "openai", "lorem"}
)
_BOILERPLATE = re.compile(
    r"\b(?:as an? (?:ai|artificial intelligence|(?:large )?language model)\b(?! (?:research|engineer|develop|expert))"
    r"|i(?: a|['’])m (?:just |only )?an? (?:ai|(?:large |ai )?language model)(?= *[,.]| and| so| assistant| language)"
    r"|language model (?:trained|developed|created) by|my (?:knowledge cutoff|training data)"
    r"|here(?: i|['’])s (?:a|an|the|your) (?:\w+,? ){0,3}(?:conversation|dialogue) (?:between|about|you)"
    r"|hope (?:this|the) (?:conversation|dialogue) (?:meets|is what|fits)|end of (?:the )?(?:conversation|dialogue)\W*$"
    r"|lorem ipsum)",
    re.IGNORECASE,
)


def placeholders(sample: Sample) -> Finding | None:
    if not _may_hold_a_blank(sample.text, sample.vocabulary):
        return None
    for index, turn in enumerate(sample.turns):
        if not _may_hold_a_blank(turn.text, sample.words[index]):
            continue
        if match := _SURE.search(_FENCED.sub("", turn.text)) or _PLACEHOLDER.search(_CODE.sub("", turn.text)):
            return sample.finding(f"unfilled placeholder or stage direction {quoted(match[0])}", index)
    return None


def _may_hold_a_blank(text: str, words: Iterable[str]) -> bool:
    return any(map(text.__contains__, _MARKS)) or not _USER_WORDS.isdisjoint(words)


def boilerplate(sample: Sample) -> Finding | None:
    """Apologies and refusals are not boilerplate: a support bot needs both."""
    if _BOILERPLATE_WORDS.isdisjoint(sample.vocabulary):
        return None
    for index, turn in enumerate(sample.turns):
        if not _BOILERPLATE_WORDS.isdisjoint(sample.words[index]) and (match := _BOILERPLATE.search(turn.text)):
            return sample.finding(f"assistant boilerplate {quoted(match[0])}", index)
    return None
