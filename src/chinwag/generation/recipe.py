"""A generation run's settings."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from chinwag.files import StrPath
from chinwag.filters.settings import FilterOptions, FilterSettings
from chinwag.formats.recipes import load_settings
from chinwag.models.settings import Count


class Recipe(FilterSettings, kw_only=True, forbid_unknown_fields=True):
    method: str = "places"
    n: Count = 10
    overwrite: bool = False
    seeds: str | list[str | dict[str, Any]] | None = None
    subject: str | None = None
    speakers: int | str | list[str] | None = None
    examples: str | None = None
    shots: Annotated[int, msgspec.Meta(ge=0)] = 2
    prompts: dict[str, str] = {}
    seed: int = 0
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    max_tokens: Count | None = None
    max_attempts: Count | None = None


class Options(FilterOptions, total=False):
    """The keyword arguments of `generate` and `preview`: a recipe's keys. None leaves one unset."""

    n: int | None
    overwrite: bool | None
    seeds: StrPath | list[str] | list[dict[str, Any]] | None
    subject: str | None
    speakers: int | str | list[str] | None
    examples: StrPath | None
    shots: int | None
    prompts: dict[str, str] | None
    seed: int | None
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    max_attempts: int | None


def load_recipe(method: StrPath, options: Mapping[str, Any]) -> Recipe:
    """`method` names a method or a recipe file."""
    name = os.fspath(method)
    if name.lower().endswith(".toml"):
        return load_settings(Recipe, name, options)
    return load_settings(Recipe, None, {**options, "method": name})
