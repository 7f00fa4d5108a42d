"""A run's settings, from a TOML recipe, from arguments, or from both."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.filters.settings import FilterSettings
from chinwag.formats.source import Source
from chinwag.models.settings import Amount, Count

_PATHS = ("output", "rejects", "seeds", "examples")


class Recipe(FilterSettings, kw_only=True, forbid_unknown_fields=True):
    method: str = "places"
    n: Count = 10
    output: str | None = None
    to: str | None = None
    assistant: str | None = None
    rejects: str | None = None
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
    max_total_tokens: Count | None = None
    max_cost: Amount | None = None


class Options(TypedDict, total=False):
    """The keyword arguments of `generate` and `preview`: a recipe's keys. None leaves one unset."""

    n: int | None
    output: StrPath | None
    to: str | None
    assistant: str | None
    rejects: StrPath | None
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
    max_total_tokens: int | None
    max_cost: float | None
    filters: str | list[str] | None
    min_turns: int | None
    max_turns: int | None
    max_speakers: int | None
    language: str | None
    model: StrPath | None
    base_url: str | None
    concurrency: int | None
    base_model: bool | None
    device: Literal["auto", "cpu", "cuda", "mps"] | None
    api_key_env: str | None
    headers: dict[str, str] | None
    extra_body: dict[str, Any] | None
    timeout: float | None
    price_in: float | None
    price_out: float | None


def load_recipe(method: StrPath, options: Mapping[str, Any]) -> Recipe:
    """`method` names a method or a recipe file. `options` win over the file."""
    name = os.fspath(method)
    fields = _read_file(Path(name)) if name.lower().endswith(".toml") else {"method": name}
    given = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in options.items() if v is not None}
    return _checked(fields | given, "Bad setting")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        fields = tomllib.loads(Source(path).whole_text())
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    fields = {key.replace("-", "_"): value for key, value in fields.items()}
    _checked(fields, str(path))
    for key, value in fields.items():
        is_own_model = key == "model" and "base_url" not in fields and (path.parent / value).exists()
        if isinstance(value, str) and value != "-" and (key in _PATHS or is_own_model):
            fields[key] = str(path.parent / Path(value).expanduser())
    return fields


def _checked(fields: dict[str, Any], origin: str) -> Recipe:
    try:
        return msgspec.convert(fields, Recipe)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {str(error).replace('`$.', '`')}") from None
