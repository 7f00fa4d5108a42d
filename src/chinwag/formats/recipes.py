"""Settings from a TOML recipe, from arguments, or from both."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath
from chinwag.formats.nesting import TOO_DEEP
from chinwag.formats.source import Source

_PATHS = ("output", "rejects", "card", "seeds", "examples", "test_set", "documents", "contexts", "validation")
# These name a file if there is one beside the recipe, and otherwise a model, a text or a built-in domain.
_MAYBE_PATHS = ("model", "judge_model", "assistant_model", "rubric", "system", "models", "domain")


def load_settings[Settings: msgspec.Struct](
    kind: type[Settings], recipe: StrPath | None, options: Mapping[str, Any]
) -> Settings:
    """`options` win over the recipe, unless they are None. The recipe's paths start from its own folder."""
    fields = {}
    if recipe is not None:
        try:
            written = tomllib.loads(Source(recipe).whole_data())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{recipe} is not valid TOML: {error}") from None
        except RecursionError:
            raise InputError(f"{recipe} is {TOO_DEEP}.") from None
        fields = {key.replace("-", "_"): value for key, value in written.items()}
        _checked(kind, fields, str(recipe))
        fields = {key: _anchored(key, value, Path(recipe).parent) for key, value in fields.items()}
    given = {key: _plain(value) for key, value in options.items() if value is not None}
    return _checked(kind, fields | given, "Bad setting")


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _anchored(key: str, value: Any, folder: Path) -> Any:
    if key == "filters":
        terms = [
            term.strip() for text in ([value] if isinstance(value, str) else value) for term in str(text).split(",")
        ]
        return [str(folder / term) if ".py:" in term else term for term in terms]
    if key == "method" and ".py:" in value:
        return str(folder / value)
    if key in ("documents", "contexts") and isinstance(value, list):
        return [_anchored(key, path, folder) for path in value]
    if key == "models":
        return {role: _anchored("model", name, folder) for role, name in value.items()}
    if isinstance(value, str) and value != "-":
        path = folder / os.path.expanduser(value)  # noqa: PTH111  Path.expanduser fails on text that starts with ~.
        if key in _PATHS or (key in _MAYBE_PATHS and os.path.exists(path)):  # noqa: PTH110  Or on a long text.
            return str(path)
    return value


def _checked[Settings: msgspec.Struct](kind: type[Settings], fields: dict[str, Any], origin: str) -> Settings:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {str(error).replace('`$.', '`')}") from None
