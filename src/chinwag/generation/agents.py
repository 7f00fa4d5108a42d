"""One side of a conversation that is written turn by turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from chinwag.generation.attempt import Attempt
from chinwag.generation.script import escaped, turn_pattern
from chinwag.models.request import Message
from chinwag.records import BACKSTAGE, Turn

_TOKENS_A_SENTENCE = 45


@dataclass
class Agent:
    """Sees its own turns as the assistant's and all others as the user's.

    Each prompt is the last one with more at the end, so that a prefix cache holds the whole history.
    """

    name: str
    instructions: str = ""
    introduction: str = ""
    """Comes before the first turn that it hears, or stands alone if it opens."""
    labels: tuple[str, str] | None = None
    """What it calls itself and the others at the start of each line."""
    sentences: int = 2
    """The most in a turn, on the embedded engine."""
    seat: Literal["writer", "assistant"] = "writer"
    """The assistant's model may be another, and its replies are taken as they come."""
    _notes: dict[int, str] = field(default_factory=dict)
    _said: dict[int, str] = field(default_factory=dict)
    """Its turns as it wrote them, which is what the cache holds, whatever the method made of them."""

    def view(self, turns: Sequence[Turn]) -> list[Message]:
        own, other = (f"{label}: " for label in self.labels) if self.labels else ("", "")
        messages = [Message("system", self.instructions)] if self.instructions else []
        heard = [self.introduction]
        for position, turn in enumerate([*turns, Turn(self.name, "")]):
            if turn.speaker == self.name:
                heard.append(self._notes.get(position, ""))
                messages.append(Message("user", "\n".join(filter(None, heard)) or "(It is your turn.)"))
                messages.append(Message("assistant", own + self._said.get(position, turn.text)))
                heard = []
            elif turn.speaker not in BACKSTAGE:
                heard.append(other + turn.text)
        return messages[:-1]

    def usual_words(self, attempt: Attempt) -> str:
        return turn_pattern("", self.sentences, attempt.has_full_stops)

    async def speak(self, attempt: Attempt, turns: Sequence[Turn], note: str = "", words: str = "") -> Turn:
        """`note` is a direction that only this agent sees. `words` replaces the pattern that its words are held to."""
        self._notes[len(turns)] = note
        own, other = self.labels or ("", "")
        pattern = f"{escaped(own)}: " * bool(own) + (words or self.usual_words(attempt))
        request = self.view(turns), pattern, _TOKENS_A_SENTENCE * self.sentences
        if self.seat == "assistant":
            return Turn(self.name, await attempt.ask(*request, self.seat))
        others = {other, *(turn.speaker for turn in turns)} - {self.name, ""}
        self._said[len(turns)] = await attempt.ask_for_words(*request, {own, self.name} - {""}, others)
        return Turn(self.name, self._said[len(turns)])
