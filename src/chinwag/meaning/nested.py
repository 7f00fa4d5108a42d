"""The notations whose trees go deeper than an act's slots: TOP brackets and Lispress."""

import re

import msgspec

from chinwag.meaning.tree import Meaning, MeaningError

MAX_DEPTH = 100

_TOP_TOKEN = re.compile(r"\[(IN|SL):([^\s\[\]]+)|(\])|[^\s\]]+", re.IGNORECASE)
# A type, such as ^(List (Constraint Event)), is one token.
_TYPE = r"\^\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
# A leading # marks sugar, so it cannot start a function's name.
_HEAD = rf'(?:{_TYPE}\s*)?(?:[^\s()"#][^\s()"]*)?'
_LISP_TOKEN = re.compile(rf'(#?\()\s*({_HEAD})|(\))|("(?:[^"\\]|\\.)*")|{_TYPE}|[^\s()"]+|"')


class _Builder:
    """Gathers nodes as their brackets open and close."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._open: list[tuple[Meaning, list[Meaning]]] = []
        self._root: Meaning | None = None

    def open(self, node: Meaning, position: int) -> None:
        if self._root:
            raise MeaningError(self._text, position, "expected nothing after the last bracket")
        if len(self._open) == MAX_DEPTH:
            raise MeaningError(self._text, position, f"nested deeper than the limit of {MAX_DEPTH}")
        self._open.append((node, []))

    def add(self, node: Meaning, position: int) -> None:
        if not self._open:
            raise MeaningError(self._text, position, "this stands outside every bracket")
        self._open[-1][1].append(node)

    def close(self, position: int) -> None:
        if not self._open:
            raise MeaningError(self._text, position, "this bracket was never opened")
        node, children = self._open.pop()
        if node.kind == "slot" and children and all(child.kind == "word" for child in children):
            children = [Meaning("value", " ".join(child.label for child in children))]
        whole = Meaning(node.kind, node.label, tuple(children))
        if self._open:
            self.add(whole, position)
        else:
            self._root = whole

    def root(self) -> Meaning:
        if not self._root:
            raise MeaningError(self._text, len(self._text), "a bracket is never closed")
        return self._root


def parse_top(text: str) -> Meaning:
    builder = _Builder(text)
    for token in _TOP_TOKEN.finditer(text):
        if token[1]:
            builder.open(Meaning("act" if token[1].upper() == "IN" else "slot", token[2]), token.start())
        elif token[3]:
            builder.close(token.start())
        else:
            builder.add(Meaning("word", token[0]), token.start())
    return builder.root()


def write_top(meaning: Meaning) -> str:
    if meaning.kind in ("word", "value"):
        return meaning.label
    opening = f"[{'IN' if meaning.kind == 'act' else 'SL'}:{meaning.label}"
    return " ".join([opening, *map(write_top, meaning.children), "]"])


def parse_lispress(text: str) -> Meaning:
    builder = _Builder(text)
    for token in _LISP_TOKEN.finditer(text):
        if token[1]:
            builder.open(Meaning("act", token[1][:-1] + " ".join(token[2].split())), token.start())
        elif token[3]:
            builder.close(token.start())
        elif token[0].startswith('"'):
            try:
                builder.add(Meaning("value", msgspec.json.decode(token[0]), (), token[0]), token.start())
            except msgspec.DecodeError:
                raise MeaningError(text, token.start(), "this string is malformed, or never closed") from None
        else:
            builder.add(Meaning("value", token[0]), token.start())
    return builder.root()


def write_lispress(meaning: Meaning) -> str:
    if meaning.kind != "act":
        return meaning.spelling or meaning.label
    sugar = "#" * meaning.label.startswith("#")
    parts = [meaning.label.removeprefix(sugar), *map(write_lispress, meaning.children)]
    return f"{sugar}({' '.join(filter(None, parts))})"
