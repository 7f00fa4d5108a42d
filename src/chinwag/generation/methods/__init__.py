"""The methods, a file each. Each file ends in its `METHOD`."""

from importlib import import_module

from chinwag.errors import InputError
from chinwag.functions import load_function
from chinwag.generation.method import Method

METHODS = ("places", "simulate", "soda", "augesc", "personachatgen", "critic", "botstalk")


def find_method(name: str) -> Method:
    if ":" in name:
        from chinwag.generation.methods.custom import as_method

        return as_method(load_function(name, "method"))
    if name not in METHODS:
        raise InputError(f"Unknown method '{name}'. Choose from: {', '.join(METHODS)}, a .toml recipe or FILE.py:NAME.")
    method: Method = import_module(f"{__name__}.{name}").METHOD
    return method
