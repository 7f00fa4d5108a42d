"""The chat completions format: which replies may be added to, and where the addition goes."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from chinwag.models.request import Message
from chinwag.records import Json

Addition = Callable[[str], Awaitable[str] | None]
"""Shown a whole first response. Gives None at once if nothing will be added, else the text to come, maybe empty."""

# OpenAI's, vLLM's and llama.cpp's ways to say that a program will read the reply.
_FOR_A_PROGRAM = (
    *("logprobs", "audio", "prediction"),
    *("structured_outputs", "guided_json", "guided_regex", "guided_choice", "guided_grammar"),
    *("grammar", "json_schema"),
)
_NOT_SPEECH = ("tool_calls", "function_call", "refusal", "audio")
# Whoever allows fewer tokens wants a label or a word, and has no room for more.
_FEWEST_TOKENS = 32
_LONGEST_LINE = 1 << 20
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError)


@dataclass(frozen=True)
class Prompt:
    query: str
    history: list[Message]
    is_streamed: bool


def read_prompt(body: bytes) -> Prompt | None:
    """None unless the request ends with a user's words, and asks for one reply in plain text."""
    try:
        fields = msgspec.json.decode(body)
        limit = fields.get("max_completion_tokens") or fields.get("max_tokens") or _FEWEST_TOKENS
        if (
            fields.get("n") not in (None, 1)
            or (fields.get("response_format") or {}).get("type", "text") != "text"
            or any(map(fields.get, _FOR_A_PROGRAM))
            or 0 < limit < _FEWEST_TOKENS
        ):
            return None
        *earlier, last = (message for message in fields["messages"] if message["role"] not in ("system", "developer"))
        history = [
            Message(message["role"], text)
            for message in earlier
            if message["role"] in ("user", "assistant") and (text := _text_of(message))
        ]
        query = _text_of(last)
        return Prompt(query, history, bool(fields.get("stream"))) if last["role"] == "user" and query else None
    except _MALFORMED:
        return None


async def amended_completion(body: bytes, addition: Addition) -> bytes:
    """`body` itself, unless something is added."""
    try:
        completion = msgspec.json.decode(body)
        choice = _spoken_choice(completion, "message")
        message, first = choice["message"], _text_of(choice["message"])
    except _MALFORMED:
        return body
    if choice.get("finish_reason") != "stop" or not (coming := addition(first)) or not (added := await coming):
        return body
    if isinstance(message["content"], str):
        message["content"] += added
    else:
        [part for part in message["content"] if part.get("type") == "text"][-1]["text"] += added
    return msgspec.json.encode(completion)


async def amended_stream(source: AsyncIterable[bytes], addition: Addition) -> AsyncIterator[bytes]:
    """Pass each line on as soon as it is whole. Only the chunk that finishes the reply waits for the addition."""
    pending, first, is_watching = b"", "", True
    async for received in source:
        lines = (pending + received).splitlines(keepends=True)
        is_watching = is_watching and len(pending) < _LONGEST_LINE
        pending = lines.pop() if is_watching and lines and not lines[-1].endswith((b"\n", b"\r")) else b""
        ready = b""
        for line in lines:
            if is_watching and line.startswith(b"data:") and line[5:].strip():
                try:
                    chunk = msgspec.json.decode(line[5:])
                    # Usage, and Azure's content filter, come in chunks with no choice.
                    has_no_choice = chunk.get("choices") == [] and not chunk.get("error")
                    choice = {} if has_no_choice else _spoken_choice(chunk, "delta")
                    last_words = _text_of(choice.get("delta") or {})
                except _MALFORMED:
                    choice, last_words, is_watching = {}, "", False
                first += last_words
                is_watching = is_watching and not choice.get("finish_reason")
                if choice.get("finish_reason") == "stop" and (coming := addition(first)):
                    if last_words:
                        # Some servers finish in the chunk that holds the last words, which must not wait.
                        ready += _unfinished(chunk, choice["delta"])
                        line = _data(chunk | {"choices": [choice | {"delta": {}}]}) + line[len(line.rstrip()) :]
                    if ready:
                        yield ready
                    added = await coming
                    ready = _unfinished(chunk, {"content": added}) if added else b""
            ready += line
        if ready:
            yield ready
    if pending:
        yield pending


def event(chunk: Json) -> bytes:
    return _data(chunk) + b"\n\n"


def _data(chunk: Json) -> bytes:
    return b"data: " + msgspec.json.encode(chunk)


def _unfinished(finish: Json, delta: Json) -> bytes:
    """A chunk of the same completion. It has no usage, which a client would count twice."""
    envelope = {
        name: finish[name] for name in ("id", "object", "created", "model", "system_fingerprint") if name in finish
    }
    return event(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})


def _spoken_choice(completion: Json, field: str) -> Json:
    """The only choice. Raises ValueError if there are more, or if it holds anything but speech."""
    choices: list[Json] = completion["choices"]
    (choice,) = choices
    said = choice.get(field) or {}
    if completion.get("error") or choice.get("error") or choice.get("index") or any(map(said.get, _NOT_SPEECH)):
        raise ValueError("not a plain reply")
    return choice


def _text_of(message: Json) -> str:
    content: Any = message.get("content") or ""
    if isinstance(content, str):
        return content
    return " ".join(part["text"] for part in content if part.get("type") == "text")
