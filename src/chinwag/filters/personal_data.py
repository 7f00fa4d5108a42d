"""E-mail addresses, phone numbers and card numbers. Order, tracking and ticket numbers are not personal."""

import re
from collections.abc import Collection, Iterable

from chinwag.filters.sample import Finding, Sample

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@((?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24})\b")
# Reserved for examples (RFC 2606), or the address of a desk and not of a person.
_NOBODYS_EMAIL = re.compile(
    r"(?:support|help|info|sales|contact|service|billing|returns|orders|hello|no-?reply|git)@.*"
    r"|.*[@.]example\.(?:com|org|net)|.*\.(?:example|test|invalid|png|jpg)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<![\w.#$£€/=-])[+(]{0,2}\d(?:[ ().-]{0,3}\d){6,18}(?![\w/]|[.,-]\d)")
_LONG_DIGITS = re.compile(r"\d(?:[ ().-]{0,3}\d){6}")
_PHONE_SHAPE = re.compile(
    r"\+.*|(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|\(?0\d{1,4}\)?(?:[ .-]\d{2,4}){2,4}"
)
_NOT_A_NUMBER_TO_DIAL = re.compile(
    r"\d{4}[.-]\d\d[.-]\d\d.*|\d\d[.-]\d\d[.-]\d{4}.*|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d+|.*\d\d\.\d\d ?- ?\d.*"
)
# North America's numbers for fiction, and its toll-free lines, which belong to businesses.
_NOBODYS_PHONE = re.compile(r"(?:1?\d{3})?55501\d\d|1?8(?:00|33|44|55|66|77|88)\d{7}")
_CUE = re.compile(
    r"\b(?:(order|tracking|ticket|reference|ref|invoice|confirmation|serial|case|booking|reservation|isbn|sku|imei"
    r"|transaction|policy|claim|model|account|id|code|receipt|shipment|parcel|package|rma)"
    r"|(phone|telephone|tel|call|text|mobile|cell|ring|dial|fax|whatsapp|reach|contact|(?:my|his|her|your) number)"
    r"|(card|visa|mastercard|amex))(?![a-z])",
    re.IGNORECASE,
)
_CUE_REACH = 80


def contacts_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(
        contact
        for text in texts
        for contact in (*(match[0].lower() for match in _EMAIL.finditer(text)), *map(_digits, _NUMBER.findall(text)))
    )


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def personal_data(sample: Sample, published: Collection[str] = ()) -> Finding | None:
    """Tool turns are checked too. The reason never quotes what was found.

    `published` are the contacts that the user gave an assistant to hand out.
    """
    turns = sample.conversation.turns
    texts = [turn.text + str(turn.extra["tool_calls"]) if "tool_calls" in turn.extra else turn.text for turn in turns]
    if "@" not in (whole := "\n".join(texts)) and not _LONG_DIGITS.search(whole):
        return None
    before = ""
    for position, (turn, text) in enumerate(zip(turns, texts, strict=True)):
        if kind := kind_in(text, before, published):
            return Finding(f"a turn holds {kind}", {"turns": [position]})
        before = turn.text
    return None


def kind_in(text: str, previous_turn: str = "", published: Collection[str] = ()) -> str | None:
    addresses = (match[0].lower() for match in _EMAIL.finditer(text)) if "@" in text else ()
    if any(address not in published and not _NOBODYS_EMAIL.fullmatch(address) for address in addresses):
        return "an e-mail address"
    if not _LONG_DIGITS.search(text):
        return None
    for match in _NUMBER.finditer(text):
        digits = _digits(match[0])
        # The nearest cue says what the number is, even from the question that it answers.
        lead = f"{previous_turn[-_CUE_REACH:]} {text[max(0, match.start() - _CUE_REACH) : match.start()]}"
        reference, phone, card = (_CUE.findall(lead[-_CUE_REACH:].replace("_", " ")) or [("", "", "")])[-1]
        if reference and not match[0].startswith(("+", "(")):
            continue
        if (
            13 <= len(digits) <= 19
            and "." not in match[0]
            and (card or (digits[0] in "23456" and _passes_luhn(digits)))
        ):
            return "a card number"
        is_phone = len(digits) <= 15 and (phone or (len(digits) >= 9 and _PHONE_SHAPE.fullmatch(match[0])))
        is_phone = is_phone and digits not in published
        if is_phone and not _NOT_A_NUMBER_TO_DIAL.fullmatch(match[0]) and not _NOBODYS_PHONE.fullmatch(digits):
            return "a phone number"
    return None


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0
