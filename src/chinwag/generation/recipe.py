"""A generation run's settings."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from chinwag.files import StrPath
from chinwag.filters.settings import FilterOptions, FilterSettings
from chinwag.formats.recipes import load_settings
from chinwag.models.settings import Amount, Count


class Recipe(FilterSettings, kw_only=True, forbid_unknown_fields=True):
    method: str = "places"
    n: Count | None = None
    overwrite: bool = False
    seeds: str | list[str | dict[str, Any]] | None = None
    subject: str | None = None
    speakers: int | str | list[str] | None = None
    examples: str | None = None
    shots: Annotated[int, msgspec.Meta(ge=0)] | None = None
    prompts: dict[str, str] = {}
    seed: int = 0
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    max_tokens: Count | None = None
    max_attempts: Count | None = None
    # simulate
    system: str | None = None
    assistant_model: str | None = None
    assistant_url: str | None = None
    assistant_key_env: str | None = None
    outcomes: dict[str, Amount] | None = None
    # critic
    candidates: Count | None = None
    iterations: Count | None = None
    # botstalk
    contexts: list[str] | None = None
    # personas, personachatgen
    topics: str | list[str] | None = None
    # augment
    strategy: Literal["trajectory", "all-turn", "last-turn"] | None = None
    label: str | None = None
    weak_filter: bool | None = None
    validation: str | None = None
    from_format: str | None = None


PARTICULAR = frozenset(
    {"subject", "speakers", "examples", "shots", *Recipe.__struct_fields__[Recipe.__struct_fields__.index("system") :]}
)
"""The keys that only some methods take."""


class RunOptions(FilterOptions, total=False):
    """The keyword arguments of every function that runs a model: a recipe's keys. None leaves one unset."""

    n: int | None
    overwrite: bool | None
    prompts: dict[str, str] | None
    seed: int | None
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    max_attempts: int | None


class Options(RunOptions, total=False):
    """Those of `generate` and `preview`."""

    seeds: StrPath | list[str] | list[dict[str, Any]] | None
    subject: str | None
    speakers: int | str | list[str] | None
    examples: StrPath | None
    shots: int | None
    system: StrPath | None
    assistant_model: StrPath | None
    assistant_url: str | None
    assistant_key_env: str | None
    outcomes: dict[str, float] | None
    candidates: int | None
    iterations: int | None
    contexts: list[StrPath] | list[str] | None
    topics: StrPath | list[str] | None


def load_recipe(method: StrPath, options: Mapping[str, Any]) -> Recipe:
    """`method` names a method or a recipe file."""
    name = os.fspath(method)
    if name.lower().endswith(".toml"):
        return load_settings(Recipe, name, options)
    return load_settings(Recipe, None, {**options, "method": name})
