"""The language model that is trained: adapters in its body, and a small head that follows the cues."""

from collections.abc import Iterable
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoTokenizer
from transformers.activations import NewGELUActivation

from chinwag.errors import InputError
from chinwag.models.adapters import adapt, load_frozen
from chinwag.models.store import Checkpoint
from chinwag.private.cues import WIDTH, Cue, context_of, unlabelled, what_would_end

RANK, _HIDDEN = 8, 128
_FREQUENT = 1024
"""Tokenizers begin with single characters and the most frequent pieces."""
# These set how fast each part learns, since under noise Adam moves all weights alike.
_CUE_SCALE, _SHIFT_SCALE, _STATE_SCALE, _GATE_SCALE = 1.0, 4.0, 0.05, 8.0

Offsets = dict[str, dict[int, float]]
"""For each context, what is added to some tokens' logits."""


def continues_word(token: str) -> bool:
    return token[:1].isascii() and token[:1].isalnum()


def use_quick_kernels(body: Any) -> None:
    if body.device.type == "cpu" and body.dtype == torch.bfloat16:
        body.set_attn_implementation("eager")  # On such short rows, the fused kernel's backward pass is slower.
    for module in list(body.modules()):
        if isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = nn.GELU("tanh")  # The same function, in one kernel instead of eight.


class Network(nn.Module):
    """At each place it decides whether the stretch ends (the gate), and if not, which token follows.

    Boundaries are no tokens, so the body reads plain text, as it was pretrained to. Every trained weight is the
    matrix of a linear layer that runs once in a pass. The embeddings, which may be tied, stay frozen.
    """

    def __init__(self, checkpoint: Checkpoint, device: str, dtype: str | None = None) -> None:
        super().__init__()
        self.device = device
        transformers.utils.logging.disable_progress_bar()
        try:
            model = load_frozen(checkpoint, device, dtype)
            self.tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint.folder, **checkpoint.load_options)
        except (OSError, ValueError) as error:
            raise InputError(f"Could not load {checkpoint.name} as a causal language model: {error}") from error
        # The wrapper's bookkeeping takes longer than the encoding, and its warning about a long text gives the length.
        self._encoder = self.tokenizer.backend_tokenizer
        self._encoder.no_padding()
        self._encoder.no_truncation()
        self._encoder.encode_special_tokens = True  # A user's "<|endoftext|>" is text.
        self.start_token: int = self.tokenizer.bos_token_id or self.tokenizer.eos_token_id
        self.body = model.base_model
        self.vocabulary: Tensor = model.get_output_embeddings().weight.detach()[: len(self.tokenizer)]
        use_quick_kernels(self.body)
        adapt(self.body, RANK)
        self._frequent = self.vocabulary[:_FREQUENT].float()
        texts = self.tokenizer.batch_decode([[token] for token in range(len(self._frequent))])
        self._endings = (
            [token for token, text in enumerate(texts) if not continues_word(text)],
            [token for token, text in enumerate(texts) if text in (".", ",", "?", "!", "\n")] or [0],
        )
        size = self.vocabulary.shape[1]
        self.steer = nn.Linear(WIDTH, size, bias=False)
        self.head = nn.ModuleDict(
            {
                "mix": nn.Linear(size + WIDTH, _HIDDEN, bias=False),
                "shift": nn.Linear(WIDTH + _HIDDEN, size, bias=False),
                "gate": nn.Linear(size + WIDTH + _HIDDEN, 1, bias=False),
            }
        )
        self.reset()
        self.lean({})
        self.to(device).eval()

    def reset(self) -> None:
        """Forget all training."""
        for name, layer in self.trained_layers().items():
            if name.endswith(".down"):
                layer.reset_parameters()
            else:
                nn.init.normal_(layer.weight, std=0.1 if name == "head.mix" else 0)

    def lean(self, offsets: Offsets) -> None:
        self._contexts = {context: row for row, context in enumerate(offsets, 1)}
        self.offsets = torch.zeros(len(offsets) + 1, len(self.vocabulary), device=self.device)
        for row, tokens in enumerate(offsets.values(), 1):
            self.offsets[row, list(tokens)] = torch.tensor(list(tokens.values()), device=self.device)

    def offset_rows(self, places: Iterable[tuple[Cue, bool]]) -> Tensor:
        contexts = [context_of(*place) for place in places]
        rows = [self._contexts.get(it) or self._contexts.get(unlabelled(it), 0) for it in contexts]
        return torch.tensor(rows, device=self.device)

    def trained_layers(self) -> dict[str, nn.Linear]:
        return {name: it for name, it in self.named_modules() if isinstance(it, nn.Linear) and it.weight.requires_grad}

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return [self._encoder.encode(text, add_special_tokens=False).ids for text in texts]

    def read(self, tokens: Tensor, cues: Tensor, **attention: Any) -> Any:
        """Each token comes with the cue that it was written under."""
        embedded = self.body.get_input_embeddings()(tokens)
        return self.body(inputs_embeds=embedded + (_CUE_SCALE * self.steer(cues)).to(embedded.dtype), **attention)

    def decide(self, states: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
        """The gate's logit, and the vector that scores the vocabulary."""
        states = states.float()
        # A few of a language model's features are hundreds of times larger than the rest.
        both = torch.cat([_STATE_SCALE * states.tanh(), cues], -1)
        hidden = self.head["mix"](both).relu()
        gate = _GATE_SCALE * self.head["gate"](torch.cat([both, hidden], -1))[..., 0] - 1
        # The pretrained model knows where a stretch can end: not inside a word, and a phrase not after "the".
        chances = (states @ self._frequent.T).log_softmax(-1)
        for applies, tokens, weight, usual in zip(what_would_end(cues), self._endings, (1, 0.7), (0, -3), strict=True):
            gate = gate + weight * (chances[..., tokens].logsumexp(-1) - usual) * applies
        return gate, states + _SHIFT_SCALE * self.head["shift"](torch.cat([cues, hidden], -1))
