"""Patterns over words. All are matched in one pass, by an automaton that is built as texts need it."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from chinwag.errors import InputError
from chinwag.reading.english import NUMBERS
from chinwag.reading.words import number, plain_words

MAX_DEPTH = 20
MAX_WORDS = 200_000
_GAP = 4
_TOKEN = re.compile(r"<[\w-]+>|\d+(?:\.\d+)?\.\.\d+(?:\.\d+)?|\\\?|#+|[()|?~]|[^\s()|?~<#\\]+|\S")


@cache
@dataclass(frozen=True, eq=False)
class _Between:
    low: float
    high: float

    def __contains__(self, word: Any) -> bool:
        return (amount := number(word)) is not None and self.low <= amount <= self.high


@cache
@dataclass(frozen=True, eq=False)
class _Digits:
    """A number of so many digits, or any number if that is one."""

    count: int

    def __contains__(self, word: Any) -> bool:
        return word[:1].isdecimal() and self.count in (1, len(word))


@dataclass(frozen=True, eq=False)
class _Filler:
    stops: frozenset[str]

    def __contains__(self, word: Any) -> bool:
        return word.isalpha() and word not in self.stops


@dataclass(frozen=True)
class _Choice:
    options: Sequence[Sequence[_Item]]


_Test = str | Container[str]
_Item = _Test | _Choice


class _Step:
    """A word to match and the steps that may follow it, or, with no test, the end of a pattern."""

    __slots__ = ("following", "label", "test")

    def __init__(self, test: _Test | None, following: Sequence[_Step], label: Any = None) -> None:
        self.test, self.following, self.label = test, following, label


class _State(dict[str, "_State | None"]):
    """The steps that are open after some words. It maps the next word to the next state."""

    __slots__ = ("_matcher", "_next", "_steps", "sense")

    def __init__(self, steps: Iterable[_Step], sense: Any, matcher: Matcher[Any, Any]) -> None:
        self.sense, self._matcher = sense, matcher
        self._steps: dict[_Test, list[_Step]] = defaultdict(list)
        self._next: dict[frozenset[_Test], _State | None] = {frozenset(): None}
        for step in steps:
            if step.test is not None:
                self._steps[step.test] += step.following

    def __missing__(self, word: str) -> _State | None:
        passed = frozenset(filter(self._steps.__contains__, self._matcher.tests_passed_by(word)))
        if passed not in self._next:
            self._next[passed] = self._matcher.state(
                frozenset(chain.from_iterable(map(self._steps.__getitem__, passed)))
            )
        state = self[word] = self._next[passed]
        return state


class Matcher[Label: Hashable, Sense]:
    """`sense_of` is handed the labels of all the patterns that match the same words."""

    def __init__(
        self, lists: Mapping[str, Sequence[str]], stops: Iterable[str], sense_of: Callable[[list[Label]], Sense]
    ) -> None:
        self._lists, self._sense_of = lists, sense_of
        self._parsed: dict[str, _Item] = {}
        self._starts: list[_Step] = []
        self._states: dict[frozenset[_Step], _State] = {}
        self._root: _State | None = None
        self._size = 0
        self._tests: set[_Test] = set()
        self._sets_with: dict[str, list[_Test]] = defaultdict(list)
        self._rules: list[Container[str]] = []
        self.tests_passed_by = lru_cache(2**16)(self._tests_passed_by)
        self.vocabulary: set[str] = set()
        self._gap: _Item = _Choice([[]])
        filler = _Filler(frozenset(word for stop in stops for word in self._single_words(self._parse(stop, 0))))
        for _ in range(_GAP):
            self._gap = _Choice([[], [filler, self._gap]])

    def add(self, pattern: str, label: Label) -> None:
        try:
            end = _Step(None, (), (len(self._starts), label))
            starts = self._link(self._parse(pattern, 0), [end])
            if end in starts:
                raise InputError("it can match no words at all")
        except InputError as error:
            raise InputError(f"the pattern '{pattern}' is wrong: {error}") from None
        self._starts += starts

    def add_words(self, words: Sequence[str], label: Label) -> None:
        self.vocabulary.update(words)
        step = _Step(None, (), (len(self._starts), label))
        for word in reversed(words):
            step = _Step(word, [step])
        self._starts += [step] if words else []

    def scan(self, words: list[str]) -> list[tuple[int, int, Sense]]:
        """The longest match at each place, from the left, none overlapping."""
        if self._root is None:
            self._root = self.state(frozenset(self._starts))
        matches, root, start, count = [], self._root, 0, len(words)
        # Every text ends a sentence, and no pattern matches the empty word after that.
        words = [*words, ".", ""]
        while start < count:
            state = root[words[start]]
            end = position = start + 1
            if state is not None:
                sense = state.sense
                while (state := state[words[position]]) is not None:
                    position += 1
                    if state.sense is not None:
                        end, sense = position, state.sense
                if sense is not None:
                    matches.append((start, end, sense))
            start = end
        return matches

    def _tests_passed_by(self, word: str) -> list[_Test]:
        """A number in words passes for its digits."""
        spellings = [word, NUMBERS[word]] if word in NUMBERS else [word]
        sets = [test for spelling in spellings for test in self._sets_with.get(spelling, ())]
        return [*spellings, *sets, *(test for test in self._rules if word in test or spellings[-1] in test)]

    def state(self, steps: frozenset[_Step]) -> _State:
        if steps not in self._states:
            ends = sorted((step.label for step in steps if step.test is None), key=lambda label: label[0])
            sense = self._sense_of([label for _, label in ends]) if ends else None
            self._states[steps] = _State(steps, sense, self)
        return self._states[steps]

    def _link(self, item: _Item, following: list[_Step]) -> list[_Step]:
        if not isinstance(item, _Choice):
            self._size += 1
            if self._size > MAX_WORDS:
                raise InputError(f"with their lists filled in, the patterns pass the limit of {MAX_WORDS:,} words")
            self._register(item)
            return [_Step(item, following)]
        starts: list[_Step] = []
        for option in item.options:
            steps = following
            for part in reversed(option):
                steps = self._link(part, steps)
            starts += steps
        return list(dict.fromkeys(starts))

    def _register(self, test: _Test) -> None:
        if test not in self._tests and not isinstance(test, str):
            self._tests.add(test)
            if isinstance(test, frozenset):
                for word in test:
                    self._sets_with[word].append(test)
            else:
                self._rules.append(test)

    def _single_words(self, item: _Item) -> Iterable[str]:
        if isinstance(item, _Choice):
            return [word for option in item.options if len(option) == 1 for word in self._single_words(option[0])]
        return item if isinstance(item, frozenset) else [item] if isinstance(item, str) else []

    def _parse(self, pattern: str, depth: int) -> _Item:
        groups: list[list[list[_Item]]] = [[[]]]
        for token in _TOKEN.findall(pattern):
            sequence = groups[-1][-1]
            if depth + len(groups) > MAX_DEPTH:
                raise InputError(f"brackets and lists nest more than {MAX_DEPTH} deep, or a list names itself")
            if token == "(":
                groups.append([[]])
            elif token == "|":
                groups[-1].append([])
            elif token == ")" and len(groups) > 1:
                closed = _choice(groups.pop())
                groups[-1][-1].append(closed)
            elif token == "?" and sequence:
                sequence.append(_Choice([[], [sequence.pop()]]))
            elif token in ")?<":
                raise InputError(f"'{token}' is out of place")
            else:
                sequence += self._items(token, depth + len(groups))
        if len(groups) > 1:
            raise InputError("a '(' is never closed")
        return _choice(groups[0])

    def _items(self, token: str, depth: int) -> Sequence[_Item]:
        if token == "~":
            return [self._gap]
        if token[0] == "#":
            return [_Digits(len(token))]
        if token[0] == "<":
            if (name := token[1:-1]) not in self._lists:
                raise InputError(f"there is no list called '{name}' under [lists]")
            if name not in self._parsed:
                self._parsed[name] = self._parse("|".join(self._lists[name]), depth)
            return [self._parsed[name]]
        if ".." in token and all(end.replace(".", "", 1).isdecimal() for end in token.split("..", 1)):
            return [_Between(*map(float, token.split("..")))]
        words = plain_words(token)
        self.vocabulary.update(words)
        return words


def _choice(options: list[list[_Item]]) -> _Item:
    """Options of one word each become a set, which is one step to match."""
    words: set[str] = set()
    rest: list[Sequence[_Item]] = []
    for option in options:
        if len(option) == 1 and isinstance(option[0], str | frozenset):
            words.update([option[0]] if isinstance(option[0], str) else option[0])
        else:
            rest.append(option)
    if not words:
        return _Choice(rest)
    either = frozenset(words) if len(words) > 1 else min(words)
    return _Choice([[either], *rest]) if rest else either
