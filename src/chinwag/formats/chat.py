"""The training formats: OpenAI `messages` and ShareGPT."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.formats.nesting import decode_json
from chinwag.records import BACKSTAGE, Conversation, Json, Turn

# Strict chat templates need the user to speak first. Reading takes this turn off again.
OPENER = "[start of conversation]"
ASSISTANTS = ("assistant", "gpt", "bot", "chatbot", "ai", "supporter", "agent", "support")
_INSTRUCTORS = ("system", "developer")
_USERS = ("user", "human", "seeker", "customer", "client")
_ROLE_OF_SHAREGPT = {"human": "user", "gpt": "assistant", "observation": "tool"}
_SHAREGPT_OF_ROLE = {role: name for name, role in _ROLE_OF_SHAREGPT.items()} | {"developer": "system"}
_MESSAGE_FIELDS = (
    "name",
    "tool_calls",
    "tool_call_id",
    "function_call",
    "weight",
    "reasoning",
    "reasoning_content",
    "thinking",
    "refusal",
    "audio",
)


def from_messages(record: Json) -> Conversation:
    fields = dict(record)
    turns = []
    for message in fields.pop("messages"):
        extra = {key: value for key, value in message.items() if value is not None}
        role, content = extra.pop("role"), extra.pop("content", "")
        if isinstance(content, list):
            extra["content_parts"] = content
            content = "\n".join(part["text"] for part in content if "text" in part)
        turns.append(extra | {"speaker": role, "text": content})
    return _without_opener(fields, turns)


def from_sharegpt(record: Json) -> Conversation:
    fields = dict(record)
    system = fields.pop("system", None)
    turns: list[Json] = [{"speaker": "system", "text": system}] if system else []
    numbers = count(1)
    unanswered: list[str] = []
    for message in fields.pop("conversations"):
        extra = dict(message)
        sender, value = extra.pop("from"), extra.pop("value")
        if sender == "function_call":
            calls = decode_json(value)
            calls = [_tool_call(call, next(numbers)) for call in (calls if isinstance(calls, list) else [calls])]
            unanswered = [call["id"] for call in calls]
            sender, value, extra["tool_calls"] = "assistant", "", calls
        elif sender == "observation" and unanswered:
            extra["tool_call_id"] = unanswered.pop(0)
        turns.append(extra | {"speaker": _ROLE_OF_SHAREGPT.get(sender, sender), "text": value})
    if isinstance(tools := fields.get("tools"), str):
        listed = decode_json(tools or "[]")
        fields["tools"] = [t if "function" in t else {"type": "function", "function": t} for t in listed]
    return _without_opener(fields, turns)


def _tool_call(call: Json, number: int) -> Json:
    arguments = call.get("arguments", {})
    function = {
        "name": call["name"],
        "arguments": arguments if isinstance(arguments, str) else _json(arguments),
    }
    return {"id": f"call_{number}", "type": "function", "function": function}


def _without_opener(fields: Json, turns: list[Json]) -> Conversation:
    kept = [turn for turn in turns if (turn["speaker"], turn["text"]) != ("user", OPENER)]
    return Conversation.from_dict(fields | {"turns": kept})


def to_messages(conversation: Conversation, assistant: str | None) -> Json:
    messages = []
    for turn in alternating(conversation, assistant):
        message = {"role": turn.speaker, "content": turn.extra.get("content_parts", turn.text)}
        if turn.extra:
            # Another format's columns, such as a timestamp, would make a strict trainer refuse the file.
            message |= {key: turn.extra[key] for key in _MESSAGE_FIELDS if turn.extra.get(key) is not None}
        messages.append(message)
    return {"id": str(conversation.id), "messages": messages} | _carried(conversation)


def to_sharegpt(conversation: Conversation, assistant: str | None) -> Json:
    messages = []
    for turn in alternating(conversation, assistant):
        functions = [call["function"] for call in turn.extra.get("tool_calls") or []]
        functions += [turn.extra["function_call"]] if turn.extra.get("function_call") else []
        if turn.text or not functions:
            messages.append({"from": _SHAREGPT_OF_ROLE.get(turn.speaker, turn.speaker), "value": turn.text})
        if functions:
            calls = [function | {"arguments": _parsed(function.get("arguments"))} for function in functions]
            messages.append({"from": "function_call", "value": _json(calls[0] if len(calls) == 1 else calls)})
    record: Json = {"id": str(conversation.id), "conversations": messages} | _carried(conversation)
    if isinstance(record.get("tools"), list):
        record["tools"] = _json([tool.get("function", tool) for tool in record["tools"]])
    return record


def _carried(conversation: Conversation) -> Json:
    """Seeds and nested `meta` differ in shape from row to row, which `datasets` may refuse, so they stay behind."""
    fields = conversation.extra | ({"meta": conversation.meta} if _is_flat(conversation.meta) else {})
    return {key: value for key, value in fields.items() if key not in ("messages", "conversations")}


def _is_flat(fields: Json) -> bool:
    return bool(fields) and not any(isinstance(value, dict | list) for value in fields.values())


def _parsed(arguments: Any) -> Any:
    with suppress(InputError, TypeError):
        return decode_json(arguments)
    return arguments


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def alternating(conversation: Conversation, assistant: str | None) -> list[Turn]:
    """The turns with roles for speakers. The user opens, and no role speaks twice in a row."""
    if any(turn.speaker in _INSTRUCTORS for turn in conversation.turns):
        conversation = replace(conversation, turns=_with_instructions_first(conversation))
    chosen = choose_assistant(conversation, assistant)
    several_users = len({*conversation.speakers} - {chosen}) > 1
    turns: list[Turn] = []
    is_open = False
    for turn in conversation.turns:
        role = turn.speaker if turn.speaker in BACKSTAGE else "assistant" if turn.speaker == chosen else "user"
        text = f"{turn.speaker}: {turn.text}" if role == "user" and several_users else turn.text
        turn = Turn(role, text, turn.labels, turn.meaning, turn.extra)
        if role == "assistant" and not is_open:
            turns.append(Turn("user", OPENER))
        is_open = is_open or role not in BACKSTAGE
        if turns and turns[-1].speaker == role and role not in ("tool", "function"):
            turns[-1] = _joined(turns[-1], turn)
        else:
            turns.append(turn)
    return turns


def _with_instructions_first(conversation: Conversation) -> list[Turn]:
    """Templates take a system turn at the start only. A "system" that is the only one to answer is the bot."""
    turns = conversation.turns
    opening = next((i for i, turn in enumerate(turns) if turn.speaker not in _INSTRUCTORS), len(turns))
    is_alone = len(conversation.speakers) == 1 and conversation.speakers != ["assistant"]
    if is_alone and any(turn.speaker == "system" for turn in turns[opening:]):
        return [replace(turn, speaker="assistant") if turn.speaker == "system" else turn for turn in turns]
    return sorted(turns, key=lambda turn: turn.speaker not in _INSTRUCTORS)


def _joined(first: Turn, second: Turn) -> Turn:
    extra = first.extra | second.extra
    if "tool_calls" in extra:
        extra["tool_calls"] = [call for turn in (first, second) for call in turn.extra.get("tool_calls") or []]
    if "content_parts" in extra:
        parts = (t.extra.get("content_parts", [{"type": "text", "text": t.text}]) for t in (first, second))
        extra["content_parts"] = [part for some in parts for part in some]
    return Turn(first.speaker, "\n".join(filter(None, [first.text, second.text])), extra=extra)


def choose_assistant(conversation: Conversation, wanted: str | None) -> str | None:
    """The speaker asked for, else one whose name says so, else the second to speak."""
    speakers = conversation.speakers
    folded = {speaker.casefold(): speaker for speaker in speakers}
    if wanted is not None:
        if wanted.casefold() not in folded:
            listed = ", ".join(speakers)
            raise InputError(f"Conversation {conversation.id} has no speaker '{wanted}'. It has: {listed}.")
        return wanted if wanted in speakers else folded[wanted.casefold()]
    if named := next((folded[name] for name in ASSISTANTS if name in folded), None):
        return named
    if any(name in folded for name in _USERS):
        return next((speaker for name, speaker in folded.items() if name not in _USERS), None)
    return speakers[1] if len(speakers) > 1 else None
