"""Python functions that the user supplies: filters and methods."""

import inspect
import runpy
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from chinwag.errors import InputError

Function = Callable[..., Any]


def load_function(reference: str, kind: str) -> Function:
    """`file.py:function` or `package.module:function`. `kind` says what it is for, in an error."""
    place, _, name = reference.rpartition(":")
    if not place.endswith(".py") and Path(f"{place}.py").is_file():
        place += ".py"
    try:
        names = runpy.run_path(place) if place.endswith(".py") else vars(import_module(place))
    except Exception as error:
        raise InputError(f"Could not load the {kind} {reference}: {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise InputError(f"{place} has no function '{name}'.")
    function: Function = names[name]
    return function


def name_of(function: Function) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def source_of(function: Function) -> str:
    """What tells one version of a function from another."""
    with suppress(OSError, TypeError):
        return inspect.getsource(function)
    return name_of(function)
