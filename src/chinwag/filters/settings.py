"""What the user can set wherever conversations are filtered and written."""

from typing import Any, Literal, TypedDict

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.filters.custom import UserFilter
from chinwag.models.settings import Amount, Count, ModelSettings


class FilterSettings(ModelSettings, kw_only=True, forbid_unknown_fields=True):
    output: str | None = None
    to: str | None = None
    assistant: str | None = None
    rejects: str | None = None
    card: str | None = None
    filters: str | list[Any] | None = None
    min_turns: Count | None = None
    max_turns: Count | None = None
    max_speakers: Count | None = None
    language: str | None = None
    test_set: str | None = None
    domain: str | None = None
    rubric: str | None = None
    judge_model: str | None = None
    judge_url: str | None = None
    judge_key_env: str | None = None
    documents: str | list[str] | None = None
    thresholds: dict[str, Amount] = {}
    models: dict[str, str] = {}
    multilingual: bool = False
    max_total_tokens: Count | None = None
    max_cost: Amount | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.min_turns and self.max_turns and self.min_turns > self.max_turns:
            raise InputError("--min-turns is above --max-turns.")
        if self.max_cost is not None and (self.base_url or self.judge_url) and None in (self.price_in, self.price_out):
            raise InputError("--max-cost needs --price-in and --price-out, per million tokens.")


class FilterOptions(TypedDict, total=False):
    """The same settings as keyword arguments. None leaves one unset."""

    output: StrPath | None
    to: str | None
    assistant: str | None
    rejects: StrPath | None
    card: StrPath | None
    filters: str | list[str | UserFilter] | list[str] | None
    min_turns: int | None
    max_turns: int | None
    max_speakers: int | None
    language: str | None
    test_set: StrPath | None
    domain: StrPath | None
    rubric: StrPath | None
    judge_model: str | None
    judge_url: str | None
    judge_key_env: str | None
    documents: StrPath | list[StrPath] | list[str] | None
    thresholds: dict[str, float] | None
    models: dict[str, str] | None
    multilingual: bool | None
    max_total_tokens: int | None
    max_cost: float | None
    ray: str | None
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
