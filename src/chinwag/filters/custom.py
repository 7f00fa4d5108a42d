"""The user's own filter: a plain function of a conversation."""

import inspect
import runpy
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from chinwag.errors import InputError
from chinwag.filters.sample import Finding, Rule, Sample
from chinwag.records import Conversation, fingerprint

UserFilter = Callable[[Conversation], str | bool | None]
"""Returns a reason, or False, to reject. Returns None, or True, to keep."""


def load_function(reference: str) -> UserFilter:
    """`file.py:function` or `package.module:function`."""
    place, _, name = reference.rpartition(":")
    if not place.endswith(".py") and Path(f"{place}.py").is_file():
        place += ".py"
    try:
        names = runpy.run_path(place) if place.endswith(".py") else vars(import_module(place))
    except Exception as error:
        raise InputError(f"Could not load the filter {reference}: {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise InputError(f"{place} has no function '{name}'.")
    function: UserFilter = names[name]
    return function


def name_of(function: UserFilter) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def version_of(function: UserFilter) -> str:
    with suppress(OSError, TypeError):
        return fingerprint(inspect.getsource(function))
    return name_of(function)


def as_rule(function: UserFilter) -> Rule:
    def rule(sample: Sample) -> Finding | None:
        try:
            verdict = function(sample.conversation)
        except Exception as error:
            where = f"on conversation {sample.conversation.id}"
            raise InputError(
                f"The filter {name_of(function)} failed {where}: {type(error).__name__}: {error}"
            ) from error
        if isinstance(verdict, str):
            return sample.finding(verdict) if verdict else None
        return None if verdict is None or verdict else sample.finding(f"{name_of(function)} returned False")

    return rule
