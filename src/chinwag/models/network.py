"""A transformers model as a function from token ids to one vector a text."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from chinwag.models.store import Checkpoint, converted

log = logging.getLogger(__name__)

_DISTANCES = 64

Head = Literal["labels", "mean", "last"]
"""A classifier's logits, the mean of the token states, or the last token's state."""
Vectors = NDArray[np.float32]
Network = Callable[[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]], Vectors]
"""Takes ids, an attention mask and segment ids, padded on the right."""


def prepare(checkpoint: Checkpoint, head: Head, device: str) -> tuple[Network, Path]:
    """The network, and a folder with its `tokenizer.json`. On the CPU only the first use needs PyTorch."""
    if device != "cpu":
        return _on_gpu(checkpoint, head, device), converted(
            checkpoint, "tokenizer", lambda f: _save_tokenizer(checkpoint, f)
        )
    import openvino as ov

    folder = converted(checkpoint, head, lambda into: _convert(checkpoint, head, into))
    compiled = ov.Core().compile_model(folder / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda *inputs: compiled(list(inputs))[0], folder


def _on_gpu(checkpoint: Checkpoint, head: Head, device: str) -> Network:
    import torch

    module = _load(checkpoint, head).to(device).requires_grad_(False)
    return lambda *inputs: module(*(torch.from_numpy(array).to(device) for array in inputs)).cpu().numpy()


def _save_tokenizer(checkpoint: Checkpoint, into: Path) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, **checkpoint.load_options)
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.save(str(into / "tokenizer.json"))
    return tokenizer


def _load(checkpoint: Checkpoint, head: Head) -> Any:
    import torch
    import transformers

    transformers.utils.logging.set_verbosity_error()
    transformers.utils.logging.disable_progress_bar()
    loader: Any = transformers.AutoModelForSequenceClassification if head == "labels" else transformers.AutoModel
    options = checkpoint.load_options | {"use_safetensors": True, "dtype": "float32", "attn_implementation": "eager"}
    model, loading = loader.from_pretrained(checkpoint.folder, output_loading_info=True, **options)
    if head == "labels" and loading["missing_keys"]:
        raise ValueError("it is not a trained classifier")
    model.config.use_cache = False

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any, segments: Any) -> Any:
            extra = {"token_type_ids": segments} if getattr(model.config, "type_vocab_size", 0) > 1 else {}
            output = self.model(input_ids=ids, attention_mask=mask, **extra)[0]
            if head == "labels":
                return output
            weights = (mask if head == "mean" else mask * (mask.cumsum(1) == mask.sum(1, keepdim=True))).unsqueeze(2)
            return (output * weights).sum(1) / weights.sum(1)

    return Pooled().eval()


def _narrow_relative_attention(model: Any) -> None:
    """DeBERTa scores each token against 512 distances, which is half its work on a pair of sentences.

    With the middle ones alone it is exact up to `_DISTANCES` tokens, and takes any greater distance as that.
    """
    if model.config.model_type != "deberta-v2" or getattr(model.config, "position_buckets", 0) < 2 * _DISTANCES:
        return
    encoder, middle = model.base_model.encoder, model.config.position_buckets
    table = encoder.rel_embeddings.weight
    table.data = table.data[middle - _DISTANCES : middle + _DISTANCES].clone()
    for layer in encoder.layer:
        layer.attention.self.pos_ebd_size = _DISTANCES


def _convert(checkpoint: Checkpoint, head: Head, into: Path) -> None:
    import openvino as ov
    import torch
    from openvino.passes import ConstantFolding, Manager

    from chinwag.models.int8 import quantise_linear_layers

    log.info("Converting %s (once)", checkpoint.name)
    tokenizer = _save_tokenizer(checkpoint, into)
    example = tokenizer("A short example to trace the model with.")["input_ids"]
    ids = torch.tensor([example, example])
    mask = torch.ones_like(ids)
    mask[1, -1] = 0
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        module = _load(checkpoint, head)
        _narrow_relative_attention(module.model)
        inputs = (ids, mask, torch.zeros_like(ids))
        graph = ov.convert_model(module, example_input=inputs, input=[[-1, -1]] * 3, dynamo=True)
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(graph)
    quantise_linear_layers(graph)
    ov.save_model(graph, into / "model.xml", compress_to_fp16=False)
