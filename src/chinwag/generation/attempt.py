"""One try at a conversation: all that a method sees of the run."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Coroutine, Hashable, Iterable, Sequence
from functools import cached_property
from random import Random
from typing import Any, Self

from chinwag.filters.repetition import echoes
from chinwag.generation.materials import foreign_language
from chinwag.generation.script import Unparsable, parse_script, parse_turn, script_pattern
from chinwag.generation.workshop import Seat, Workshop
from chinwag.languages import language_code
from chinwag.models.request import Message, Reply, Request, Spoiled, shown
from chinwag.records import BACKSTAGE, Conversation, Json, Rejection, Turn, fingerprint

Prompt = str | Sequence[Message]
NextTurn = Callable[[list[Turn]], Awaitable[Turn | None]]

_REASONS = {
    "cut-off": "the reply was cut off before its end",
    "empty": "the reply was empty",
    "refused": "the model refused",
    "error": "the request failed",
}
_TOKENS_A_TURN = 50
# Thai and Lao end sentences with a space.
_NO_FULL_STOP = ("th", "lo", "km", "my", "ur", "hy", "am", "bo")
_PROMPTS_SHOWN = 4
_TRIES_A_TURN = 3


class Rejected(Exception):
    """Ends an attempt. The run keeps the evidence and tries again."""

    def __init__(self, filter: str, reason: str, turns: Sequence[Turn] = (), **evidence: Any) -> None:
        self.rejection = Rejection(filter, reason, evidence)
        self.turns = list(turns)

    @classmethod
    def by(cls, fault: Rejection, turns: Sequence[Turn]) -> Self:
        rejected = cls(fault.filter, fault.reason, turns)
        rejected.rejection = fault
        return rejected


class Attempt:
    def __init__(self, number: int, workshop: Workshop, seed: Json, salt: str = "") -> None:
        self.number = number
        self.workshop = workshop
        self.materials = workshop.materials
        self.recipe = workshop.materials.recipe
        self.record = Conversation([], seed=seed)
        self.seed = seed
        """A method adds to this what it decides, and the record carries it."""
        self.prompts: list[Sequence[Message]] = []
        """The first few, for a preview."""
        self.requests = 0
        self._salt = salt
        self._times_asked: Counter[Hashable] = Counter()

    @cached_property
    def random(self) -> Random:
        """Gives the same numbers when the run is resumed."""
        return Random(f"{self.recipe.seed} attempt {self.number} {self._salt}")

    def render(self, prompt: str, **values: Any) -> str:
        return self.materials.render(prompt, self.seed | {"language": foreign_language(self.seed)} | values)

    def few_shot(self, prompt: str, examples: Iterable[Json], answer: str = "reply", **values: Any) -> list[Message]:
        """`PROMPT_system`, then the prompt as each example fills it in with its answer, then as `values` do."""
        # Beside a request for French, English examples must be seen to have been asked for in English.
        language = "English" if foreign_language(self.seed) else ""
        pairs = [(self.render(prompt, **example, language=language), example[answer].strip()) for example in examples]
        return [*shown(self.render(f"{prompt}_system"), pairs), Message("user", self.render(prompt, **values))]

    async def ask(self, prompt: Prompt, pattern: str | None = None, tokens: int = 128, seat: Seat = "writer") -> str:
        """The model's whole answer. A cut-off, empty or refused one ends the attempt."""
        return (await self._reply(prompt, pattern, tokens, seat)).text

    async def ask_for_words(
        self, prompt: Prompt, pattern: str | None, tokens: int, own: Collection[str] = (), others: Collection[str] = ()
    ) -> str:
        """An answer that is one turn or one paragraph. `own` and `others` are the labels that it may come with."""
        reply = await self.ask(prompt, pattern, tokens)
        try:
            return parse_turn(reply, own, others)
        except Unparsable as error:
            raise Rejected("unparsable", str(error), reply=reply) from None

    async def choose(self, prompt: Prompt, options: Sequence[str]) -> str | None:
        """The first of the words in `options` that the judge's answer holds."""
        pattern = "|".join(options)
        answer = await self.ask(prompt, pattern, 8, "judge")
        found = re.search(rf"\b(?:{pattern})\b", answer, re.IGNORECASE)
        return next((option for option in options if found and option.lower() == found[0].lower()), None)

    async def whole_dialogue(
        self, prompt: Prompt, speakers: list[str], turns: range, after: Sequence[Turn] = ()
    ) -> list[Turn]:
        """Have the model write every turn in one go. `speakers[0]` opens, or answers the turns in `after`."""
        least, most = (max(1, count - len(after)) for count in (turns[0], turns[-1]))
        pattern = script_pattern(tuple(speakers), least, most, self.has_full_stops)

        def parsed(text: str) -> list[Turn]:
            written = parse_script(text, speakers)
            # Asked to go on, a large model often starts from the top.
            return written if written[: len(after)] == list(after) else [*after, *written]

        # `spoiled` may go to a cluster's worker, so it must not hold the attempt.
        early_fault, seed, meta = self.workshop.sieve.early_fault, self.seed, self.record.meta

        def spoiled(text: str) -> bool:
            try:
                return bool(early_fault(Conversation(parsed(text), "", seed, meta)))
            except Unparsable:
                return False

        reply = await self._reply(prompt, pattern, _TOKENS_A_TURN * most, "writer", spoiled)
        try:
            written = parsed(reply.text)
        except Unparsable as error:
            raise Rejected("unparsable", str(error), reply=reply.text) from None
        if reply.finish == "abandoned" and (fault := self.early_fault(written)):
            raise fault
        return written

    async def turn_by_turn(self, next_turn: NextTurn, most: int, after: Sequence[Turn] = ()) -> list[Turn]:
        """Add what `next_turn` gives for the turns so far, until it gives None or there are `most`."""
        turns = list(after)
        if turns and (fault := self.early_fault(turns)):
            raise fault
        while len(turns) < most and (turn := await self._sound_turn(next_turn, turns)):
            turns.append(turn)
        return turns

    async def _sound_turn(self, next_turn: NextTurn, turns: list[Turn]) -> Turn | None:
        """A bad turn is drawn again, which costs far less than a new conversation."""
        for tries_left in reversed(range(_TRIES_A_TURN)):
            try:
                turn = await next_turn(turns)
                if turn and (fault := self.early_fault([*turns, turn])):
                    raise fault
            except Rejected as failure:
                if not tries_left or failure.rejection.filter in ("error", "refused", "quota"):
                    failure.turns = failure.turns or turns
                    raise
            else:
                # To quote one's documents is no echo.
                if not (turn and echoes(turn.text, [it.text for it in turns if it.speaker not in BACKSTAGE])):
                    break
        return turn

    async def once[T](self, key: Hashable, make: Callable[[Attempt], Coroutine[Any, Any, T]]) -> T:
        """Work that attempts share. The first to need it starts it, and the result is the same whichever that is."""
        seed = {"language": self.recipe.language} if self.recipe.language else {}
        return await self.workshop.once(key, lambda: make(Attempt(0, self.workshop, seed, repr(key))))

    @property
    def has_full_stops(self) -> bool:
        return language_code(self.seed.get("language", "en")) not in _NO_FULL_STOP

    def early_fault(self, turns: list[Turn]) -> Rejected | None:
        """What is already sure to get these turns rejected."""
        fault = self.workshop.sieve.early_fault(Conversation(turns, "", self.seed, self.record.meta))
        return Rejected.by(fault, turns) if fault else None

    async def _reply(
        self, prompt: Prompt, pattern: str | None, tokens: int, seat: Seat, spoiled: Spoiled | None = None
    ) -> Reply:
        recipe = self.recipe
        messages = [Message("user", prompt)] if isinstance(prompt, str) else prompt
        # By the prompt, and not by the order of asking, which depends on timing when an attempt asks several at once.
        asked = hash(tuple(messages))
        dice = [recipe.seed, self.number, self._times_asked[asked], *filter(None, [self._salt])]
        self._times_asked[asked] += 1
        self.requests += 1
        if len(self.prompts) < _PROMPTS_SHOWN:
            self.prompts.append(messages)
        asker = self.workshop.askers[seat]
        sampling = self.workshop.sampling(seat)
        tokens *= 2 if foreign_language(self.seed) else 1
        request = Request(messages, sampling, int(fingerprint(dice, size=4), 16), pattern, tokens)
        reply = await asker.ask(request, self.number, spoiled)
        if reason := _REASONS.get(reply.finish):
            reason += f" ({reply.detail})" if reply.detail else ""
            evidence: Json = {"reply": reply.text} if reply.text else {}
            raise Rejected(reply.finish, reason, **evidence)
        return reply


async def survivors[T](work: Iterable[Coroutine[Any, Any, T]]) -> tuple[list[T], list[Rejected]]:
    """Do several things at once, of which some may be rejected. The results keep their order."""
    outcomes = await asyncio.gather(*work, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException) and not isinstance(outcome, Rejected):
            raise outcome
    results = [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
    return results, [outcome for outcome in outcomes if isinstance(outcome, Rejected)]
