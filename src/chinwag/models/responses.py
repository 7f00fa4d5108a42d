"""What an OpenAI-compatible server's response means."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import msgspec

from chinwag.models.request import Finish, Reply
from chinwag.models.thinking import answer_of

_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "complete"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "cut-off"),
    "content_filter": "refused",
}
_NO_MONEY = re.compile(r"insufficient_quota|credit_balance|(spend|usage|billing_hard)_limit")
_SAYS_NO_MONEY = re.compile(r"credit balance is too low|insufficient (balance|credit|funds)")
_BAD_KEY = re.compile(r"invalid_api_key|authentication_error|api key not valid|api_key_invalid")
_MODERATED = re.compile(r"moderat|flagged")


@dataclass(frozen=True)
class Failure:
    kind: Literal["busy", "transient", "row", "fatal"]
    """Slow down and retry; retry; give up on this request; give up on the run."""
    message: str
    wait: float | None = None


class _Message(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    error: Any = None


class _Body(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Body).decode


def interpret(status: int, headers: Mapping[str, str], raw: bytes) -> Reply | Failure:
    try:
        body = _decode(raw)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        body = _Body()
    choice = body.choices[0] if body.choices else None
    error = body.error or (choice and choice.error)
    if status == 200 and choice and not error:
        return _reply(choice, body.usage if isinstance(body.usage, dict) else {})
    return _failure(status, headers, error or raw.decode(errors="replace") or "no body")


def _reply(choice: _Choice, usage: dict[str, Any]) -> Reply:
    message = choice.message or _Message(choice.text)
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if part.get("type") == "text")
    text = answer_of(content)
    finish, detail = _FINISHES.get(choice.finish_reason, "cut-off"), ""
    if message.refusal:
        finish, detail = "refused", message.refusal
    elif not text and (content.strip() or message.reasoning or message.reasoning_content):
        finish = "empty" if finish == "complete" else finish
        detail = "the model reasoned and gave no answer; raise --max-tokens"
    elif finish != "complete":
        detail = f"finish_reason was {choice.finish_reason}"
    elif not text:
        finish = "empty"
    used = {name: amount for name, amount in usage.items() if isinstance(amount, int | float)}
    tokens = int(used.get("prompt_tokens", 0)), int(used.get("completion_tokens", 0))
    return Reply(text, finish, detail, *tokens, used.get("cost"))


def _failure(status: int, headers: Mapping[str, str], error: object) -> Failure:
    fields = error if isinstance(error, dict) else {"message": error}
    if status == 200 and str(fields.get("code")).isdecimal():
        status = int(str(fields["code"]))
    labels = f"{fields.get('type')} {fields.get('code')}".lower()
    message = f"HTTP {status}: {' '.join(str(fields.get('message') or error).split())}"
    said = f"{labels} {message.lower()}"
    if status == 402 or _NO_MONEY.search(labels) or _SAYS_NO_MONEY.search(said):
        return Failure("fatal", f"The account is out of credit or quota ({message})")
    if status == 401 or _BAD_KEY.search(said) or (status == 403 and not _MODERATED.search(said)):
        return Failure("fatal", f"The server refused the API key ({message})")
    if status in (404, 405) or 300 <= status < 400:
        return Failure("fatal", f"Check --base-url, which usually ends in /v1, and --model ({message})")
    advice = headers.get("x-should-retry")
    if advice == "false":
        return Failure("row", message)
    if status in (429, 503, 529) or "rate_limit" in labels:
        return Failure("busy", message, _requested_wait(headers))
    if advice == "true" or status in (200, 408, 409) or status >= 500:
        return Failure("transient", message, _requested_wait(headers))
    return Failure("row", message)


def _requested_wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
