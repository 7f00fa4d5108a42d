"""Choosing a model."""

from typing import Annotated, Any, Literal

import msgspec

from chinwag.errors import require_extra
from chinwag.models.request import Model

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

Count = Annotated[int, msgspec.Meta(ge=1)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


class ModelSettings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    base_url: str | None = None
    concurrency: Count | None = None
    base_model: bool = False
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 600
    price_in: Amount | None = None
    price_out: Amount | None = None


def make_model(settings: ModelSettings, usual_keys: bool = True) -> Model:
    """Without `usual_keys`, an endpoint gets a key only if `api_key_env` names one."""
    if settings.base_url:
        from chinwag.models.endpoint import Endpoint

        return Endpoint(settings, usual_keys)
    require_extra("engine", "Generating without --base-url")
    from chinwag.models.embedded.model import EmbeddedModel

    return EmbeddedModel(settings)


def other_model(settings: ModelSettings, name: str | None, url: str | None, key_env: str | None) -> Model:
    """A second model: beside the first, or at another address, which gets none of the first one's keys or headers."""
    if url is None:
        key_env = key_env or settings.api_key_env
        return make_model(msgspec.structs.replace(settings, model=name or settings.model, api_key_env=key_env))
    elsewhere = ModelSettings(
        model=name, base_url=url, api_key_env=key_env, concurrency=settings.concurrency, timeout=settings.timeout
    )
    return make_model(elsewhere, usual_keys=False)
