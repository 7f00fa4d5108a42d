"""The user's own method: an async function from an attempt to turns."""

import inspect

from chinwag.errors import ChinwagError, InputError
from chinwag.functions import name_of, source_of
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import Stock
from chinwag.generation.method import Method, Write
from chinwag.generation.topics import topic_seeds
from chinwag.records import Turn

_TAKES = ("subject", "assistant_model", "assistant_url", "assistant_key_env")


def as_method(function: Write) -> Method:
    name = name_of(function)
    if not inspect.iscoroutinefunction(function):
        raise InputError(f"The method {name} must be defined with `async def`.")

    async def write(attempt: Attempt) -> list[Turn]:
        try:
            turns = await function(attempt)
        except Rejected, ChinwagError:
            raise
        except Exception as error:
            raise InputError(f"The method {name} failed: {type(error).__name__}: {error}") from error
        if not isinstance(turns, list) or not all(isinstance(turn, Turn) for turn in turns):
            raise InputError(f"The method {name} must return a list of chinwag.Turn.")
        return turns

    return Method(name, write, lambda recipe: Stock(topic_seeds(recipe)), takes=_TAKES, version=source_of(function))
