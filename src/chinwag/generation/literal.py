"""A commonsense triple as plain sentences."""

import re
from collections.abc import Mapping

_PERSON = re.compile(r"\b(?i:person ?([xyz]))(?:(?<=[XYZ])s)?\b|\b([XYZ])\b(?!-)")
_SUBJECT = re.compile(r"^(?i:the person|he|she|they|PersonX|person x|X) ")
_BE = re.compile(r"^(?:is|was|to be|be|feels?|felt|seen as) ")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    be:was become:became begin:began break:broke bring:brought build:built buy:bought catch:caught choose:chose
    come:came cut:cut dig:dug do:did draw:drew drink:drank drive:drove eat:ate fall:fell feed:fed feel:felt
    fight:fought find:found fly:flew forget:forgot get:got give:gave go:went grow:grew hang:hung have:had hear:heard
    hide:hid hit:hit hold:held hurt:hurt keep:kept know:knew lay:laid lead:led leave:left lend:lent let:let lose:lost
    make:made meet:met pay:paid put:put quit:quit read:read ride:rode ring:rang run:ran say:said see:saw seek:sought
    sell:sold send:sent set:set shut:shut sing:sang sit:sat sleep:slept speak:spoke spend:spent stand:stood
    steal:stole swim:swam take:took teach:taught tell:told think:thought throw:threw understand:understood wake:woke
    wear:wore win:won write:wrote
    """.split()
)


def people_in(*parts: str) -> list[str]:
    """X, and Y and Z if they appear."""
    return sorted({"X", *((found[1] or found[2]).upper() for part in parts for found in _PERSON.finditer(part))})


def with_names(text: str, names: Mapping[str, str]) -> str:
    return _PERSON.sub(lambda found: names[(found[1] or found[2]).upper()], text)


def inference_sentence(relation: str, tail: str) -> str:
    """What a relation and its tail say of PersonX."""
    tail = _SUBJECT.sub("", tail)
    tail = tail if _PERSON.match(tail) else tail[0].lower() + tail[1:]
    if relation in ("xAttr", "xReact"):
        state = _BE.sub("", tail)
        return f"PersonX is {state}" if relation == "xAttr" else f"Now PersonX feels {state}"
    if _PERSON.match(tail):
        return tail
    verb, _, rest = re.sub(r"^(?:wants? |wanted |needs? )?to ", "", tail).partition(" ")
    if relation == "xEffect":
        return f"Now PersonX {'is going to ' if tail.startswith('to ') else ''}{verb} {rest}".strip()
    is_thing = verb in ("a", "an", "the", "some", "more", "for") or not (rest or tail.startswith("to "))
    if relation == "xNeed":
        return f"PersonX {f'needed {verb}' if is_thing else _past(verb)} {rest}".strip()
    return f"{'Now ' * (relation == 'xWant')}PersonX wants {'' if is_thing else 'to '}{verb} {rest}".strip()


def literal(head: str, relation: str, tail: str) -> str:
    inferred = inference_sentence(relation, tail)
    if relation == "xIntent":
        return f"{head} because {inferred}."
    return f"{inferred}. {head}." if relation in ("xAttr", "xNeed") else f"{head}. {inferred}."


def _past(verb: str) -> str:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if verb == "not":
        return "did not"
    # People also wrote tails as "goes to the shop" and "went to the shop".
    if verb in _IRREGULAR.values() or re.search(r"(?:[^e]ed|[^s]s)$", verb):
        return verb
    if re.fullmatch(r"[^aeiou]*[aeiou][bdgmnpt]", verb):
        return f"{verb}{verb[-1]}ed"
    return re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"
