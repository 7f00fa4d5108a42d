"""Decoding on the CPU with OpenVINO GenAI: continuous batching over a prefix cache."""

import itertools
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which most checkpoints are stored in.
import numpy as np
import openvino as ov
import openvino_genai as genai
from rich.console import Console
from rich.progress import track
from safetensors import safe_open

from chinwag.models.embedded.decoder_graph import DecoderGraph
from chinwag.models.embedded.engine import TOP_K, Job
from chinwag.models.embedded.prefix_gate import BLOCK, PrefixGate
from chinwag.models.int8 import Weights
from chinwag.models.store import Checkpoint, converted

_PROPERTIES = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f16"}
_TOKENS_A_STEP = 256
# Left to itself GenAI keeps only what running jobs need, and a conversation's history is gone by its next turn.
_CACHE_TOKENS, _CACHE_BYTES = 32_768, 4 * 2**30


class OpenVinoEngine:
    def __init__(self, checkpoint: Checkpoint, config: Any, tokenizer: Any, end_tokens: set[int]) -> None:
        folder = converted(checkpoint, "decoder", lambda into: _convert(checkpoint, config, tokenizer, into))
        scheduler = genai.SchedulerConfig()
        scheduler.enable_prefix_caching = True
        scheduler.max_num_batched_tokens = _TOKENS_A_STEP
        scheduler.num_kv_blocks = min(_CACHE_TOKENS, _CACHE_BYTES // _bytes_a_token(config)) // BLOCK
        self._pipeline = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", _PROPERTIES)
        self._end_tokens = end_tokens
        self._numbers = itertools.count()
        self._gate = PrefixGate()
        self._running: dict[Job, Any] = {}

    def add(self, job: Job) -> None:
        self._gate.add(job)

    def step(self) -> None:
        for job in [job for job in self._running if job.done]:
            self._running.pop(job).stop()
        for job in self._gate.admit():
            self._running[job] = self._submit(job.prompt, self._configure(job))
        self._pipeline.step()
        for job, handle in list(self._running.items()):
            while handle.can_read():
                for output in handle.read().values():
                    job.generated += output.generated_ids
            if handle.get_status() != genai.GenerationStatus.RUNNING:
                job.done = True
                del self._running[job]

    def _submit(self, prompt: list[int], config: Any) -> Any:
        ids: Any = ov.Tensor(np.array([prompt], dtype=np.int64))
        return self._pipeline.add_request(next(self._numbers), ids, config)

    def _configure(self, job: Job) -> Any:
        config = genai.GenerationConfig(max_new_tokens=job.max_tokens, stop_token_ids=self._end_tokens)
        if job.temperature > 0:
            config.update_generation_config(
                do_sample=True, temperature=job.temperature, top_p=job.top_p, top_k=TOP_K, rng_seed=job.seed
            )
        if job.pattern:
            config.structured_output_config = genai.StructuredOutputConfig(regex=job.pattern)
        return config


def _bytes_a_token(config: Any) -> int:
    head_size = getattr(config, "head_dim", 0) or config.hidden_size // config.num_attention_heads
    # A key and a value, of two bytes a number.
    return int(4 * config.num_hidden_layers * config.num_key_value_heads * head_size)


def _convert(checkpoint: Checkpoint, config: Any, tokenizer: Any, into: Path) -> None:
    from openvino_tokenizers import convert_tokenizer

    with ExitStack() as stack:
        if checkpoint.gguf_file:
            from chinwag.models.embedded.torch_engine import load_weights

            tensors = load_weights(checkpoint, "float16").state_dict()
            loaders = dict.fromkeys(tensors, lambda name: tensors[name].numpy())
        else:
            paths = checkpoint.folder.glob("model*.safetensors")
            shards = [stack.enter_context(safe_open(path, "numpy")) for path in paths]
            loaders = {name: shard.get_tensor for shard in shards for name in shard.keys()}  # noqa: SIM118

        def lookup(name: str) -> Weights | None:
            return loaders[name](name).astype(np.float32) if name in loaders else None

        title = f"Converting {checkpoint.name} (once)"
        layers = track(range(config.num_hidden_layers), title, console=Console(stderr=True))
        graph = DecoderGraph(config, lookup).build(layers)
    ov.save_model(graph, into / "openvino_model.xml", compress_to_fp16=False)
    # Chinwag tokenises with transformers; GenAI needs these for the vocabulary that patterns are held to.
    encoder, decoder = convert_tokenizer(tokenizer, with_detokenizer=True)
    ov.save_model(encoder, into / "openvino_tokenizer.xml")
    ov.save_model(decoder, into / "openvino_detokenizer.xml")
