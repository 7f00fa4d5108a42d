"""The errors that Chinwag raises on purpose. Each message is written for the user."""

from importlib.util import find_spec
from typing import Any


class ChinwagError(Exception):
    """Base class of the errors below."""


class InputError(ChinwagError):
    """Bad usage or a bad file. The command exits with 2."""


class MissingExtra(InputError):
    """The feature needs packages that are not installed."""


class RunStopped(ChinwagError):
    """A run ended early and can be resumed. The command exits with 1."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result
        """What the function would have returned, as far as it got."""


_EXTRAS = {
    "engine": ("openvino_genai", "transformers"),
    "learn": ("sklearn", "tomli_w"),
    "local": ("openvino_genai", "transformers", "torch", "dp_accounting", "tantivy"),
    "ray": ("ray",),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, feature: str) -> None:
    if not has_extra(extra):
        raise MissingExtra(f"{feature} needs the '{extra}' extra. In Chinwag's folder, run: pip install \".[{extra}]\"")
