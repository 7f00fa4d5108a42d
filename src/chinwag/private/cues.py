"""What stage 2 is told about a tree at each place in the utterance.

A text is a row of stretches, which end where a span opens or closes. Each stretch has a cue: what the whole tree
is about, which span the stretch lies in, and what comes next. A cue is a function of the labels alone, so no list
of labels has to be taken from the data.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from chinwag.meaning.notations import NOTATIONS
from chinwag.private.trees import BARE, SPOKEN, Node, Span

WIDTH = 512
_FLAG = 0.2
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\w+")
_START, _END = ("start",), ("end",)


class Cue(NamedTuple):
    root: str
    unspoken: tuple[str, ...]
    inside: tuple[str, ...]
    """Empty outside every span."""
    before: tuple[str, ...]
    after: tuple[str, ...]
    later: tuple[str, ...]
    """The spans that have not opened yet."""

    @property
    def is_value(self) -> bool:
        return self.before[0] == "open" and self.after[0] == "close"


class _Boundary(NamedTuple):
    opens: bool
    about: tuple[str, ...]
    node: Node


def _boundaries(node: Node, above: tuple[str, ...] = ()) -> Iterator[list[_Boundary]]:
    """For each outermost span under `node`, its boundaries and those within it."""
    for child in node.children:
        within = _boundaries(child, (node.label, *above[:1]))
        if child.kind in SPOKEN:
            near = (node.label, *above[:1]) if child.kind == "literal" else ()
            about = (child.label, *near, *(it.label for it in child.children if it.kind not in SPOKEN))
            yield [
                _Boundary(True, about, child),
                *(it for span in within for it in span),
                _Boundary(False, about, child),
            ]
        else:
            yield from within


def _in_order(tree: Node) -> list[_Boundary]:
    # A program need not name its values in the order of the text.
    spans = sorted(_boundaries(tree), key=lambda span: span[0].node.span or (0, 0))
    return [boundary for span in spans for boundary in span]


def cues_of(tree: Node) -> list[Cue]:
    boundaries = _in_order(tree)
    unspoken = tuple(sorted({it.label for child in tree.children for it in child.walk() if it.kind not in SPOKEN}))
    events = [_START, *(("open" if it.opens else "close", *it.about) for it in boundaries), _END]
    inside: list[tuple[str, ...]] = [()]
    cues = []
    for place in range(len(boundaries) + 1):
        later = tuple(sorted({it.about[0] for it in boundaries[place:] if it.opens}))
        cues.append(Cue(tree.label, unspoken, inside[-1], events[place], events[place + 1], later))
        if place < len(boundaries):
            inside = [*inside, boundaries[place].about] if boundaries[place].opens else inside[:-1]
    return cues


def stretches(text: str, tree: Node) -> list[str]:
    """One for each cue. A space goes with the word after it, as in the model's tokens."""
    text = f" {text}"
    cuts = [0]
    for boundary in _in_order(tree):
        cut = (boundary.node.span or (0, 0))[not boundary.opens] + 1
        cuts.append(max(cuts[-1], cut - (text[cut - 1] == " ")))
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def filled(shape: Node, pieces: Sequence[str]) -> tuple[str, Node]:
    """The text that the stretches make, and the shape with its spans."""
    whole = "".join(pieces)
    text = whole.strip()
    ends = iter(np.cumsum([len(piece) for piece in pieces]) - (len(whole) - len(whole.lstrip())))

    def trimmed(start: int, end: int) -> Span:
        said = text[max(0, start) : max(0, end)]
        start = max(0, start) + len(said) - len(said.lstrip())
        return start, start + len(said.strip())

    def fill(node: Node) -> Node:
        start = int(next(ends)) if node.kind in SPOKEN else None
        children = tuple([fill(child) for child in node.children])
        return Node(node.kind, node.name, children, None if start is None else trimmed(start, int(next(ends))))

    return text, fill(shape)


def context_of(cue: Cue, is_fresh: bool) -> str:
    """The one label that says most about the next token, and whether that token opens the text or a span."""
    if cue.inside:
        return f"{'opening' if is_fresh else 'within'} {cue.inside[:2][-1]}"
    return f"{'first' if is_fresh and cue.before == _START else 'within'} {cue.root}"


def unlabelled(context: str) -> str:
    return f"{'first' if context.startswith('first') else 'within'} {BARE.label}"


def contexts(label: str) -> list[str]:
    is_root = Node.of(label).kind in (*NOTATIONS, BARE.kind)
    return [f"{'first' if is_root else 'opening'} {label}", f"within {label}"]


@lru_cache(2**14)
def _code(*feature: object) -> NDArray[np.float32]:
    """A fixed direction of length 1, nearly at right angles to every other."""
    bits = np.unpackbits(np.frombuffer(shake_128(repr(feature).encode()).digest(WIDTH // 8), np.uint8))
    return np.asarray((2.0 * bits - 1) / WIDTH**0.5, np.float32)


def _bag(role: str, items: Sequence[str]) -> NDArray[np.float32]:
    return np.asarray(sum((_code(role, item) for item in items), np.zeros(WIDTH)) / max(1, len(items)) ** 0.5)


def name_words(labels: Sequence[str]) -> list[str]:
    """PAUSE_TIMER borrows from PAUSE_MUSIC and from CREATE_TIMER."""
    return [word.lower() for label in labels for word in _NAME_PART.findall(label.partition(":")[2])]


@lru_cache(2**14)
def features(cue: Cue, is_fresh: bool) -> NDArray[np.float32]:
    """`is_fresh` says that the stretch has no words yet. The first feature is kept for `what_would_end`."""
    parts = [_bag("after", cue.after[1:] if cue.after[0] == "open" else cue.after[:1])]
    if cue.inside:
        parts += [_bag("inside", cue.inside), 0.6 * _bag("inside word", name_words(cue.inside[:1]))]
        parts += [0.6 * _code(cue.root, cue.inside[0]), 0.6 * _code("inside", cue.is_value)]
    else:
        parts += [_code(cue.root), _bag("root word", name_words([cue.root])), 0.6 * _code(cue.root, cue.before[0])]
        parts += [0.5 * _bag("later", cue.later)]
    parts += [(0.5 if cue.inside else 1) * _bag("unspoken", cue.unspoken)]
    if is_fresh:
        parts += [
            _code(cue.before[0], cue.after[0]),
            _code(cue.before[:2] if cue.inside else (cue.root, cue.after[:2])),
        ]
    vector = np.asarray(sum(parts) / 2, np.float32)
    vector[0] = 0 if is_fresh else -_FLAG if cue.after[0] == "open" else _FLAG
    return vector


def what_would_end(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Whether ending the stretch here would end a word, and whether it would end a phrase."""
    return vectors[..., 0] != 0, vectors[..., 0] > 0
