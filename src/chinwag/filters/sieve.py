"""Running the chosen filters over conversations."""

from collections.abc import Sequence

from chinwag.errors import InputError, has_extra, require_extra
from chinwag.filters import custom
from chinwag.filters.catalogue import JUDGE, MODEL_FILTERS, NAMES, RULES, Context, resolve
from chinwag.filters.judge import DEFAULT_RUBRIC, Judge
from chinwag.filters.sample import Finding, Sample
from chinwag.filters.settings import FilterSettings
from chinwag.formats.documents import text_or_file
from chinwag.functions import load_function, name_of, source_of
from chinwag.languages import is_foreign_to_english, language_code
from chinwag.models.request import Model
from chinwag.models.settings import other_model
from chinwag.records import Conversation, Rejection, fingerprint
from chinwag.runs.asker import Asker
from chinwag.runs.budget import Budget
from chinwag.runs.journal import Journal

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
    ) -> None:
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

        context = self.context = Context(settings, examples, settings.language or language, instructions)
        self._rules = {name: entry.build(context) for name, entry in RULES.items() if name in chosen}
        self._early = {name: rule for name, rule in self._rules.items() if RULES[name].early}
        for function in functions:
            if (name := name_of(function)) in NAMES or name in self._rules:
                raise InputError(f"There is already a filter called '{name}'. Give the function another name.")
            self._rules[name] = custom.as_rule(function)
        self._model_checks = {}
        for name in filter(chosen.__contains__, MODEL_FILTERS):
            require_extra("local", f"The {name} filter")
            entry = MODEL_FILTERS[name]
            self._model_checks[name] = entry.build(context, settings.thresholds.get(name, entry.threshold))
        self.has_judge = JUDGE in chosen
        self.names = [*self._rules, *self._model_checks, *([JUDGE] if self.has_judge else [])]
        self._rubric = text_or_file(settings.rubric or DEFAULT_RUBRIC)
        self.identity = fingerprint([self.names, self._rubric, list(map(source_of, functions))])
        self._judge: Judge | None = None
        self._own_model: Model | None = None
        self._foreign = 0

    async def seat_judge(self, journal: Journal, budget: Budget, generator: Asker | None = None) -> Asker:
        """The judge is the generating model, unless another is named."""
        settings, asker = self._settings, generator
        if asker is None or settings.judge_model or settings.judge_url:
            self._own_model = other_model(settings, settings.judge_model, settings.judge_url, settings.judge_key_env)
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
        for name, rule in self._rules.items():
            samples = _passed(name, samples, list(map(rule, samples)))
        if self._model_checks:
            english = [s for s in samples if self._settings.multilingual or not is_foreign_to_english(s.text)]
            self._foreign += len(samples) - len(english)
            for name, check in self._model_checks.items():
                english = _passed(name, english, check(english) if english else [])
        if self._judge:
            samples = [sample for sample in samples if not sample.conversation.rejected]
            _passed(JUDGE, samples, await self._judge(samples))

    def early_fault(self, unfinished: Conversation) -> Rejection | None:
        sample = Sample(unfinished)
        for name, rule in self._early.items():
            if finding := rule(sample):
                return Rejection(name, finding.reason, finding.evidence)
        return None

    @property
    def notes(self) -> list[str]:
        """What went unchecked."""
        notes = []
        if self._lacks_models:
            notes.append('Toxicity and consistency were not checked. They need local models: pip install ".[local]"')
        if self._foreign:
            names = ", ".join(self._model_checks)
            notes.append(f"Not in English, so not judged by the English-only models ({names}): {self._foreign:,}.")
        return notes


def _passed(name: str, samples: list[Sample], findings: Sequence[Finding | None]) -> list[Sample]:
    if not any(findings):
        return samples
    for sample, finding in zip(samples, findings, strict=True):
        if finding:
            sample.conversation.rejected = Rejection(name, finding.reason, finding.evidence)
    return [sample for sample in samples if not sample.conversation.rejected]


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
