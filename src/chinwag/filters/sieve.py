"""Running the chosen filters over conversations."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from chinwag.errors import InputError, has_extra, require_extra
from chinwag.files import StrPath, is_stream
from chinwag.filters import custom
from chinwag.filters.catalogue import JUDGE, MODEL_FILTERS, NAMES, PORTABLE, RULES, Context, resolve
from chinwag.filters.judge import DEFAULT_RUBRIC, Judge
from chinwag.filters.sample import Finding, Rule, Sample
from chinwag.filters.settings import FilterSettings
from chinwag.filters.stages import in_stages, passed
from chinwag.filters.verdicts import Verdicts, kept_until_done
from chinwag.formats.documents import text_or_file
from chinwag.functions import load_function, name_of, source_of
from chinwag.languages import is_foreign_to_english, language_code
from chinwag.models.request import Model
from chinwag.models.settings import other_model
from chinwag.records import Conversation, Rejection, fingerprint
from chinwag.runs.asker import Asker
from chinwag.runs.budget import Budget
from chinwag.runs.cluster.connection import crew_at
from chinwag.runs.cluster.model import on_workers
from chinwag.runs.cluster.worker import edition
from chinwag.runs.journal import Journal
from chinwag.runs.outputs import journal_path

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew

_WITH_LOCAL_MODELS = ("toxicity", "consistency")
_PASS_MARK = 3


class Sieve:
    def __init__(
        self,
        settings: FilterSettings,
        default: Sequence[str],
        examples: Sequence[Conversation] = (),
        language: str | None = None,
        instructions: Sequence[str] = (),
        passages: Sequence[str] = (),
    ) -> None:
        """`passages` saves reading `settings.documents` again."""
        self._settings = settings
        terms, functions = _parse(settings.filters)
        default = [*(_WITH_LOCAL_MODELS if has_extra("local") else ()), *default]
        if settings.documents:
            default.append("grounding" if has_extra("local") else "invented-facts")
        chosen = resolve(terms, sorted(resolve(default, [])))
        self._lacks_models = "default" in terms and not has_extra("local")
        asked_for: dict[str, object] = {
            "overlap": settings.test_set,
            JUDGE: settings.rubric or settings.judge_model or settings.judge_url,
        }
        asked_for["slot-accuracy"] = settings.domain
        asked_for["language"] = settings.language and language_code(settings.language)
        chosen |= {name for name, setting in asked_for.items() if setting and f"-{name}" not in terms}
        if unknown := settings.thresholds.keys() - {*MODEL_FILTERS, JUDGE}:
            raise InputError(f"'{min(unknown)}' has no threshold. These do: {', '.join(MODEL_FILTERS)}, {JUDGE}.")

        context = self.context = Context(settings, examples, settings.language or language, instructions, passages)
        self._rules = {name: entry.build(context) for name, entry in RULES.items() if name in chosen}
        early = {name: rule for name, rule in self._rules.items() if RULES[name].early}
        # Not a method: it goes to a cluster's workers with a request, and the rest of the sieve must not.
        self.early_fault = partial(_first_fault, early)
        for function in functions:
            if (name := name_of(function)) in NAMES or name in self._rules:
                raise InputError(f"There is already a filter called '{name}'. Give the function another name.")
            self._rules[name] = custom.as_rule(function)
        self.model_checks = {}
        for name in filter(chosen.__contains__, MODEL_FILTERS):
            require_extra("local", f"The {name} filter")
            entry = MODEL_FILTERS[name]
            self.model_checks[name] = entry.build(context, settings.thresholds.get(name, entry.threshold))
        self._rule_stages = in_stages({name: partial(_each, rule) for name, rule in self._rules.items()}, PORTABLE)
        self._model_stages = in_stages(self.model_checks, PORTABLE)
        self.has_judge = JUDGE in chosen
        self.names = [*self._rules, *self.model_checks, *([JUDGE] if self.has_judge else [])]
        self._rubric = text_or_file(settings.rubric or DEFAULT_RUBRIC)
        self.identity = fingerprint([self.names, self._rubric, list(map(source_of, functions))])
        self._judge: Judge | None = None
        self._own_model: Model | None = None
        self._crew: Crew | None = None
        self._verdicts: Verdicts | None = None
        self._foreign = 0

    @contextmanager
    def on_cluster(self, also_generates: bool = False) -> Iterator[Crew | None]:
        """Filter on the cluster that the settings name, if any. A model that generates shares its workers."""
        settings = self._settings
        needs_engine = not settings.base_url and (also_generates or (self.has_judge and not settings.judge_url))
        has_models = needs_engine or not PORTABLE.isdisjoint(self.model_checks)
        with crew_at(settings.ray, has_models=has_models, device=settings.device) as self._crew:
            yield self._crew

    @contextmanager
    def resuming(self, source: StrPath) -> Iterator[None]:
        """Keep the model filters' verdicts on disk until the block ends well, and use any that a stopped run left."""
        names, settings = PORTABLE.intersection(self.model_checks), self._settings
        if not names:
            yield
            return
        versions = self.context.model_versions({role for name in names for role in MODEL_FILTERS[name].roles})
        passages = self.context.passages if any(MODEL_FILTERS[name].reads_documents for name in names) else ()
        identity = fingerprint([edition(), versions, settings.thresholds, passages])
        beside = f"{settings.output}.verdicts" if settings.output and not is_stream(settings.output) else None
        path = journal_path(beside, fingerprint([str(Path(source).resolve()), sorted(names), identity]))
        with kept_until_done(path, identity) as self._verdicts:
            yield

    async def seat_judge(self, journal: Journal, budget: Budget, generator: Asker | None = None) -> Asker:
        """The judge is the generating model, unless another is named."""
        settings, asker = self._settings, generator
        if asker is None or settings.judge_model or settings.judge_url:
            model = other_model(settings, settings.judge_model, settings.judge_url, settings.judge_key_env)
            self._own_model = on_workers(model, self._crew)
            asker = Asker(self._own_model, await self._own_model.open(), journal, budget)
        if self.has_judge:
            self._judge = Judge(asker, self._rubric, settings.thresholds.get(JUDGE, _PASS_MARK))
        return asker

    async def aclose(self) -> None:
        if self._own_model:
            await self._own_model.aclose()

    async def mark(self, conversations: Sequence[Conversation]) -> None:
        """Set `rejected` on those that fail. Each filter sees only what the ones before it passed."""
        samples = [Sample(conversation) for conversation in conversations if not conversation.rejected]
        for stage in self._rule_stages:
            samples = await stage.sift(samples, self._crew)
        if self.model_checks:
            english = [s for s in samples if self._settings.multilingual or not is_foreign_to_english(s.text)]
            self._foreign += len(samples) - len(english)
            for stage in self._model_stages:
                # A verdict that depends on the conversations before it cannot be looked up.
                if self._verdicts and stage.is_portable:
                    english = await self._verdicts.sift(stage, english, self._crew)
                else:
                    english = await stage.sift(english, self._crew)
        if self._judge:
            samples = [sample for sample in samples if not sample.conversation.rejected]
            passed(JUDGE, samples, await self._judge(samples))

    @property
    def notes(self) -> list[str]:
        """What went unchecked."""
        notes = []
        if self._lacks_models:
            notes.append('Toxicity and consistency were not checked. They need local models: pip install ".[local]"')
        if self._foreign:
            names = ", ".join(self.model_checks)
            notes.append(f"Not in English, so not judged by the English-only models ({names}): {self._foreign:,}.")
        return notes


def _each(rule: Rule, samples: Sequence[Sample]) -> list[Finding | None]:
    return list(map(rule, samples))


def _first_fault(rules: Mapping[str, Rule], unfinished: Conversation) -> Rejection | None:
    sample = Sample(unfinished)
    for name, rule in rules.items():
        if finding := rule(sample):
            return Rejection(name, finding.reason, finding.evidence)
    return None


def _parse(wanted: str | Sequence[object] | None) -> tuple[list[str], list[custom.UserFilter]]:
    terms: list[str] = []
    functions: list[custom.UserFilter] = []
    for entry in ["default"] if wanted is None else [wanted] if isinstance(wanted, str) else wanted:
        if callable(entry):
            functions.append(entry)
            continue
        for term in filter(None, map(str.strip, str(entry).split(","))):
            if ":" in term:
                functions.append(load_function(term, "filter"))
            else:
                terms.append(term)
    return terms, functions
