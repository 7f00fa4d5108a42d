"""Decoding with transformers: on CUDA and Apple GPUs, and on the CPU for architectures OpenVINO is not given."""

import logging
import sys
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import llguidance
import llguidance.hf
import llguidance.numpy
import torch
from transformers import AutoModelForCausalLM

from chinwag.models.embedded.engine import TOP_K, Job
from chinwag.models.store import Checkpoint

log = logging.getLogger(__name__)


def load_weights(checkpoint: Checkpoint, dtype: str) -> Any:
    options = checkpoint.load_options | ({} if checkpoint.gguf_file else {"use_safetensors": True})
    return AutoModelForCausalLM.from_pretrained(checkpoint.folder, dtype=dtype, **options).eval()


def best_dtype(device: str) -> str:
    if device == "cpu":
        return "float32"
    return "bfloat16" if device == "mps" or torch.cuda.is_bf16_supported(including_emulation=False) else "float16"


class TorchEngine:
    """Decodes in waves: the jobs that are waiting start together, and leave the batch as they finish."""

    def __init__(self, model: Any, tokenizer: Any, end_tokens: set[int]) -> None:
        self._model = model
        self._end_tokens = end_tokens
        self._vocabulary_size = model.get_output_embeddings().weight.shape[0]
        size = max(self._vocabulary_size, len(tokenizer))
        vocabulary = llguidance.hf.from_tokenizer(tokenizer, size, sorted(end_tokens))
        self._compile = cache(
            lambda pattern: llguidance.LLMatcher(vocabulary, llguidance.LLMatcher.grammar_from_regex(pattern))
        )
        self._mask_size = size
        self._waiting: list[Job] = []
        self._wave: list[Job] = []
        self._room = sys.maxsize
        self._matchers: WeakKeyDictionary[Job, Any] = WeakKeyDictionary()
        self._dice: WeakKeyDictionary[Job, torch.Generator] = WeakKeyDictionary()
        self._attended = torch.empty(0)
        self._past: Any = None

    def add(self, job: Job) -> None:
        self._waiting.append(job)
        self._dice[job] = torch.Generator().manual_seed(job.seed)
        if job.pattern:
            self._matchers[job] = self._compile(job.pattern).deep_copy()

    @torch.inference_mode()
    def step(self) -> None:
        try:
            self._step()
        except torch.OutOfMemoryError:
            if len(self._wave) < 2:
                raise
            self._room = len(self._wave) // 2
            log.info("The GPU is full, so it goes on with %s replies at a time", self._room)
            self._wave, self._waiting, self._past = [], self._wave + self._waiting, None

    def _step(self) -> None:
        if all(job.done for job in self._wave):
            waiting = [job for job in self._waiting if not job.done]
            self._wave, self._waiting, self._past = waiting[: self._room], waiting[self._room :], None
            if not self._wave:
                return
            ids = self._start_wave()
        else:
            ids = self._continue_wave()
        positions = (self._attended.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = self._model(
            input_ids=ids,
            attention_mask=self._attended,
            position_ids=positions,
            cache=self._past,
            use_cache=True,
            logits_to_keep=1,
        )
        self._past = output.cache
        for job, token in zip(self._wave, self._sample(output.logits[:, -1].float()), strict=True):
            job.generated.append(token)
            job.done = token in self._end_tokens or len(job.generated) >= job.max_tokens
            if job.pattern and not job.done:
                self._matchers[job].consume_token(token)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._model.device)

    def _start_wave(self) -> torch.Tensor:
        """A job that a full GPU put back goes on from what it has written."""
        texts = [job.prompt + job.generated for job in self._wave]
        padded = self._tensor([[-1] * (max(map(len, texts)) - len(text)) + text for text in texts])
        self._attended = (padded >= 0).long()
        return padded.clamp(min=0)

    def _continue_wave(self) -> torch.Tensor:
        rows = [row for row, job in enumerate(self._wave) if not job.done]
        if len(rows) < len(self._wave):
            self._wave = [self._wave[row] for row in rows]
            self._past.reorder_cache(self._tensor(rows))
            self._attended = self._attended[rows]
        self._attended = torch.nn.functional.pad(self._attended, (0, 1), value=1)
        return self._tensor([job.generated[-1:] for job in self._wave])

    def _sample(self, logits: torch.Tensor) -> list[int]:
        if any(job.pattern for job in self._wave):
            logits = logits.masked_fill(~self._allowed(), -torch.inf)
        best, candidates = logits.topk(min(TOP_K, logits.shape[1]))
        settings = self._tensor([[max(job.temperature, 1e-4), job.top_p] for job in self._wave])
        chances = (best / settings[:, :1]).softmax(1)
        chances[chances.cumsum(1) - chances >= settings[:, 1:]] = 0
        return [
            int(tokens[torch.multinomial(row, 1, generator=self._dice[job])])
            for job, row, tokens in zip(self._wave, chances.cpu(), candidates.cpu(), strict=True)
        ]

    def _allowed(self) -> torch.Tensor:
        packed = llguidance.numpy.allocate_token_bitmask(len(self._wave), self._mask_size)
        for row, job in enumerate(self._wave):
            if job.pattern:
                llguidance.numpy.fill_next_token_bitmask(self._matchers[job], packed, row)
        words = torch.from_numpy(packed).to(self._model.device)
        bits = words[:, :, None] >> torch.arange(32, dtype=torch.int32, device=words.device) & 1
        return bits.flatten(1)[:, : self._vocabulary_size].bool()
