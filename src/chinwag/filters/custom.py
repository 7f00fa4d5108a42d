"""The user's own filter: a plain function of a conversation."""

from collections.abc import Callable

from chinwag.errors import InputError
from chinwag.filters.sample import Finding, Rule, Sample
from chinwag.functions import name_of
from chinwag.records import Conversation

UserFilter = Callable[[Conversation], str | bool | None]
"""Returns a reason, or False, to reject. Returns None, or True, to keep."""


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
