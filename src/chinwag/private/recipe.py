"""How a run spends its budget. All of it follows from the settings and a noised or declared size."""

import math
from typing import Literal

import msgspec

from chinwag.errors import InputError
from chinwag.private import grammar
from chinwag.private.accounting import CENSUS_SHARE, Noise, calibrate, check_budget
from chinwag.private.defaults import DEFAULT_DELTA, DEFAULT_MODEL

Method = Literal["two-stage", "one-stage"]
Trees = Literal["counts", "model"]
Stage = Literal["parses", "utterances"]

LONGEST: dict[Stage, int] = {"parses": 256, "utterances": 64}
"""Tokens. A record is trained on up to here."""

_BATCH, _MOST_STEPS, _MOST_PASSES = 256, 180, 10
_GPU_BATCH = 1024
_WORD_SHARES, _PARSE_STEPS = {"tokens": 0.06, "wording": 0.14}, 0.3


class Settings(msgspec.Struct, frozen=True):
    epsilon: float
    delta: float = DEFAULT_DELTA
    method: Method = "two-stage"
    trees: Trees = "counts"
    model: str = DEFAULT_MODEL
    steps: int | None = None
    batch_size: int | None = None
    has_schema: bool = False

    def check(self) -> None:
        check_budget(self.epsilon, self.delta)
        if self.method not in ("two-stage", "one-stage") or self.trees not in ("counts", "model"):
            raise InputError("--method is two-stage or one-stage, and --trees is counts or model.")
        if (self.steps is not None and self.steps < 2) or (self.batch_size is not None and self.batch_size < 1):
            raise InputError("--steps must be at least 2, and --batch-size at least 1.")
        if self.has_schema and not self.counts_trees:
            raise InputError("--schema goes with the two-stage method and --trees counts.")

    @property
    def counts_trees(self) -> bool:
        return self.method == "two-stage" and self.trees == "counts"

    @property
    def stages(self) -> list[Stage]:
        return ["parses", "utterances"] if self.method == "two-stage" and self.trees == "model" else ["utterances"]

    @property
    def census_epsilon(self) -> float:
        return CENSUS_SHARE * self.epsilon

    @property
    def main_epsilon(self) -> float:
        return (1 - CENSUS_SHARE) * self.epsilon

    @property
    def is_private(self) -> bool:
        return not math.isinf(self.epsilon)


def noise_for(settings: Settings, size: int, device: str) -> Noise:
    batch = min(size, settings.batch_size or min(_BATCH if device == "cpu" else _GPU_BATCH, max(16, size // 10)))
    steps = settings.steps or min(_MOST_STEPS, _MOST_PASSES * size // batch)
    shares = {f"{name} of {stage}": share for stage in settings.stages for name, share in _WORD_SHARES.items()}
    if settings.counts_trees:
        shares |= grammar.SHARES_WITH_SCHEMA if settings.has_schema else grammar.SHARES
    return calibrate(settings.main_epsilon, settings.delta, batch / size, steps, shares)


def step_ranges(settings: Settings, noise: Noise) -> dict[Stage, range]:
    """The stages share one sampling rate and one noise, and divide the steps."""
    if "parses" not in settings.stages:
        return {"utterances": range(noise.steps)}
    turn = max(1, round(_PARSE_STEPS * noise.steps))
    return {"parses": range(turn), "utterances": range(turn, noise.steps)}
