"""What the embedded model needs from a back end."""

from dataclasses import dataclass, field
from typing import Any, Protocol

# Sampling looks at the likeliest tokens only: the tail is where small models go wrong, and sorting it is slow.
TOP_K = 50


@dataclass(eq=False)
class Job:
    """One sequence to decode. The back end appends to `generated` and sets `done`."""

    prompt: list[int]
    max_tokens: int
    temperature: float
    top_p: float
    seed: int
    pattern: str | None
    generated: list[int] = field(default_factory=list)
    done: bool = False


class Engine(Protocol):
    def add(self, job: Job) -> None: ...

    def step(self) -> None:
        """Advance the jobs a little, and forget those that are done or that the caller has marked so."""


def runs_on_openvino(config: Any) -> bool:
    """Whether `DecoderGraph` can build this architecture."""
    return bool(
        config.model_type in ("llama", "mistral", "qwen2", "qwen3")
        and config.hidden_act == "silu"
        and config.rope_parameters["rope_type"] in ("default", "llama3")
        and not getattr(config, "sliding_window", None)
        and not getattr(config, "quantization_config", None)
    )
