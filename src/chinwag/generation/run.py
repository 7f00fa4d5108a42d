"""A generation run: attempts, filtered in order, until enough are accepted."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import dataclass

import msgspec

from chinwag.errors import InputError, RunStopped
from chinwag.files import check_distinct, rejects_file
from chinwag.filters.sieve import Sieve
from chinwag.formats.writing import Writer
from chinwag.generation.attempt import Attempt, Rejected
from chinwag.generation.materials import Materials
from chinwag.generation.places import places
from chinwag.generation.recipe import Recipe
from chinwag.languages import language_code
from chinwag.models.request import Message, Model
from chinwag.models.settings import DEFAULT_MODEL, make_model
from chinwag.pages.card import check_card, write_card
from chinwag.records import Conversation, Turn, fingerprint
from chinwag.runs.asker import Asker
from chinwag.runs.budget import Budget
from chinwag.runs.journal import Journal
from chinwag.runs.outputs import RunFiles, journal_path, refuse_strangers
from chinwag.runs.scheduler import in_order
from chinwag.runs.tally import Tally

METHODS: dict[str, Callable[[Attempt], Awaitable[list[Turn]]]] = {"places": places}

_DEFAULT_FILTERS = ("rules", "seeded", "duplicates")
_FEWEST_TURNS, _MOST_TURNS = 4, 20
# With nothing accepted after this many attempts, more would only cost money.
_HOPELESS = 1000
# Settings that say how much to do and how, or that the model's and the materials' identities cover.
_NOT_IN_IDENTITY = frozenset(
    {"n", "output", "rejects", "overwrite", "max_attempts", "max_total_tokens", "max_cost", "concurrency"}
    | {"timeout", "price_in", "price_out", "api_key_env", "headers", "base_url", "model", "device"}
    | {"seeds", "examples", "prompts", "filters", "rubric", "card"}
)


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
    def __init__(self, recipe: Recipe, model: Model | None = None) -> None:
        if recipe.method not in METHODS:
            known = ", ".join(METHODS)
            raise InputError(f"Unknown method '{recipe.method}'. Choose from: {known}, or name a .toml recipe.")
        least = recipe.min_turns or min(_FEWEST_TURNS, recipe.max_turns or _FEWEST_TURNS)
        most = recipe.max_turns or max(_MOST_TURNS, 2 * least)
        self.recipe = recipe
        self._materials = Materials(recipe)
        limits = msgspec.structs.replace(recipe, min_turns=least, max_turns=most)
        self._sieve = Sieve(limits, _DEFAULT_FILTERS, self._materials.examples, "en")
        self._tally = Generated(self._sieve.names, wanted=recipe.n)
        self._model = model or make_model(recipe)
        self._asker: Asker | None = None
        self._started = time.monotonic()
        self._last_accepted = -1
        self._requests_judged = 0
        self.first_prompts: list[Sequence[Message]] = []

    def status(self) -> Generated:
        """Safe to call from another thread while the run goes on."""
        tally, asker = self._tally, self._asker
        tally.seconds = time.monotonic() - self._started
        if asker:
            budget = asker.budget
            tally.prompt_tokens, tally.new_tokens, tally.cost = (
                budget.prompt_tokens,
                budget.new_tokens,
                budget.cost,
            )
            tally.replayed, tally.tokens_a_second = asker.replayed, asker.tokens_a_second
            if tally.accepted and tally.tokens_a_second:
                tokens_each = budget.new_tokens / (asker.asked + asker.replayed)
                requests_each = self._requests_judged / tally.accepted
                tokens_left = tokens_each * requests_each * (tally.wanted - tally.accepted)
                tally.seconds_left = tokens_left / tally.tokens_a_second
        return tally

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[tuple[Journal, str]]:
        recipe = self.recipe
        async with aclosing(self._model), aclosing(self._sieve):
            card = await self._model.open()
            settings = {k: v for k, v in msgspec.structs.asdict(recipe).items() if k not in _NOT_IN_IDENTITY}
            settings = {key: value for key, value in settings.items() if value is not None}
            identity = fingerprint([card.identity, self._materials.identity, self._sieve.identity, settings])
            with closing(Journal(journal_path(recipe.output, identity))) as journal:
                prices = (0, 0) if card.is_free else (recipe.price_in, recipe.price_out)
                budget = Budget(recipe.max_total_tokens, recipe.max_cost, *prices)
                self._asker = Asker(self._model, card, journal, budget)
                self._tally.model = card.name
                if self._sieve.has_judge:
                    await self._sieve.seat_judge(journal, budget, self._asker)
                journal.forget_errors()
                yield journal, identity

    async def _attempt(self, number: int) -> tuple[Conversation, int]:
        assert self._asker
        attempt = Attempt(number, self._materials, self._asker, self._sieve, self._materials.seed(number))
        meta = {"method": self.recipe.method, "model": self._tally.model, "attempt": number}
        conversation = Conversation([], seed=attempt.seed, meta=meta)
        try:
            conversation.turns = await METHODS[self.recipe.method](attempt)
        except Rejected as failure:
            conversation.turns, conversation.rejected = failure.turns, failure.rejection
        if number == 0:
            self.first_prompts = attempt.prompts
        return conversation.identify(number), len(attempt.prompts)

    def _attempts_worth_starting(self) -> int:
        """As many as are still needed, so that none is wasted, and more only if most are being rejected."""
        tally = self._tally
        if not tally.accepted and tally.attempts >= _HOPELESS and not self.recipe.max_attempts:
            return 0
        return (tally.wanted - tally.accepted) * max(1, tally.attempts // (tally.accepted + 1))

    async def _collect(self, keep: Callable[[Conversation], None], attempts: int) -> None:
        assert self._asker
        tally = self._tally
        results = in_order(self._attempt, attempts, self._asker.card.window, self._attempts_worth_starting)
        async with aclosing(results):
            async for batch in results:
                await self._sieve.mark([conversation for conversation, _ in batch])
                for conversation, requests in batch:
                    if tally.accepted < tally.wanted:
                        keep(conversation)
                        self._requests_judged += requests
                        if not conversation.rejected:
                            self._last_accepted = conversation.meta["attempt"]

    async def sample(self, count: int) -> list[Conversation]:
        """The run's first attempts, accepted or not. Only the journal is written."""
        conversations: list[Conversation] = []

        def keep(conversation: Conversation) -> None:
            conversations.append(conversation)
            self._tally.count(conversation)

        async with self._opened():
            await self._collect(keep, count)
        return conversations

    async def finish(self) -> Generated:
        recipe, tally = self.recipe, self._tally
        rejects_path = rejects_file(recipe.output, recipe.rejects)
        inputs = [recipe.seeds if isinstance(recipe.seeds, str) else None, recipe.examples, recipe.test_set]
        check_distinct(inputs, [recipe.output, rejects_path, recipe.card])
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
                files.claim(recipe.n, recipe.overwrite)
                cause = await self._until_done(lambda conversation: tally.file(conversation, kept, rejects))
                journal.settle(self._last_accepted)
                tally.output, tally.rejects = files.publish(tally.accepted)
        except (OSError, sqlite3.OperationalError) as error:
            raise RunStopped(f"Could not write: {error}. Run the same command to go on.", self.status()) from error
        tally.notes = self._sieve.notes
        if tally.model == DEFAULT_MODEL and language_code(recipe.language or "en") != "en":
            tally.notes.append("The default model writes other languages poorly. Name a multilingual one with --model.")
        if recipe.card and (tally.output or not cause):
            write_card(recipe.card, tally, recipe.language or "en")
        if cause:
            lost = f" Rejected: {tally.losses(with_reasons=True)}." if tally.rejected else ""
            raise RunStopped(f"Stopped at {tally.accepted} of {recipe.n}. {cause}{lost}", self.status())
        return self.status()

    async def _until_done(self, keep: Callable[[Conversation], None]) -> str | None:
        """Why the run fell short, if it did."""
        try:
            await self._collect(keep, self.recipe.max_attempts or max(200, 10 * self.recipe.n))
        except asyncio.CancelledError:
            return "Interrupted. Run the same command to go on."
        except RunStopped as error:
            return f"{error} The replies so far are in the journal, and will not be asked for again."
        if self._tally.accepted < self.recipe.n:
            return f"Gave up after {self._tally.attempts} attempts (see --max-attempts)."
        return None
