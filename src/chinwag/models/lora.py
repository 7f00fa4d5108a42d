"""Fine-tuning a language model with LoRA."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

log = logging.getLogger(__name__)

_BATCH, _WARM_UP = 2, 0.1
_SECONDS_BETWEEN_SAVES = 60


@dataclass
class Example:
    tokens: list[int]
    prompt: int
    """How many of the tokens carry no loss."""


@dataclass
class Schedule:
    epochs: int
    learning_rate: float
    rank: int
    seed: int


def loss_of(model: Any, example: Example) -> torch.Tensor:
    """One example at a time: dialogues differ so much in length that a batch would be largely padding."""
    tokens = torch.tensor([example.tokens], device=model.device)
    scored = len(example.tokens) - example.prompt
    logits = model(input_ids=tokens[:, :-1], use_cache=False, logits_to_keep=scored).logits
    return torch.nn.functional.cross_entropy(logits[0, -scored:].float(), tokens[0, -scored:])


def train(
    model: Any, examples: Sequence[Example], schedule: Schedule, saved: Path, report: Callable[[int, int], None]
) -> list[float]:
    """The loss of each step. It goes on from the state in `saved` if there is one, and keeps that up to date."""
    dice = random.Random(schedule.seed)
    order = [example for _ in range(schedule.epochs) for example in dice.sample(examples, len(examples))]
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, weight_decay=0)
    losses = _restore(saved, optimiser) if saved.exists() else []
    last_save = time.monotonic()
    model.train()
    for step in range(len(losses), len(batches)):
        report(step, len(batches))
        rise, fall = (step + 1) / max(1, _WARM_UP * len(batches)), 1 - step / len(batches)
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(rise, fall)
        total = 0.0
        for example in batches[step]:
            loss = loss_of(model, example) / len(batches[step])
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(total)
        if time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
            _save(saved, optimiser, losses)
            last_save = time.monotonic()
    return losses


def _save(path: Path, optimiser: torch.optim.Optimizer, losses: list[float]) -> None:
    tensors = {"losses": torch.tensor(losses)}
    for number, weight in enumerate(optimiser.param_groups[0]["params"]):
        parts = {"weight": weight, **optimiser.state[weight]}
        tensors |= {f"{number}.{name}": part.detach().cpu() for name, part in parts.items()}
    save_file(tensors, draft := path.with_suffix(".partial"))
    draft.replace(path)


def _restore(path: Path, optimiser: torch.optim.Optimizer) -> list[float]:
    with safe_open(path, "pt") as file:
        for number, weight in enumerate(optimiser.param_groups[0]["params"]):
            weight.data.copy_(file.get_tensor(f"{number}.weight"))
            moments = {
                name: file.get_tensor(f"{number}.{name}").to(weight.device) for name in ("exp_avg", "exp_avg_sq")
            }
            optimiser.state[weight] = moments | {"step": file.get_tensor(f"{number}.step")}
        losses: list[float] = file.get_tensor("losses").tolist()
    log.info("Going on from step %s", len(losses))
    return losses
