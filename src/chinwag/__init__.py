"""Chinwag makes the conversation data that a dialogue team lacks."""

from typing import TYPE_CHECKING

from chinwag.exports import lazy_exports

if TYPE_CHECKING:
    from chinwag import improv as improv
    from chinwag import private as private
    from chinwag import slots as slots
    from chinwag.curation.convert import convert as convert
    from chinwag.curation.filter import filter as filter
    from chinwag.curation.report import report as report
    from chinwag.curation.seeds import seeds as seeds
    from chinwag.curation.stats import stats as stats
    from chinwag.errors import ChinwagError as ChinwagError
    from chinwag.errors import InputError as InputError
    from chinwag.errors import MissingExtra as MissingExtra
    from chinwag.errors import RunStopped as RunStopped
    from chinwag.formats.reading import read as read
    from chinwag.formats.writing import write as write
    from chinwag.generation.agents import Agent as Agent
    from chinwag.generation.api import Preview as Preview
    from chinwag.generation.api import augment as augment
    from chinwag.generation.api import generate as generate
    from chinwag.generation.api import personas as personas
    from chinwag.generation.api import preview as preview
    from chinwag.generation.attempt import Attempt as Attempt
    from chinwag.generation.attempt import Rejected as Rejected
    from chinwag.generation.finetune import finetune as finetune
    from chinwag.generation.run import Generated as Generated
    from chinwag.metrics.summary import Stats as Stats
    from chinwag.models.request import Message as Message
    from chinwag.records import Conversation as Conversation
    from chinwag.records import Rejection as Rejection
    from chinwag.records import Turn as Turn
    from chinwag.runs.tally import Tally as Tally
else:
    _EXPORTS = {
        "curation.convert": ["convert"],
        "curation.filter": ["filter"],
        "curation.report": ["report"],
        "curation.stats": ["stats"],
        "metrics.summary": ["Stats"],
        "runs.tally": ["Tally"],
        "errors": ["ChinwagError", "InputError", "MissingExtra", "RunStopped"],
        "formats.reading": ["read"],
        "formats.writing": ["write"],
        "generation.api": ["Preview", "augment", "generate", "personas", "preview"],
        "generation.agents": ["Agent"],
        "generation.attempt": ["Attempt", "Rejected"],
        "generation.finetune": ["finetune"],
        "curation.seeds": ["seeds"],
        "models.request": ["Message"],
        "generation.run": ["Generated"],
        "records": ["Conversation", "Rejection", "Turn"],
        "private": ["private"],
        "slots": ["slots"],
        "improv": ["improv"],
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
