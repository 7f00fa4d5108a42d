"""A small semantic parser for every notation: an LSTM that writes a tree's labels, and points at their words."""

import logging
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.versioned import read_versioned
from chinwag.private.trees import SPOKEN, Labelled, Node, Span, is_sound, written

log = logging.getLogger(__name__)

FORMAT = 1
FILES = ("parser.json", "parser.safetensors")
_WORD = re.compile(r"[A-Za-z]+|\d+|[^\W\d_A-Za-z]|\S")
_WIDTH, _BATCH, _MOST_ACTIONS = 96, 64, 160
_LEAST_STEPS, _PASSES, _SMALL_CORPUS = 400, 3, 2000
_CLOSE, _UNKNOWN, _IGNORED = 0, 0, -100


class _Vocabulary(msgspec.Struct):
    features: list[str]
    labels: list[str]
    width: int
    format: int = FORMAT


def _features(word: str) -> tuple[str, str]:
    kind = "9" if word.isdigit() else "A" if word[0].isupper() else "a"
    return word.lower(), f"{kind} {word[-2:].lower()}"


def _spans(text: str) -> list[Span]:
    return [word.span() for word in _WORD.finditer(text)]


def _batches(lengths: Sequence[int], order: Sequence[int], size: int) -> list[list[int]]:
    """Texts of one length go together. There is no padding, so no text bears on another's parse."""
    alike: dict[int, list[int]] = {}
    for place in order:
        alike.setdefault(lengths[place], []).append(place)
    return [places[start : start + size] for places in alike.values() for start in range(0, len(places), size)]


class SemanticParser(nn.Module):
    def __init__(self, vocabulary: _Vocabulary) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self._feature_ids = {feature: place for place, feature in enumerate(vocabulary.features, 1)}
        self._label_ids = {label: place for place, label in enumerate(vocabulary.labels, 1)}
        width = vocabulary.width
        self.words = nn.Embedding(len(vocabulary.features) + 1, width)
        self.actions = nn.Embedding(len(vocabulary.labels) + 1, width)
        self.encoder = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(3 * width, 2 * width, batch_first=True)
        self.blend = nn.Linear(4 * width, 2 * width)
        self.choose = nn.Linear(2 * width, len(vocabulary.labels) + 1)
        self.point = nn.Linear(3 * width, 2 * width)
        nn.init.normal_(self.words.weight, std=0.3)

    def _ids(self, text: str) -> list[list[int]]:
        return [[self._feature_ids.get(it, _UNKNOWN) for it in _features(word)] for word in _WORD.findall(text)]

    def _encode(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids.masked_fill(torch.rand(ids.shape) < 0.06, _UNKNOWN)
        states: Tensor = self.encoder(nn.functional.dropout(self.words(ids).sum(2), 0.1, self.training))[0]
        return states

    def _decode(self, words: Tensor, actions: Tensor, places: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Each step is told the last action, and the word that it pointed at, or else the whole text."""
        known = torch.cat([words, words.amax(1, keepdim=True)], 1)
        pointed = known[torch.arange(len(words))[:, None], places.where(places >= 0, -1)]
        states, state = self.decoder(torch.cat([self.actions(actions), pointed], -1), state)
        attended = (states @ words.mT).softmax(-1) @ words
        return self.blend(torch.cat([states, attended], -1)).tanh(), state

    def _pointers(self, words: Tensor, states: Tensor, actions: Tensor) -> Tensor:
        scores: Tensor = self.point(torch.cat([states, self.actions(actions)], -1)) @ words.mT
        return scores

    def _steps(self, node: Node, spans: list[Span]) -> Iterator[tuple[int, int]]:
        within = [
            n for n, (start, end) in enumerate(spans) if node.span and start < node.span[1] and node.span[0] < end
        ]
        yield self._label_ids[node.label], within[0] if within else _IGNORED
        for child in node.children:
            yield from self._steps(child, spans)
        yield _CLOSE, within[-1] if within else _IGNORED

    @classmethod
    def fit(cls, records: Sequence[Labelled], seed: int = 0, passes: int = _PASSES) -> Self:
        counts = Counter(it for record in records for word in _WORD.findall(record.text) for it in _features(word))
        # In a large corpus, words seen once stand in for the unknown ones.
        features = [it for it, count in counts.items() if count > 1 or len(records) < _SMALL_CORPUS]
        labels = sorted({node.label for record in records for node in record.tree.walk()})
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            parser = cls(_Vocabulary(features, labels, _WIDTH))
            parser._train(records, random.Random(seed), passes)
        return parser.eval()

    def _train(self, records: Sequence[Labelled], dice: random.Random, passes: int) -> None:
        texts = [torch.tensor(self._ids(record.text)) for record in records]
        steps = [torch.tensor(list(self._steps(record.tree, _spans(record.text)))) for record in records]
        lengths = [len(text) for text in texts]
        batches: list[list[int]] = []
        while passes > 0 or len(batches) < _LEAST_STEPS:
            fresh = _batches(lengths, dice.sample(range(len(records)), len(records)), _BATCH)
            batches, passes = batches + dice.sample(fresh, len(fresh)), passes - 1
        optimiser = torch.optim.Adam(self.parameters(), betas=(0.9, 0.98), fused=True)
        for number, batch in enumerate(batches):
            optimiser.param_groups[0]["lr"] = 8e-3 * min((number + 1) / 30, 1 - number / len(batches))
            actions, places = pad_sequence([steps[it] for it in batch], True, _IGNORED).unbind(-1)
            words, known = self._encode(torch.stack([texts[it] for it in batch])), actions.clamp(min=0)
            before = [nn.functional.pad(it[:, :-1], (1, 0), value=start) for it, start in ((known, 0), (places, -1))]
            states = self._decode(words, *before)[0]
            loss = cross_entropy(self.choose(states).mT, actions, reduction="sum")
            loss += cross_entropy(self._pointers(words, states, known).mT, places, reduction="sum")
            optimiser.zero_grad()
            (loss / _BATCH).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 5)
            optimiser.step()

    @torch.inference_mode()
    def trees(self, texts: Sequence[str]) -> list[Node]:
        ids = [self._ids(text) for text in texts]
        found: dict[int, Node] = {}
        for batch in _batches([len(it) for it in ids], range(len(texts)), 4 * _BATCH):
            words = self._encode(torch.tensor([ids[place] for place in batch]))
            drafts = [_Draft(_spans(texts[place])) for place in batch]
            actions, places, state = torch.zeros(len(batch), 1, dtype=torch.long), torch.full((len(batch), 1), -1), None
            while not all(draft.tree for draft in drafts):
                states, state = self._decode(words, actions, places, state)
                scores = self.choose(states)
                scores[[not draft.open for draft in drafts], :, _CLOSE] = -torch.inf
                actions = scores.argmax(-1)
                labels = [self._vocabulary.labels[it - 1] if it else None for it in actions[:, 0].tolist()]
                pointers = self._pointers(words, states, actions)[:, 0].tolist()
                places = torch.tensor(list(map(_Draft.take, drafts, labels, pointers, strict=True)))[:, None]
            found |= {place: draft.tree for place, draft in zip(batch, drafts, strict=True) if draft.tree}
        return [found[place] for place in range(len(texts))]

    def meanings(self, texts: Sequence[str]) -> list[str | None]:
        trees = self.trees(texts)
        return [written(text, tree) if is_sound(tree) else None for text, tree in zip(texts, trees, strict=True)]

    def __call__(self, text: str) -> str | None:
        """The text's meaning, in the notation of the training data."""
        return self.meanings([text])[0] if text.strip() else None

    def save(self, folder: Path) -> None:
        (folder / FILES[0]).write_bytes(msgspec.json.encode(self._vocabulary))
        save_file(self.state_dict(), folder / FILES[1])

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        parser = cls(read_versioned(Path(folder, FILES[0]), _Vocabulary, FORMAT, "a parser's folder"))
        try:
            parser.load_state_dict(load_file(Path(folder, FILES[1])))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The weights in {folder} are damaged: {error}") from None
        return parser.eval()


class _Draft:
    """A tree that is being written. Outside Lispress, its spans must nest and follow one another."""

    def __init__(self, spans: list[Span]) -> None:
        self._spans, self._cursor, self._taken = spans, 0, 0
        self.open: list[tuple[str, int, list[Node]]] = []
        self.tree: Node | None = None

    def take(self, label: str | None, pointers: list[float]) -> int:
        """Open `label`, or close the last node if it is None. Gives the word pointed at, or -1."""
        self._taken += 1
        place = -1 if self.tree else self._open(label, pointers) if label else self._close(pointers)
        while self._taken > _MOST_ACTIONS and not self.tree:
            self._close(pointers)
        return place

    def _best(self, pointers: list[float], first: int) -> int:
        return max(range(first, len(pointers)), key=pointers.__getitem__, default=-1)

    def _open(self, label: str, pointers: list[float]) -> int:
        kind, place = Node.of(label).kind, -1
        if kind in SPOKEN:
            place = self._best(pointers, 0 if kind == "literal" else self._cursor)
            self._cursor = max(self._cursor, place)
        self.open.append((label, place, []))
        return place

    def _close(self, pointers: list[float]) -> int:
        label, first, children = self.open.pop()
        kind, last = Node.of(label).kind, -1
        if first >= 0:
            last = self._best(pointers, first if kind == "literal" else max(first, self._cursor - 1))
            self._cursor = last + 1
        node = Node.of(label, tuple(children), (self._spans[first][0], self._spans[last][1]) if first >= 0 else None)
        if not self.open:
            self.tree = node
        elif node.span or kind not in SPOKEN:
            self.open[-1][2].append(node)
        return last
