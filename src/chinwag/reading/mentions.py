"""From matched phrases to claims: negation and its scope, and which slot a name fills."""

from functools import lru_cache

from chinwag.reading import english
from chinwag.reading.claims import Claim, Mention, Strength, claim
from chinwag.reading.expected import Expected
from chinwag.reading.lexicon import Lexicon, Match

# Words that may stand between a negation and what it negates.
_REACH = {"negation": 9, "prefix": 1}
_REACH_OF_DENIAL = 4
_REACH_OF_INTRODUCTION = 2
_OUT_OF_SCOPE = english.BREAKS | english.POSSESSIVES
_INSIDE_NAMES = ("of", "by")
_TITLES = ("st", "mt", "dr", "mr", "mrs")
_WISHES = frozenset({"if", "want", "wanting", "looking", "seeking", "need", "after"})


def mentions(text: str, words: list[str], matches: list[Match], expected: Expected, lexicon: Lexicon) -> list[Mention]:
    found: list[Mention] = []
    negation: tuple[int, int, int] | None = None  # Its start, its end and its reach.
    introduced, introduced_at, read_to = "", 0, 0
    for index, (start, end, sense) in enumerate(matches):
        if start < read_to:
            continue
        claims = sense.claims
        if sense.copies:
            slot = introduced if start - introduced_at <= _REACH_OF_INTRODUCTION else ""
            claims = _placed(sense.copies, expected, slot)
            if not claims[0].values:
                value = written(text, start, end, lexicon)
                claims = (claim(claims[0].slot, (value,), Strength.SUGGESTS),)
            if not slot:
                # A negation passes over a name, as in "nobody calls Cotto cheap", unless it is "not near Cotto".
                found.append((start, end, claims[0]))
                continue
        elif role := sense.role:
            if role == "introduction":
                introduced, introduced_at = sense.introduces, end
                following = matches[index + 1 : index + 3]
                if following and following[0][2].copies and following[0][0] - end <= _REACH_OF_INTRODUCTION:
                    continue
                if not (name := _new_name(text, words, end, following, lexicon)):
                    continue
                start, end, read_to = *name, name[1]
                claims = (claim(introduced, (written(text, start, end, lexicon),), Strength.SUGGESTS),)
            elif role == "retraction":
                _retract(found, words, start, end, lexicon)
            elif role != "ignored":
                doubled = negation and _is_doubled(negation, role, start, words)
                negation = None if doubled else (start, end, _REACH[role])
        if negation is None:
            for stated in claims:
                found.append((start, end, stated))
        elif claims:
            negation = _negate(negation, (start, end, claims), words, found, lexicon)
    return found


def written(text: str, start: int, end: int, lexicon: Lexicon) -> str:
    spans = lexicon.speller.spans(text)[start:end]
    return " ".join(text[spans[0][0] : spans[-1][1]].translate(dict.fromkeys(b"[]")).split())


@lru_cache(2**14)
def _placed(copies: tuple[Claim, ...], expected: Expected, introduced: str) -> tuple[Claim, ...]:
    """A name fills the slot that the meaning gives it, or else the one it is introduced as, or else its own."""
    best, best_rank = copies[0], 0
    for copy in copies:
        rank = 2 * ((copy.slot, *copy.values) in expected.items) + (copy.slot == introduced)
        if rank > best_rank:
            best, best_rank = copy, rank
    return (best,)


def _reaches(negation: tuple[int, int, int], start: int, words: list[str]) -> bool:
    _, end, reach = negation
    return start - end <= reach and _OUT_OF_SCOPE.isdisjoint(words[end:start])


def _is_doubled(negation: tuple[int, int, int], role: str, start: int, words: list[str]) -> bool:
    """Two negations cancel in "not non-smoking" and "not true that it is not", but not in "not … nor"."""
    cancels = role == "prefix" or not english.FRAMES.isdisjoint(words[negation[1] : start])
    return cancels and _reaches(negation, start, words)


def _negate(
    negation: tuple[int, int, int],
    match: tuple[int, int, tuple[Claim, ...]],
    words: list[str],
    found: list[Mention],
    lexicon: Lexicon,
) -> tuple[int, int, int] | None:
    """Add the claims, negated if the negation reaches them. Gives what is left of the negation."""
    start, end, claims = match
    if not _reaches(negation, start, words):
        found += [(start, end, stated) for stated in claims]
        return None
    opposites = [lexicon.negated(stated) for stated in claims]
    between = words[negation[1] : start]
    is_direct = len(between) <= _REACH_OF_DENIAL and english.JUDGEMENTS.isdisjoint(between)
    is_switch = opposites[0].values and opposites[0].strength >= claims[0].strength
    if not is_switch and not (is_direct and claims[0].strength >= Strength.SAYS):
        # "Not a restaurant for children" is still a restaurant.
        found += [(start, end, stated) for stated in claims]
        return negation
    found += [(negation[0], end, opposite) for opposite in opposites]
    following = [word for word in words[end : end + 2] if word != ","][:1]
    if english.CONTINUE_NEGATION.isdisjoint(following):
        return None
    return negation[0], end + 1 + (words[end] == ","), _REACH_OF_DENIAL


def _retract(found: list[Mention], words: list[str], start: int, end: int, lexicon: Lexicon) -> None:
    for index in reversed(range(len(found))):
        first, last, stated = found[index]
        if "." in words[last:start]:
            return
        if stated.strength == Strength.SAYS and (opposite := lexicon.negated(stated)).values:
            # "If you want it cheap, look elsewhere" takes back a wish, unlike "no children, so go elsewhere".
            if last == start or (words[first] not in english.NEGATING_WORDS and not _WISHES.isdisjoint(words[:first])):
                found[index] = (first, end, opposite)
            return


def _new_name(
    text: str, words: list[str], start: int, following: list[Match], lexicon: Lexicon
) -> tuple[int, int] | None:
    """Capitalised words after an introduction, unless the domain knows them as a whole."""
    opening = next((word[:2] for word in words[start : start + 2] if word != "the"), "")
    if opening.title() not in text and opening.upper() not in text and text.isascii():
        return None
    initials = [text[first] for first, _ in lexicon.speller.spans(text)]
    if sum(map(str.islower, initials)) < sum(map(str.isupper, initials)) / 4:
        return None
    if words[start : start + 1] == ["the"] and initials[start].islower():
        start += 1
    end = start
    for position in range(start, len(words)):
        if initials[position].isupper() and words[position].isalpha():
            end = position + 1
        elif (
            end != position or end == start or (words[position] not in _INSIDE_NAMES and words[end - 1] not in _TITLES)
        ):
            break
    if all(word in lexicon.ordinary or word == "the" for word in words[start:end]):
        return None
    is_known = any(
        first < end and (sense.copies or (first <= start + 1 and last >= end)) for first, last, sense in following
    )
    return None if is_known else (start, end)
