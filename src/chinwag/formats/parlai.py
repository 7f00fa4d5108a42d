"""ParlAI's two text formats: `text:…<TAB>labels:…`, and the numbered lines of PersonaChat."""

import logging
import re
from collections.abc import Iterator

from chinwag.formats.chat import OPENER, alternating, choose_assistant
from chinwag.formats.source import Source
from chinwag.records import BACKSTAGE, Conversation, Json, Turn

log = logging.getLogger(__name__)

# The side that ParlAI calls the partner speaks first; the side that a model learns to be answers.
_PARTNER, _SELF = "user", "assistant"
_PERSONA = re.compile(r"(your|partner's) persona: ?(.*)")
_SILENCE = "__SILENCE__"


def read(source: Source) -> Iterator[Conversation]:
    conversation = Conversation([])
    for where, line in source.lines():
        if not line.strip():
            continue
        cells = [cell.partition(":") for cell in line.split("\t") if cell]
        fields = {name: value for name, _, value in cells}
        if not all(colon for _, colon, _ in cells) or not fields.keys() & {"text", "labels", "eval_labels"}:
            raise source.error(where, "expected tab-separated fields such as text:… and labels:…")
        done = fields.pop("episode_done", "").strip().lower() in ("true", "1")
        said = [part for part in _unescape(fields.pop("text", "")).split("\n") if not _take_persona(conversation, part)]
        answers = (fields.pop("labels", "") or fields.pop("eval_labels", "")).split("|")
        extra: Json = {name: _unescape(value) for name, value in fields.items()}
        if answers[1:]:
            extra["other_labels"] = [_unescape(answer) for answer in answers[1:]]
        _add_exchange(conversation, "\n".join(said), _unescape(answers[0]), extra)
        if done:
            yield conversation
            conversation = Conversation([])
    if conversation.turns:
        yield conversation


def read_numbered(source: Source) -> Iterator[Conversation]:
    conversation = Conversation([])
    for where, line in source.lines():
        if not line.strip():
            continue
        number, _, rest = line.lstrip().partition(" ")
        if not number.isdecimal():
            raise source.error(where, "expected a line that starts with its number")
        if number == "1" and (conversation.turns or conversation.seed):
            yield conversation
            conversation = Conversation([])
        if not _take_persona(conversation, rest):
            said, answer, _, candidates = [*rest.split("\t"), "", "", ""][:4]
            extra = {"label_candidates": candidates} if candidates else {}
            _add_exchange(conversation, said.strip(), answer.strip(), extra)
    if conversation.turns:
        yield conversation


def _take_persona(conversation: Conversation, line: str) -> bool:
    if conversation.turns or not (match := _PERSONA.fullmatch(line)):
        return False
    owner = _SELF if match[1] == "your" else _PARTNER
    conversation.seed.setdefault("personas", {}).setdefault(owner, []).append(match[2].strip())
    return True


def _add_exchange(conversation: Conversation, said: str, answer: str, extra: Json) -> None:
    exchange = [Turn(_PARTNER, said), Turn(_SELF, answer)]
    if spoken := [turn for turn in exchange if turn.text not in ("", _SILENCE)]:
        spoken[-1].extra = extra
        conversation.turns += spoken


def write(conversation: Conversation, assistant: str | None) -> str:
    spoken = [turn for turn in conversation.turns if turn.speaker not in BACKSTAGE and turn.text]
    texts = [turn.text for turn in alternating(Conversation(spoken, conversation.id), assistant)]
    if not texts:
        return ""
    personas = conversation.personas
    prefixes = {_SELF: "your", _PARTNER: "partner's"}
    roles = _roles(conversation, assistant)
    header = [
        f"{prefixes[roles[name]]} persona: {line}" for name in personas if name in roles for line in personas[name]
    ]
    texts[0] = "\n".join([*header, _SILENCE if texts[0] == OPENER else texts[0]])
    names = ("text", "labels")
    lines = [
        "\t".join(f"{name}:{_escape(text)}" for name, text in zip(names, texts[start : start + 2], strict=False))
        for start in range(0, len(texts), 2)
    ]
    return "\n".join(lines) + "\tepisode_done:True\n"


def _roles(conversation: Conversation, assistant: str | None) -> dict[str, str]:
    chosen = choose_assistant(conversation, assistant)
    return {speaker: _SELF if speaker == chosen else _PARTNER for speaker in conversation.speakers}


def _escape(text: str) -> str:
    if "\\n" in text or "\\t" in text:
        log.warning("ParlAI text cannot tell a backslash before n or t from a line break or a tab: %.60r", text)
    return re.sub(r"\r\n|\r|\n", r"\\n", text.replace("\t", "\\t").replace("|", "__PIPE__"))


def _unescape(text: str) -> str:
    return text.replace("\\t", "\t").replace("\\n", "\n").replace("__PIPE__", "|")
