"""Writing an utterance for each shape, so that every span is filled and the result is labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from chinwag.private.cues import Cue, cues_of, features, filled
from chinwag.private.network import Network, continues_word
from chinwag.private.trees import BARE, Labelled, Node
from chinwag.text import FUNCTION_WORDS

WAVE = 500
_NUMBERS = ("literal:long", "literal:number")
_UNBRACKETED = (BARE.kind, "lispress", "intent")
_GATE_COOLING = 0.55
"""Of the temperature. Chance makes words varied, but it makes a boundary merely wrong."""
_DANGLING = frozenset({" a", " an", " the", " of", " to", " in", " at", " by", " for", " with", " from", " and", " or"})


@dataclass
class _Draft:
    shape: Node
    cues: list[Cue]
    stretches: list[list[int]] = field(default_factory=lambda: [[]])
    last: int = -1
    cooling: float = 1

    @property
    def is_done(self) -> bool:
        return len(self.stretches) > len(self.cues)

    @property
    def is_labelled(self) -> bool:
        """A bare text may be a linearised tree, to which the rules of prose do not apply."""
        return self.shape.kind != BARE.kind

    @property
    def cue(self) -> Cue:
        return self.cues[len(self.stretches) - 1]

    @property
    def is_fresh(self) -> bool:
        return not self.stretches[-1]

    @property
    def must_end(self) -> bool:
        """A number is one token."""
        return not self.is_fresh and self.cue.inside[:1] in [(number,) for number in _NUMBERS]


class Decoder:
    def __init__(self, network: Network, longest: int, temperature: float, top_k: int, seed: int) -> None:
        self._network, self._longest, self._temperature, self._top_k = network, longest, temperature, top_k
        self._dice = torch.Generator().manual_seed(seed)
        texts = network.tokenizer.batch_decode([[token] for token in range(len(network.vocabulary))])
        special = set(network.tokenizer.all_special_ids)
        never = np.array([not it.isprintable() or "  " in it or n in special for n, it in enumerate(texts)])
        brackets = np.array(["[" in text or "]" in text for text in texts])
        mid_word = np.array([continues_word(text) for text in texts])
        digits = np.array([text.isascii() and text.strip().isdigit() for text in texts])
        banned = [never, never | brackets, never | brackets | mid_word, ~digits]
        self._penalties = torch.from_numpy(np.where(banned, -np.inf, 0).astype(np.float32)).to(network.device)
        self._words = {token for token, text in enumerate(texts) if text[:1] == " " and text[1:].isalpha()}
        self._content = {it for it in self._words if len(texts[it]) > 3 and texts[it][1:].lower() not in FUNCTION_WORDS}
        self._dangling = {token for token in self._words if texts[token] in _DANGLING}
        self._vocabulary = network.vocabulary.float()

    @torch.inference_mode()
    def write(self, shapes: Sequence[Node], retried: int = 0) -> list[Labelled | None]:
        """None where the text ran past the limit, or came out unusable. The first `retried` shapes failed before."""
        drafts = [_Draft(shape, cues_of(shape)) for shape in shapes]
        # A gate that has learned little is never sure, and would run on for ever if it were always cooled.
        for draft in drafts[retried:]:
            draft.cooling = _GATE_COOLING if draft.is_labelled else 1
        active, past = drafts, None
        tokens = torch.full((len(drafts),), self._network.start_token, device=self._network.device)
        for _ in range(self._longest + 1):
            read = self._network.read(tokens[:, None], self._cues(active)[:, None], cache=past, use_cache=True)
            states = self._past_boundaries(active, read.last_hidden_state[:, 0])
            going = [row for row, draft in enumerate(active) if not draft.is_done]
            if not going:
                break
            active, past = [active[row] for row in going], read.cache
            past.batch_select_indices(torch.tensor(going, device=self._network.device))
            tokens = self._next_tokens(active, states[going])
            for draft, token in zip(active, tokens.tolist(), strict=True):
                draft.stretches[-1].append(token)
                draft.last = token
        return [self._finished(draft) if draft.is_done else None for draft in drafts]

    def _cues(self, drafts: Sequence[_Draft]) -> Tensor:
        return torch.from_numpy(np.array([features(it.cue, it.is_fresh) for it in drafts])).to(self._network.device)

    def _past_boundaries(self, drafts: list[_Draft], states: Tensor) -> Tensor:
        """Move each draft over the boundaries that its gate chooses, and give the vector for its next token."""
        steered = torch.empty_like(states, dtype=torch.float32)
        rows = list(range(len(drafts)))
        while rows:
            gates, steered[rows] = self._network.decide(states[rows], self._cues([drafts[row] for row in rows]))
            cooling = torch.tensor([drafts[row].cooling for row in rows])
            ends = torch.rand(len(rows), generator=self._dice) < (gates.cpu() / (cooling * self._temperature)).sigmoid()
            chosen = zip(rows, ends.tolist(), strict=True)
            rows = [row for row, end in chosen if (end and self._may_end(drafts[row])) or drafts[row].must_end]
            for row in rows:
                drafts[row].stretches.append([])
            rows = [row for row in rows if not drafts[row].is_done]
        return steered

    def _may_end(self, draft: _Draft) -> bool:
        if draft.is_labelled and draft.last in self._dangling and draft.cue.after[0] != "open":
            return False
        return not draft.is_fresh or not (draft.cue.is_value or len(draft.cues) == 1)

    def _spent(self, draft: _Draft) -> list[int]:
        """A word's offset still favours it once it has been said: "rain rain", "the weather in the weather"."""
        said = chain.from_iterable(draft.stretches) if draft.is_labelled else ()
        return [token for token in said if token in self._content] + [draft.last] * (draft.last in self._words)

    def _next_tokens(self, drafts: list[_Draft], states: Tensor) -> Tensor:
        logits = self._network.offsets[self._network.offset_rows((draft.cue, draft.is_fresh) for draft in drafts)]
        logits += self._penalties[[_penalty(draft) for draft in drafts]]
        spent = [(row, token) for row, draft in enumerate(drafts) for token in self._spent(draft)]
        logits[[row for row, _ in spent], [token for _, token in spent]] = -torch.inf
        logits = logits.addmm_(states, self._vocabulary.T).div_(self._temperature)
        tokens = None
        if self._top_k:
            logits, tokens = logits.topk(min(self._top_k, logits.shape[1]))
        totals = logits.softmax(-1).cumsum_(-1)
        darts = (1 - torch.rand(len(drafts), 1, generator=self._dice)).to(totals.device) * totals[:, -1:]
        chosen = torch.searchsorted(totals, darts)
        return (chosen if tokens is None else tokens.gather(1, chosen))[:, 0]

    def _finished(self, draft: _Draft) -> Labelled | None:
        decode = self._network.tokenizer.decode
        pieces = [decode(tokens, clean_up_tokenization_spaces=False) for tokens in draft.stretches[:-1]]
        text, tree = filled(draft.shape, pieces)
        is_blank = any(node.span and node.span[0] == node.span[1] for node in tree.walk())
        return None if is_blank or "\ufffd" in text or not any(map(str.isalnum, text)) else Labelled(text, tree)


def _penalty(draft: _Draft) -> int:
    """Which row of bans applies. A bracket would break the notation, and a span must not split a word."""
    if draft.cue.inside and draft.cue.inside[0] in _NUMBERS:
        return 3
    return 0 if draft.shape.kind in _UNBRACKETED else 2 if draft.is_fresh else 1
