"""A model behind an OpenAI-compatible server."""

import asyncio
import itertools
import os
import random
import re
import time
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from chinwag.errors import InputError, RunStopped
from chinwag.models.request import BASE_MODEL_STOP, ModelCard, Reply, Request, Spoiled, as_document
from chinwag.models.responses import Failure, interpret
from chinwag.models.settings import ModelSettings
from chinwag.models.throttle import Throttle
from chinwag.records import fingerprint

# The budget and the parser rely on these.
_OWN_FIELDS = {"max_tokens", "max_completion_tokens", "n", "stream", "messages", "prompt"}
_KEY_VARIABLES = ("CHINWAG_API_KEY", "OPENAI_API_KEY")
_SECRET_NAME = re.compile(r"auth|key|token|secret|cookie|sig|password", re.IGNORECASE)
# Just under the 1,024 open files that a process is usually allowed.
_MOST_IN_FLIGHT = 900
# Room for a model that reasons first, and still a bound on what one runaway reply can cost.
_MAX_TOKENS = 2048
_LONGEST_MESSAGE = 400
_RETRIES = 5
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 8.0
# Seconds that a busy server may go without serving anything, or may ask the run to wait.
_PATIENCE = 600
# Refusals in a row, with no success yet, that mean the settings are at fault and not the rows.
_HOPELESS = 20


class Endpoint:
    tokens_underway = 0
    is_embedded = False

    def __init__(self, settings: ModelSettings, usual_keys: bool = True) -> None:
        if taken := settings.extra_body.keys() & _OWN_FIELDS:
            raise InputError(f"--extra-body cannot set '{min(taken)}'. For a limit on tokens, use --max-tokens.")
        self._settings = settings
        self._base = checked_url(settings.base_url or "")
        self._url = self._route("completions" if settings.base_model else "chat/completions")
        key = _read_key(settings.api_key_env) if usual_keys or settings.api_key_env else None
        self._headers = {"content-type": "application/json"}
        if key and (self._base.host or "").endswith(".azure.com"):
            self._headers["api-key"] = key
        elif key:
            self._headers["authorization"] = f"Bearer {key}"
        self._headers |= {name.lower(): value for name, value in settings.headers.items()}
        if not all(text.isprintable() for pair in self._headers.items() for text in pair):
            raise InputError("The API key or a header holds a line break or another control character.")
        named = [*self._headers.items(), *self._base.query.items()]
        self._public = [(name, value) for name, value in named if not _SECRET_NAME.search(name)]
        secrets = (value.rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name))
        # Local servers are given dummy keys such as "none" or "ollama", which are ordinary words in a reply.
        self._secrets = [secret for secret in secrets if len(secret) >= (16 if secret.isalpha() else 6)]
        self._window = settings.concurrency or _MOST_IN_FLIGHT
        self._throttle = Throttle(self._window, settings.concurrency is not None, settings.timeout)
        self._session: aiohttp.ClientSession | None = None
        self._limit_field = "max_tokens"
        self._last_success: float | None = None
        self._refusals = 0
        self._fatal = ""

    def _route(self, path: str) -> URL:
        root = self._base.path.rstrip("/").removesuffix("/chat/completions")
        return self._base.with_path(f"{root}/{path}", keep_query=True)

    async def open(self) -> ModelCard:
        settings = self._settings
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(total=settings.timeout, sock_connect=30),
            proxy=proxy_for(self._base),
        )
        self._name = settings.model or await self._only_model(self._session)
        address = str(self._url.with_query(None))
        identity = fingerprint([address, self._name, self._public, settings.extra_body])
        return ModelCard(self._name or "unknown", identity, self._window, _MAX_TOKENS)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _only_model(self, session: aiohttp.ClientSession) -> str | None:
        try:
            async with session.get(self._route("models"), allow_redirects=False) as response:
                names = [str(entry["id"]) for entry in msgspec.json.decode(await response.read())["data"]]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise RunStopped(self._unreachable(error)) from None
        except ValueError, KeyError, TypeError, msgspec.DecodeError:
            return None
        if len(names) > 1:
            raise InputError(f"The server has several models. Pick one with --model: {', '.join(names[:12])}")
        return names[0] if names else None

    async def complete(self, request: Request, spoiled: Spoiled | None = None) -> Reply:
        asked, faults = time.monotonic(), 0
        for tries in itertools.count():
            limit_field = self._limit_field
            backoff = min(_LONGEST_BACKOFF, _FIRST_BACKOFF * 2 ** min(tries, 8)) * random.uniform(0.75, 1)
            outcome = await self._send(request, backoff, urgent=tries > 0)
            if isinstance(outcome, Reply):
                return outcome
            message = self._redact(outcome.message)
            if outcome.kind == "fatal":
                self._fatal = f"{message}."
            elif outcome.kind == "row":
                if limit_field == "max_tokens" and "max_tokens" in message and _is_unsupported(message):
                    self._limit_field = "max_completion_tokens"
                    continue
                return self._give_up(message)
            elif outcome.kind == "busy":
                idle = time.monotonic() - max(asked, self._last_success or 0)
                if idle + (outcome.wait or 0) > _PATIENCE:
                    self._fatal = f"The server is too busy to wait for ({message})."
            elif (faults := faults + 1) <= _RETRIES:
                await asyncio.sleep(min(outcome.wait or backoff, _PATIENCE))
            elif (self._last_success or 0) > asked or outcome.message.startswith("HTTP"):
                return self._give_up(message)
            else:
                self._fatal = message
            if self._fatal:
                break
        raise RunStopped(self._fatal)

    def _give_up(self, message: str) -> Reply:
        self._refusals += 1
        if self._refusals >= _HOPELESS * (1 if self._last_success is None else 10):
            self._fatal = f"The server failed {self._refusals} requests in a row ({message})."
            raise RunStopped(self._fatal)
        return Reply("", "error", message, cost=0.0)

    async def _send(self, request: Request, backoff: float, urgent: bool) -> Reply | Failure:
        assert self._session, "open() comes first"
        async with self._throttle.slot(urgent) as started:
            if self._fatal:
                raise RunStopped(self._fatal)
            try:
                body = self._body(request)
                async with self._session.post(self._url, data=body, allow_redirects=False) as response:
                    outcome = interpret(response.status, response.headers, await response.read())
            except (aiohttp.ClientError, TimeoutError) as error:
                self._throttle.overloaded(started)
                return Failure("transient", self._unreachable(error))
            if isinstance(outcome, Reply):
                self._throttle.succeeded(started)
                self._last_success, self._refusals = time.monotonic(), 0
                text, detail = outcome.text, self._redact(outcome.detail)
                for secret in self._secrets:
                    text = text.replace(secret, "***")
                return msgspec.structs.replace(outcome, text=text, detail=detail)
            if outcome.kind == "busy" or outcome.wait:
                self._throttle.overloaded(started, min(outcome.wait or backoff, _PATIENCE))
            return outcome

    def _body(self, request: Request) -> bytes:
        """Beyond a limit on tokens, only what was set: some models refuse any sampling field, even at its default."""
        sampling = request.sampling
        fields: dict[str, Any] = {
            "model": self._name,
            self._limit_field: sampling.max_tokens or _MAX_TOKENS,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
        }
        if self._settings.base_model:
            fields[self._limit_field] = sampling.max_tokens or request.expected_tokens
            fields |= {"prompt": as_document(request.messages), "stop": [BASE_MODEL_STOP]}
        else:
            fields["messages"] = request.messages
        present = {name: value for name, value in fields.items() if value is not None}
        return msgspec.json.encode(present | self._settings.extra_body)

    def _unreachable(self, error: Exception) -> str:
        cause = str(error) or f"no reply in {self._settings.timeout:g} s"
        return self._redact(f"No answer from {self._base.origin()}: {cause}")

    def _redact(self, message: str) -> str:
        """Servers quote a wrong key back, whole or with its middle starred out."""
        for secret in self._secrets:
            for form in (secret, secret.replace("/", "\\/"), quote(secret, safe="")):
                message = message.replace(form, "***")
        message = message[:_LONGEST_MESSAGE]
        for secret in self._secrets:
            ends = f"{re.escape(secret[:6])}[\\w*.-]*|[*.]{{3}}{re.escape(secret[-4:])}"
            message = re.sub(ends, "***", message)
        return message


def _is_unsupported(message: str) -> bool:
    """Tells "use another field" from "that value is too large", which may name both fields too."""
    return bool(re.search(r"unsupported|not supported|instead|unrecognized|deprecated", message.lower()))


def checked_url(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("--base-url must look like http://localhost:8000/v1.")
    if url.user or url.password:
        raise InputError("--base-url must not hold a password. Use CHINWAG_API_KEY or --header.")
    return url


def _read_key(variable: str | None) -> str | None:
    if variable and not os.environ.get(variable):
        # Not quoted, in case the key itself was given by mistake.
        raise InputError("The environment variable that --api-key-env names is not set.")
    names = [variable] if variable else _KEY_VARIABLES
    return next((os.environ[name].strip() for name in names if os.environ.get(name)), None)


def proxy_for(url: URL) -> str | None:
    """Looked up once: aiohttp's `trust_env` does it in a thread for every request."""
    from urllib.request import getproxies, proxy_bypass

    is_local = url.host in ("localhost", "127.0.0.1", "::1")
    return None if is_local or proxy_bypass(url.host or "") else getproxies().get(url.scheme)
