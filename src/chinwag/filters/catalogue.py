"""Every filter by name, cheapest first, and the groups they form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from chinwag.errors import InputError
from chinwag.filters import grounding, leftovers, method_rules, repetition, roles, seeded, shape, substance
from chinwag.filters.duplicates import Duplicates, ExactDuplicates
from chinwag.filters.overlap import HeldOut
from chinwag.filters.personal_data import contacts_in, personal_data
from chinwag.filters.sample import Finding, Rule, Sample
from chinwag.filters.settings import FilterSettings
from chinwag.formats.documents import read_documents
from chinwag.formats.reading import read
from chinwag.records import Conversation

if TYPE_CHECKING:
    from chinwag.models.shelf import Shelf

BatchCheck = Callable[[Sequence[Sample]], Sequence[Finding | None]]


@dataclass
class Context:
    """What a filter may be built from."""

    settings: FilterSettings
    examples: Sequence[Conversation] = ()
    language: str | None = None
    """Expected where a seed names none."""
    instructions: Sequence[str] = ()
    """What the user told an assistant, beside the documents."""
    known_passages: Sequence[str] = ()
    """The documents, if the caller has read them already."""

    @property
    def contacts(self) -> frozenset[str]:
        return contacts_in([*self.instructions, *(self.passages if self.settings.documents else [])])

    @cached_property
    def passages(self) -> Sequence[str]:
        if not self.settings.documents:
            raise InputError("The grounding filters need --documents.")
        return self.known_passages or read_documents(self.settings.documents)

    @cached_property
    def shelf(self) -> Shelf:
        from chinwag.models.shelf import Shelf

        return Shelf(self.settings.models, self.settings.device)

    def model_versions(self, roles: Iterable[str]) -> dict[str, str]:
        """What tells the models in these roles from any others. It fetches those that are not here yet."""
        from chinwag.models.shelf import MINILM, ROLES
        from chinwag.models.store import locate

        names = {role: self.settings.models.get(role) or ROLES[role][0] or MINILM for role in roles}
        if "toxicity" in names and self.shelf.is_default("toxicity"):
            names["review"] = MINILM
        return {role: f"{name}@{locate(name).version}" for role, name in names.items()}


@dataclass(frozen=True)
class RuleEntry:
    group: str | None
    build: Callable[[Context], Rule]
    early: bool = False
    """Whether a fault in the first turns stays a fault, so that decoding can give up on it."""


@dataclass(frozen=True)
class ModelEntry:
    group: str | None
    where: str
    """Module and name. It is imported on use, to keep NumPy out of commands that need no model."""
    threshold: float
    roles: tuple[str, ...]
    """Of the models that it asks."""
    reads_documents: bool = False

    def build(self, context: Context, threshold: float) -> BatchCheck:
        module, name = self.where.split(".")
        check = getattr(import_module(f"chinwag.filters.{module}"), name)
        arguments = context.shelf, threshold, *([context.passages] if self.reads_documents else [])
        bound: BatchCheck = check(*arguments) if isinstance(check, type) else partial(check, *arguments)
        return bound


def _held_out(context: Context) -> Rule:
    if not context.settings.test_set:
        raise InputError("The overlap filter needs --test-set.")
    return HeldOut(read(context.settings.test_set))


def _slot_accuracy(context: Context) -> Rule:
    from chinwag.filters.slot_accuracy import SlotAccuracy

    return SlotAccuracy(context.settings.domain or "e2e")


RULES = {
    "format": RuleEntry("rules", lambda _: shape.broken_format, early=True),
    "turns": RuleEntry(
        "rules", lambda c: partial(shape.turn_count, least=c.settings.min_turns or 2, most=c.settings.max_turns)
    ),
    "speakers": RuleEntry("rules", lambda c: partial(shape.speaker_count, most=c.settings.max_speakers)),
    "placeholders": RuleEntry("rules", lambda _: leftovers.placeholders, early=True),
    "boilerplate": RuleEntry("rules", lambda _: leftovers.boilerplate, early=True),
    "repetition": RuleEntry("rules", lambda _: repetition.repetition, early=True),
    "goodbye-loop": RuleEntry("rules", lambda _: repetition.goodbye_loop, early=True),
    "bland": RuleEntry("rules", lambda _: substance.bland),
    "role-swap": RuleEntry("rules", lambda _: roles.role_swap, early=True),
    "non-human": RuleEntry("rules", lambda _: roles.not_a_person),
    "personal-data": RuleEntry("rules", lambda c: partial(personal_data, published=c.contacts), early=True),
    "language": RuleEntry("seeded", lambda c: partial(seeded.wrong_language, default=c.language)),
    "example-copy": RuleEntry("seeded", lambda c: seeded.ExampleCopies(c.examples), early=True),
    "persona-copy": RuleEntry("seeded", lambda _: substance.persona_copy, early=True),
    "balance": RuleEntry(None, lambda _: method_rules.balance),
    "length": RuleEntry(None, lambda c: partial(method_rules.length, most_turns=c.settings.max_turns)),
    "commonsense": RuleEntry(None, lambda _: method_rules.commonsense, early=True),
    "invented-facts": RuleEntry("grounding", lambda c: grounding.InventedFacts(c.passages), early=True),
    "slot-accuracy": RuleEntry(None, _slot_accuracy),
    "overlap": RuleEntry(None, _held_out),
    "exact-duplicates": RuleEntry(None, lambda _: ExactDuplicates()),
    "duplicates": RuleEntry(None, lambda _: Duplicates()),
}
MODEL_FILTERS = {
    "drift": ModelEntry(None, "relatedness.drift", 0.1, ("embedder",)),
    "incoherent": ModelEntry(None, "relatedness.incoherent", 0.55, ("coherence",)),
    "semantic-duplicates": ModelEntry(None, "relatedness.SemanticDuplicates", 0.9, ("embedder",)),
    "toxicity": ModelEntry("safety", "safety.toxicity", 0.3, ("toxicity",)),
    "bias": ModelEntry("safety", "safety.bias", 0.92, ("nli",)),
    "unsafe-reply": ModelEntry("safety", "safety.unsafe_reply", 0.7, ("safety",)),
    "persona-conflict": ModelEntry("consistency", "consistency.persona_conflict", 0.9, ("embedder", "nli")),
    "persona-contradiction": ModelEntry("consistency", "consistency.persona_contradiction", 0.9, ("embedder", "nli")),
    "self-contradiction": ModelEntry("consistency", "consistency.self_contradiction", 0.9, ("embedder", "nli")),
    "unsupported": ModelEntry("grounding", "grounding.Unsupported", 0.5, ("nli",), reads_documents=True),
}
JUDGE = "judge"
NAMES = (*RULES, *MODEL_FILTERS, JUDGE)
# Any process can run these. The others remember what they have seen, or hold hashes that only their process knows.
PORTABLE = frozenset({*RULES, *MODEL_FILTERS} - {"overlap", "exact-duplicates", "duplicates", "semantic-duplicates"})


def resolve(terms: Sequence[str], default: Sequence[str]) -> set[str]:
    """Expand names and groups. `-name` takes one out again, of the defaults if nothing comes before it."""
    groups: dict[str, list[str]] = {"none": [], "default": list(default)}
    for name, group in [(name, entry.group) for table in (RULES, MODEL_FILTERS) for name, entry in table.items()]:
        if group:
            groups.setdefault(group, []).append(name)

    def expand(term: str) -> set[str]:
        term = term.lower().replace("_", "-")
        if term in NAMES:
            return {term}
        if term not in groups:
            known = [*groups, *NAMES]
            guess = get_close_matches(term, known, n=1)
            advice = f"Did you mean '{guess[0]}'?" if guess else f"Choose from: {', '.join(known)}."
            raise InputError(f"Unknown filter '{term}'. {advice}")
        return set().union(*map(expand, groups[term]))

    chosen: set[str] = set()
    for term in ["default", *terms] if terms and terms[0].startswith("-") else terms:
        chosen = chosen - expand(term[1:]) if term.startswith("-") else chosen | expand(term)
    return chosen
