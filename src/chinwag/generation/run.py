"""A generation run: attempts, filtered in order, until enough are accepted."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import dataclass

import msgspec

from chinwag.errors import InputError, RunStopped
from chinwag.files import check_distinct, rejects_file
from chinwag.filters.sieve import Sieve
from chinwag.formats.documents import document_files
from chinwag.formats.shards import shard_files
from chinwag.formats.writing import Writer
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import Materials
from chinwag.generation.method import Method
from chinwag.generation.quotas import Places
from chinwag.generation.recipe import PARTICULAR, Recipe
from chinwag.generation.workshop import Seat, Workshop
from chinwag.languages import language_code
from chinwag.models.request import Message, Model
from chinwag.models.settings import DEFAULT_MODEL, make_model, other_model
from chinwag.pages.card import check_card, write_card
from chinwag.records import Conversation, fingerprint
from chinwag.runs.asker import Asker
from chinwag.runs.budget import Budget
from chinwag.runs.cluster.model import on_workers
from chinwag.runs.journal import Journal
from chinwag.runs.outputs import RunFiles, journal_path, refuse_strangers
from chinwag.runs.scheduler import in_order
from chinwag.runs.tally import Tally

_USUAL_N = 10
# With nothing accepted after this many attempts, more would only cost money.
_HOPELESS = 1000
# Settings that say how much to do and how, or that the models' and the materials' identities cover.
_NOT_IN_IDENTITY = frozenset(
    {"n", "output", "rejects", "overwrite", "max_attempts", "max_total_tokens", "max_cost", "concurrency"}
    | {"timeout", "price_in", "price_out", "api_key_env", "headers", "base_url", "model", "device"}
    | {"seeds", "examples", "prompts", "filters", "rubric", "card", "documents", "contexts", "topics", "system"}
    | {"assistant_url", "assistant_key_env", "judge_key_env", "ray"}
)

Keep = Callable[[Conversation], None]


@dataclass
class Generated(Tally):
    """A run's counts. They include what it took from its journal."""

    wanted: int = 0
    model: str = ""
    replayed: int = 0
    """Replies that came from the journal."""
    prompt_tokens: int = 0
    new_tokens: int = 0
    tokens_a_second: float = 0
    cost: float | None = None
    seconds_left: float | None = None
    seconds: float = 0


class Run:
    def __init__(self, method: Method, recipe: Recipe, model: Model | None = None) -> None:
        if stray := [key for key in PARTICULAR if getattr(recipe, key) is not None and key not in method.takes]:
            raise InputError(f"{method.name} does not take --{min(stray).replace('_', '-')}.")
        least = recipe.min_turns or min(method.fewest_turns, recipe.max_turns or method.fewest_turns)
        most = recipe.max_turns or (method.most_turns and max(method.most_turns, 2 * least))
        self.recipe = recipe
        self._method = method
        stock = method.stock(recipe)
        self._materials = Materials(recipe, stock, method.prompts, shuffled=not method.one_pass)
        limits = msgspec.structs.replace(recipe, min_turns=least, max_turns=most)
        language = None if method.one_pass else "en"
        self._sieve = Sieve(limits, method.filters, stock.examples, language, stock.instructions, stock.passages)
        self._is_exact = not (method.one_pass and recipe.n is None)
        wanted = recipe.n or (_USUAL_N if self._is_exact else len(stock.seeds))
        self._tally = Generated(self._sieve.names, wanted=wanted)
        self._model = model or make_model(recipe)
        self._askers: list[Asker] = []
        self._places: Places | None = None
        self._started = time.monotonic()
        self._last_accepted = -1
        self._requests_judged = 0
        self.first_prompts: list[Sequence[Message]] = []

    def status(self) -> Generated:
        """Safe to call from another thread while the run goes on."""
        tally, askers = self._tally, self._askers
        tally.seconds = time.monotonic() - self._started
        if askers:
            budget = askers[0].budget
            tally.prompt_tokens, tally.new_tokens, tally.cost = budget.prompt_tokens, budget.new_tokens, budget.cost
            tally.replayed = sum(asker.replayed for asker in askers)
            tally.tokens_a_second = sum(asker.tokens_a_second for asker in askers)
            done = tally.accepted if self._is_exact else tally.attempts
            if done and tally.tokens_a_second:
                tokens_each = budget.new_tokens / max(1, tally.replayed + sum(asker.asked for asker in askers))
                tokens_left = tokens_each * self._requests_judged / done * max(0, tally.wanted - done)
                tally.seconds_left = tokens_left / tally.tokens_a_second
        return tally

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[tuple[Journal, str]]:
        recipe, models = self.recipe, [self._model]
        if recipe.assistant_model or recipe.assistant_url:
            models.append(other_model(recipe, recipe.assistant_model, recipe.assistant_url, recipe.assistant_key_env))
        async with AsyncExitStack() as stack:
            crew = stack.enter_context(self._sieve.on_cluster(also_generates=True))
            models = [on_workers(model, crew) for model in models]
            for close in (*(model.aclose for model in models), self._sieve.aclose):
                stack.push_async_callback(close)
            cards = [await model.open() for model in models]
            settings = {k: v for k, v in msgspec.structs.asdict(recipe).items() if k not in _NOT_IN_IDENTITY}
            settings = {key: value for key, value in settings.items() if value is not None}
            parts = [self._materials.identity, self._sieve.identity, self._method.version]
            identity = fingerprint([[card.identity for card in cards], parts, settings])
            journal = stack.enter_context(closing(Journal(journal_path(recipe.output, identity))))
            is_free = all(card.is_free for card in cards) and not recipe.judge_url
            prices = (0, 0) if is_free else (recipe.price_in, recipe.price_out)
            if recipe.max_cost is not None and None in prices:
                raise InputError("--max-cost needs --price-in and --price-out, per million tokens.")
            budget = Budget(recipe.max_total_tokens, recipe.max_cost, *prices)
            askers = [Asker(model, card, journal, budget) for model, card in zip(models, cards, strict=True)]
            judge = await self._sieve.seat_judge(journal, budget, askers[0])
            seats: dict[Seat, Asker] = {"writer": askers[0], "assistant": askers[-1], "judge": judge}
            temperature = self._materials.stock.temperature or self._method.temperature
            self._workshop = Workshop(self._materials, self._sieve, seats, temperature)
            stack.push_async_callback(self._workshop.aclose)
            self._askers = list(dict.fromkeys([*askers, judge]))
            self._tally.model = cards[0].name
            if self._materials.stock.has_quotas:
                self._places = Places(journal, identity, self._tally.wanted)
            journal.forget_errors()
            yield journal, identity

    async def _attempt(self, number: int) -> tuple[Conversation, int]:
        seed = self._materials.seed(self._places[number] if self._places else number)
        attempt = Attempt(number, self._workshop, seed)
        conversation = attempt.record
        try:
            conversation.turns = await self._method.write(attempt)
        except Rejected as failure:
            conversation.turns, conversation.rejected = failure.turns, failure.rejection
        except RunStopped as stop:
            self._workshop.give_up(stop)
            raise
        origin = {"method": self._method.name, "model": self._tally.model, "attempt": number}
        conversation.meta = conversation.meta | origin
        if number == 0:
            self.first_prompts = attempt.prompts
        return conversation.identify(number), attempt.requests

    def _attempts_worth_starting(self) -> int:
        """As many as are still needed, so that none is wasted, and more only if most are being rejected."""
        tally = self._tally
        if not tally.accepted and tally.attempts >= _HOPELESS and not self.recipe.max_attempts:
            return 0
        if self._places:
            return self._places.open
        return (tally.wanted - tally.accepted) * max(1, tally.attempts // (tally.accepted + 1))

    async def _collect(self, keep: Keep, attempts: range, wanted: Callable[[], int]) -> None:
        # The embedded engine's cache holds the histories of one window of requests.
        windows = [a.card.window // (self._method.histories if a.card.is_free else 1) for a in self._askers]
        results = in_order(lambda step: self._attempt(attempts[step]), len(attempts), max(1, min(windows)), wanted)
        async with aclosing(results):
            async for batch in results:
                await self._sieve.mark([conversation for conversation, _ in batch])
                for conversation, requests in batch:
                    if self._tally.accepted < self._tally.wanted:
                        number, accepted = conversation.meta["attempt"], not conversation.rejected
                        keep(conversation)
                        self._workshop.judged(conversation)
                        self._requests_judged += requests
                        self._last_accepted = number if accepted else self._last_accepted
                        if self._places:
                            self._places.settle(number, accepted)

    async def _lap(self, number: int) -> list[Conversation]:
        size, conversations = len(self._materials.stock.seeds), list[Conversation]()
        await self._collect(conversations.append, range(number * size, (number + 1) * size), lambda: size)
        return conversations

    async def sample(self, count: int) -> list[Conversation]:
        """The run's first attempts, accepted or not. Only the journal is written."""
        conversations: list[Conversation] = []

        def keep(conversation: Conversation) -> None:
            conversations.append(conversation)
            self._tally.count(conversation)

        async with self._opened():
            await self._collect(keep, range(count), self._attempts_worth_starting)
        return conversations

    async def finish(self) -> Generated:
        recipe, tally = self.recipe, self._tally
        rejects_path = rejects_file(recipe.output, recipe.rejects)
        named = [recipe.seeds, recipe.examples, recipe.test_set, recipe.topics, recipe.validation, recipe.system]
        inputs = [*(path for path in named if isinstance(path, str)), *(recipe.contexts or [])]
        shards = shard_files(str(recipe.seeds)) if self._method.one_pass else []
        check_distinct(
            [*inputs, *shards, *document_files(recipe.documents)], [recipe.output, rejects_path, recipe.card]
        )
        if not recipe.overwrite:
            check_card(recipe.card)
            refuse_strangers(recipe.output, [recipe.output, rejects_path])
        try:
            async with AsyncExitStack() as stack:
                kept = rejects = None
                if recipe.output:
                    kept = stack.enter_context(closing(Writer(recipe.output, recipe.to, recipe.assistant)))
                if rejects_path:
                    rejects = stack.enter_context(closing(Writer(rejects_path)))
                journal, identity = await stack.enter_async_context(self._opened())
                files = RunFiles(kept, rejects, journal, identity)
                files.claim(None if self._method.select else tally.wanted, recipe.overwrite)
                cause = await self._until_done(lambda conversation: tally.file(conversation, kept, rejects))
                if self._is_exact:
                    journal.settle(self._last_accepted)
                tally.output, tally.rejects = files.publish(tally.accepted)
                if self._places and (tally.output or not recipe.output):
                    self._places.remember()
        except (OSError, sqlite3.OperationalError) as error:
            raise RunStopped(f"Could not write: {error}. Run the same command to go on.", self.status()) from error
        tally.notes = self._sieve.notes
        if tally.model == DEFAULT_MODEL and language_code(recipe.language or "en") != "en":
            tally.notes.append("The default model writes other languages poorly. Name a multilingual one with --model.")
        if recipe.card and (tally.output or not cause):
            write_card(recipe.card, tally, recipe.language or "en")
        if cause:
            lost = f" Rejected: {tally.losses(with_reasons=True)}." if tally.rejected else ""
            raise RunStopped(f"Stopped at {tally.accepted} of {tally.wanted}. {cause}{lost}", self.status())
        return self.status()

    async def _until_done(self, keep: Keep) -> str | None:
        """Why the run fell short, if it did."""
        tally, most = self._tally, self.recipe.max_attempts
        try:
            if self._method.select:
                for conversation in await self._method.select(self.recipe, self._materials.stock, self._lap):
                    keep(conversation)
            elif self._is_exact:
                await self._collect(keep, range(most or max(200, 10 * tally.wanted)), self._attempts_worth_starting)
            else:
                await self._collect(keep, range(min(tally.wanted, most or tally.wanted)), lambda: tally.wanted)
        except asyncio.CancelledError:
            return "Interrupted. Run the same command to go on."
        except RunStopped as error:
            return f"{error} The replies so far are in the journal, and will not be asked for again."
        if not self._is_exact:
            return None if tally.accepted else "Nothing passed."
        if tally.accepted < tally.wanted:
            return f"Gave up after {tally.attempts} attempts (see --max-attempts)."
        return None
