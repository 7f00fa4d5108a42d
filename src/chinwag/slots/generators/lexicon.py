"""What a generator can be told and what it can write: meanings and texts as numbers, and back."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise

import msgspec

from chinwag.meaning import Fact

Facts = tuple[Fact, ...]
"""A meaning's slots and values, in order. The act is the value of the slot `ACT`."""

ACT = ""
END, UNKNOWN = 0, 1

_FEWEST_VALUES_TO_COPY = 10
_QUOTED_SHARE_TO_COPY = 0.6
# The output layer is most of a step's work, and beam search never chooses the rarest words.
_TOKEN_COVERAGE = 0.99
_SHARE_TO_EXPECT = 0.97
_ITEM_BREAK = ", "

_PLACEHOLDER = re.compile("⟦[^⟧]*⟧")
# A token keeps the space before it, so that joining tokens gives the corpus's own spacing.
_TOKEN = re.compile(rf" ?(?:{_PLACEHOLDER.pattern}|[£$€]?\w+(?:(?:[-']|\.(?=\d))\w+)*|\S)")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?] ))\w")


class Plan(msgspec.Struct, frozen=True):
    """A meaning with placeholders for the values that are copied into the text."""

    features: tuple[str, ...]
    fillers: dict[str, str]

    @property
    def act(self) -> str:
        return self.features[0]


class Planner(msgspec.Struct, frozen=True):
    copied: list[str]
    """Slots whose values are copied into the text, so that any value will do."""
    reworded: list[str]
    """Values of those slots that texts put in other words, such as "dontcare"."""
    lists: list[str]
    """Slots whose value is a list of items."""

    @classmethod
    def learn(cls, examples: Iterable[tuple[Facts, str]], copy: Collection[str] = ()) -> Planner:
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        quoted: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for facts, text in examples:
            lowered = text.lower()
            for slot, value in facts:
                if slot != ACT and value:
                    seen[slot][value] += 1
                    quoted[slot][value] += value.lower() in lowered
        copied, reworded, lists = [], set(), []
        for slot, counts in sorted(seen.items()):
            unquoted = {value for value, count in counts.items() if count >= 5 and quoted[slot][value] < count / 4}
            usual = sum(count for value, count in counts.items() if value not in unquoted)
            is_open = len(counts) - len(unquoted) >= _FEWEST_VALUES_TO_COPY
            listed = sum(count - quoted[slot][value] for value, count in counts.items() if _ITEM_BREAK in value)
            if slot not in copy and listed > counts.total() / 10:
                lists.append(slot)
            elif slot in copy or (is_open and quoted[slot].total() >= _QUOTED_SHARE_TO_COPY * usual):
                copied.append(slot)
                reworded |= unquoted
        return cls(copied, sorted(reworded), lists)

    def plan(self, facts: Facts) -> Plan:
        mentions: Counter[str] = Counter()
        features, fillers = [], {}
        for slot, value in facts:
            mentions[slot] += 1
            for item in value.split(_ITEM_BREAK) if slot in self.lists else [value]:
                feature = f"{slot}[{item}]"
                if item and slot in self.copied and item not in self.reworded:
                    feature = f"⟦{slot.lower()} {mentions[slot]}⟧"
                    fillers[feature] = item
                # Second mentions come after all the first, so that a comparison keeps its two sides apart.
                features.append((mentions[slot], slot, feature))
        return Plan(tuple(feature for *_, feature in sorted(features)), fillers)

    def explain(self, feature: str, plan: Plan) -> str:
        """A feature in the user's terms."""
        if _PLACEHOLDER.fullmatch(feature):
            slot, _, mention = feature[1:-1].rpartition(" ")
            return f"{slot}[{plan.fillers.get(feature, '')}]" + f" as {slot} number {mention}" * (mention != "1")
        if feature.startswith(f"{ACT}["):
            return f"the act {feature[1:-1]}" if feature[1:-1] else "a meaning with no act"
        return feature


@cache
def _mention(value: str) -> re.Pattern[str]:
    """Finds a value whose case, accents or article the writer changed."""
    bare = value.lower().removeprefix("the ")
    letters = (f"[{re.escape(letter + unicodedata.normalize('NFD', letter)[0])}]" for letter in bare)
    article = "(?:the )?" if len(bare) < len(value) else ""
    return re.compile(rf"(?<![\w⟦]){article}{''.join(letters)}(?!\w|[^⟦]*⟧)", re.IGNORECASE)


def delexicalise(text: str, plan: Plan) -> list[str]:
    """The text's tokens, with placeholders for the plan's values."""
    text = " ".join(text.replace("⟦", "[").split())
    waiting = sorted(plan.fillers.items(), key=lambda filler: -len(filler[1]))
    while waiting:
        placeholder, value = waiting.pop(0)
        shared = any(value == other for _, other in waiting)
        text = _mention(value).sub(placeholder.replace("\\", r"\\"), text, count=int(shared))
    return _TOKEN.findall(f" {text}")


def _expected_placeholders(plans: Sequence[Plan]) -> dict[str, list[str]]:
    acts = Counter(plan.act for plan in plans)
    expected = defaultdict(list)
    for (act, placeholder), count in Counter((plan.act, name) for plan in plans for name in plan.fillers).items():
        if count >= _SHARE_TO_EXPECT * acts[act]:
            expected[act].append(placeholder)
    return dict(expected)


class Lexicon(msgspec.Struct, dict=True):
    planner: Planner
    features: list[str]
    words: list[str]
    capitalises: bool
    longest: int
    expected: dict[str, list[str]]
    """For each act, the placeholders that it hardly ever lacks. Without one, a generator rambles."""

    @classmethod
    def learn(cls, planner: Planner, plans: Sequence[Plan], texts: Sequence[list[str]]) -> Lexicon:
        features = sorted({feature for plan in plans for feature in plan.features})
        counts = Counter(token.lower() for text in texts for token in text)
        kept = {token.lower() for feature in features for token in _TOKEN.findall(" " + feature.partition("[")[2][:-1])}
        uncovered = (1 - _TOKEN_COVERAGE) * counts.total()
        words = []
        for word, count in reversed(counts.most_common()):
            uncovered -= count
            if uncovered < 0 or word in kept or _PLACEHOLDER.search(word):
                words.append(word)
        inside = Counter(token for text in texts for before, token in pairwise(text) if before[-1] not in ".!?")
        spelling = {token.lower(): token for token, _ in reversed(inside.most_common())}
        starts = Counter(text[0][1].isupper() for text in texts if text[0][1].isalpha())
        return cls(
            planner,
            features,
            ["", "", *(spelling.get(word, word) for word in reversed(words))],
            capitalises=starts[True] > starts[False],
            longest=max(map(len, texts)),
            expected=_expected_placeholders(plans),
        )

    @cached_property
    def feature_numbers(self) -> dict[str, int]:
        """From 1, since 0 is padding."""
        return {feature: number for number, feature in enumerate(self.features, 1)}

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return {word.lower(): number for number, word in enumerate(self.words)}

    @cached_property
    def placeholders(self) -> dict[int, list[int]]:
        """For the index of each feature that is a placeholder, the words that write it: with a space, or without."""
        return {
            index: [number for number, word in enumerate(self.words) if word.strip() == feature]
            for index, feature in enumerate(self.features)
            if _PLACEHOLDER.fullmatch(feature)
        }

    def unseen(self, plan: Plan) -> list[str]:
        return [feature for feature in plan.features if feature not in self.feature_numbers]

    def lacking(self, plan: Plan) -> list[str]:
        return [placeholder for placeholder in self.expected.get(plan.act, ()) if placeholder not in plan.fillers]

    def number_plan(self, plan: Plan) -> tuple[int, ...]:
        return tuple(self.feature_numbers[feature] for feature in plan.features)

    def number_text(self, tokens: Iterable[str]) -> list[int]:
        return [*(self._word_numbers.get(token.lower(), UNKNOWN) for token in tokens), END]

    def write(self, numbers: Iterable[int], plan: Plan) -> str:
        text = "".join(self.words[number] for number in numbers).strip()
        for placeholder, value in plan.fillers.items():
            # "the" before "The Mill", and "food" after "Fast food", would be said twice.
            first, last = (re.escape(value.split()[end]) for end in (0, -1))
            around = rf"(?i)(?:\b{first} )?({re.escape(placeholder)})(?: {last}\b)?"
            text = re.sub(around, r"\1", text) if " " in value else text
        if self.capitalises:
            text = _SENTENCE_START.sub(lambda letter: letter[0].upper(), text)
        return _PLACEHOLDER.sub(lambda placeholder: plan.fillers[placeholder[0]], text)
