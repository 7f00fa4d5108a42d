"""One try at a conversation: all that a method sees of the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from chinwag.filters.sieve import Sieve
from chinwag.generation.materials import Materials
from chinwag.generation.script import Unparsable, parse_script, script_pattern
from chinwag.languages import language_code
from chinwag.models.request import Message, Reply, Request, Sampling, Spoiled
from chinwag.records import Conversation, Json, Rejection, Turn, fingerprint
from chinwag.runs.asker import Asker

_REASONS = {
    "cut-off": "the reply was cut off before its end",
    "empty": "the reply was empty",
    "refused": "the model refused",
    "error": "the request failed",
}
_TOKENS_A_TURN = 50
# Thai and Lao end sentences with a space.
_NO_FULL_STOP = ("th", "lo", "km", "my", "ur", "hy", "am", "bo")


class Rejected(Exception):
    """Ends an attempt. The run keeps the evidence and tries again."""

    def __init__(self, rejection: Rejection, turns: Sequence[Turn] = ()) -> None:
        self.rejection = rejection
        self.turns = list(turns)


@dataclass
class Attempt:
    number: int
    materials: Materials
    asker: Asker
    sieve: Sieve
    seed: Json
    """A method adds to this what it decides, and the record carries it."""
    prompts: list[Sequence[Message]] = field(default_factory=list)

    async def ask(self, messages: Sequence[Message], pattern: str | None = None, tokens: int = 128) -> str:
        """The model's whole answer. A cut-off, empty or refused one ends the attempt."""
        return (await self._reply(messages, pattern, tokens)).text

    async def whole_dialogue(self, messages: Sequence[Message], speakers: list[str], turns: range) -> list[Turn]:
        """Have the model write every turn in one go. `speakers[0]` opens."""
        language = language_code(self.seed.get("language", "en"))
        pattern = script_pattern(tuple(speakers), turns[0], turns[-1], language not in _NO_FULL_STOP)
        tokens = _TOKENS_A_TURN * turns[-1] * (1 if language == "en" else 2)
        reply = await self._reply(messages, pattern, tokens, lambda text: bool(self._early_fault(text, speakers)))
        if reply.finish == "abandoned" and (fault := self._early_fault(reply.text, speakers)):
            raise fault
        try:
            return parse_script(reply.text, speakers)
        except Unparsable as error:
            raise Rejected(Rejection("unparsable", str(error), {"reply": reply.text})) from None

    def _early_fault(self, text: str, speakers: list[str]) -> Rejected | None:
        try:
            turns = parse_script(text, speakers)
        except Unparsable:
            return None
        fault = self.sieve.early_fault(Conversation(turns, seed=self.seed))
        return Rejected(fault, turns) if fault else None

    async def _reply(
        self, messages: Sequence[Message], pattern: str | None, tokens: int, spoiled: Spoiled | None = None
    ) -> Reply:
        recipe = self.materials.recipe
        sampling = Sampling(recipe.max_tokens, recipe.temperature, recipe.top_p)
        draw = int(fingerprint([recipe.seed, self.number, len(self.prompts)], size=4), 16)
        self.prompts.append(messages)
        reply = await self.asker.ask(Request(messages, sampling, draw, pattern, tokens), self.number, spoiled)
        if reason := _REASONS.get(reply.finish):
            reason += f" ({reply.detail})" if reply.detail else ""
            raise Rejected(Rejection(reply.finish, reason, {"reply": reply.text} if reply.text else {}))
        return reply
