"""A meaning split in two: its shape, which stage 1 draws, and the spans of text that fill it in."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from chinwag.errors import InputError
from chinwag.meaning import Meaning, notation_of, parse
from chinwag.meaning.notations import INTENT, NOTATIONS

Span = tuple[int, int]

SPOKEN = frozenset({"slot", "part", "literal"})
_MAX_NODES = 200
_INTENT = re.compile(r"[^()\[\]{}]{1,200}")
_NUMBER = re.compile(r"(\d+)(L?)")
_TOP_WORD = re.compile(r"\d+(?:[.,/]\d+|st|nd|rd|th)*|\w+(?:-\w+|['’]t\b)*|['’]\w+|\S")
_TYPE_NAME = re.compile(r"[^\s^()#]+")
# An operator such as ?= takes other arguments in each place, so its name says where it stands.
_UNDER = " under "


class Node(msgspec.Struct, frozen=True, array_like=True):
    kind: str
    """At the root, a notation's name. Below it, one of these.

    Spoken, with a span: `slot`; `part`, an act that fills part of a slot; `literal`, a Lispress string or number.
    Unspoken: `act`; `key`, a slot whose value the text does not hold; `value`, such a value as it is written.
    """
    name: str
    children: tuple[Node, ...] = ()
    span: Span | None = None

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.name}"

    @staticmethod
    def of(label: str, children: tuple[Node, ...] = (), span: Span | None = None) -> Node:
        kind, _, name = label.partition(":")
        return Node(kind, name, children, span)

    def shape(self) -> Node:
        return Node(self.kind, self.name, tuple([child.shape() for child in self.children]))

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


BARE = Node("none", "")
"""The tree of an utterance with no meaning."""


class Labelled(NamedTuple):
    text: str
    tree: Node = BARE


def tree_of(text: str, written: str | None) -> Node:
    if not written or not written.strip():
        return BARE
    notation = INTENT if _INTENT.fullmatch(written) else notation_of(written)
    meaning = INTENT.parse(written) if notation is INTENT else parse(written)
    finder = _Finder(text)
    if notation.name == "top":
        children = _top(meaning, finder).children
    elif notation.name == "lispress":
        children = _lispress(meaning, finder, "").children
    else:
        slots = [_flat_slot(slot, value, finder) for slot, value in meaning.facts]
        children = tuple(sorted(slots, key=lambda slot: slot.span or (len(text), 0)))
    # Without slots, ViGGO's and RNNLG's acts look alike.
    kind = "viggo" if notation.name == "rnnlg" and not children else notation.name
    tree = Node(kind, meaning.label, children)
    if sum(1 for _ in tree.walk()) > _MAX_NODES:
        raise InputError(f"the meaning has more than {_MAX_NODES} parts")
    return tree


def _lowered(text: str) -> str:
    """Of the same length, which `lower` does not promise."""
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


class _Finder:
    """Finds values in a text, each in a place of its own."""

    def __init__(self, text: str) -> None:
        self._text = _lowered(text)
        self._taken: list[Span] = []
        self._position = 0

    def anywhere(self, value: str) -> Span | None:
        return self._search(value, 0)

    def next(self, word: str) -> Span:
        start = self._position + self._text.startswith(" ", self._position)
        span = (start, start + len(word)) if self._text.startswith(_lowered(word), start) else self._search(word, start)
        if not span:
            raise InputError("the meaning has words that the text lacks")
        self._position = span[1]
        return span

    def _search(self, value: str, start: int) -> Span | None:
        value = " ".join(_lowered(value).split())
        found = []
        while value and (start := self._text.find(value, start)) >= 0:
            end = start + len(value)
            if not any(start < last and first < end for first, last in self._taken):
                found.append((self._splits_word(start) + self._splits_word(end), start, end))
            start += 1
        if not found or (min(found)[0] and value.isdigit()):
            return None
        self._taken.append(span := min(found)[1:])
        return span

    def _splits_word(self, position: int) -> bool:
        pair = self._text[max(0, position - 1) : position + 1]
        return len(pair) == 2 and (pair.isalpha() or pair.isdigit())


def _top(meaning: Meaning, finder: _Finder) -> Node:
    children, spans = [], []
    for child in meaning.children:
        if child.kind in ("word", "value"):
            spans += [finder.next(word) for word in child.label.split()]
        else:
            children.append(node := _top(child, finder))
            spans += [node.span] if node.span else []
    span = (spans[0][0], spans[-1][1]) if spans else None
    if meaning.kind == "slot" and not span:
        raise InputError("a slot holds no words")
    if meaning.kind == "slot" and len(meaning.children) == 1 and children and children[0].kind == "part":
        children = [Node("act", children[0].name, children[0].children)]
    return Node("slot" if meaning.kind == "slot" else "part", meaning.label, tuple(children), span)


def _flat_slot(slot: str, value: str, finder: _Finder) -> Node:
    span = finder.anywhere(value)
    return Node("slot", slot, (), span) if span else Node("key", slot, (Node("value", value),))


def _lispress(meaning: Meaning, finder: _Finder, under: str) -> Node:
    if meaning.kind == "act":
        is_operator = not any(map(str.isalpha, meaning.label))
        children = tuple(
            _lispress(child, finder, under if is_operator else meaning.label) for child in meaning.children
        )
        return Node("act", meaning.label + (_UNDER + under) * is_operator, children)
    if meaning.spelling and (span := finder.anywhere(meaning.label)):
        return Node("literal", "string", (), span)
    if not meaning.spelling and (number := _NUMBER.fullmatch(meaning.label)) and (span := finder.anywhere(number[1])):
        return Node("literal", "long" if number[2] else "number", (), span)
    return Node("value", meaning.spelling or meaning.label)


def written(text: str, tree: Node) -> str | None:
    """The meaning in its notation."""
    if tree.kind == BARE.kind:
        return None
    meaning = _top_meaning(text, tree, (0, len(text))) if tree.kind == "top" else _meaning(text, tree)
    return NOTATIONS[tree.kind].write(meaning)


def _top_meaning(text: str, node: Node, span: Span) -> Meaning:
    children: list[Meaning] = []
    position, end = span
    for child in node.children:
        own = child.span or (position, end)
        children += [*_words(text[position : own[0]]), _top_meaning(text, child, own)]
        position = own[1]
    return Meaning("slot" if node.kind == "slot" else "act", node.name, (*children, *_words(text[position:end])))


def _words(text: str) -> list[Meaning]:
    return [Meaning("word", word) for word in _TOP_WORD.findall(text)]


def _meaning(text: str, node: Node) -> Meaning:
    said = text[slice(*node.span)] if node.span else ""
    match node.kind, node.name:
        case "value", _:
            return Meaning("value", node.name)
        case "literal", "string":
            return Meaning("value", said, (), json.dumps(said, ensure_ascii=False))
        case "literal", _:
            return Meaning("value", said + "L" * (node.name == "long"))
        case "slot", _:
            return Meaning("slot", node.name, (Meaning("value", said),))
    children = tuple(_meaning(text, child) for child in node.children)
    return Meaning("slot" if node.kind == "key" else "act", node.name.partition(_UNDER)[0], children)


def functions(tree: Node) -> list[str]:
    """The intents, slots, functions and types that a tree names."""
    names: list[str] = []
    for node in tree.walk():
        if node.kind in ("slot", "key"):
            names.append(f"slot {node.name}")
        elif node.kind not in ("value", "literal", BARE.kind):
            names += _TYPE_NAME.findall(node.name.partition(_UNDER)[0]) if tree.kind == "lispress" else [node.name]
    return names


def anonymised(node: Node) -> Node:
    """Without its values, so that two trees are equal if their graphs match. Named slots may come in any order."""
    if node.kind in ("value", "literal"):
        return Node("value", "")
    children = [] if node.kind == "key" else [anonymised(child) for child in node.children]
    kind = {"part": "act", "key": "slot"}.get(node.kind, node.kind)
    return Node(
        kind,
        node.name,
        tuple(sorted(children, key=linearised) if all(it.kind == "slot" for it in children) else children),
    )


_BELOW = {
    "top": {"top": {"slot"}, "slot": {"act", "part"}, "act": {"slot"}, "part": {"slot"}},
    "lispress": {kind: {"act", "literal", "value"} for kind in ("lispress", "act")},
    **{name: {name: {"slot", "key"}, "key": {"value"}} for name in ("viggo", "rnnlg", "e2e")},
    "intent": {},
    BARE.kind: {},
}


def is_sound(tree: Node) -> bool:
    """Whether a shape that was drawn can be written in its notation."""
    if tree.kind not in _BELOW:
        return False
    for node in tree.walk():
        kinds = [child.kind for child in node.children]
        if not _BELOW[tree.kind].get(node.kind, set()).issuperset(kinds):
            return False
        if (node.kind == "key" or (node.kind == "slot" and "act" in kinds)) and len(kinds) != 1:
            return False
    return True


def linearised(node: Node) -> str:
    return node.label + "".join(f"[{linearised(child)}]" for child in node.children)


def from_linearised(text: str) -> Node | None:
    labels: list[str] = []
    children: list[list[Node]] = [[]]
    for label, closing in re.findall(r"\[([^\[\]]*)|(\][^\[\]]*)", f"[{text}]"):
        if not closing:
            labels.append(label)
            children.append([])
        elif labels and closing == "]":
            node = Node.of(labels.pop(), tuple(children.pop()))
            children[-1].append(node)
        else:
            return None
    return children[0][0] if not labels and len(children[0]) == 1 else None
