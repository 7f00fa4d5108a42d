"""An OpenAI-compatible server that adds second responses to a bot's replies."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import Unpack

from aiohttp import web
from yarl import URL

from chinwag.errors import ChinwagError, InputError
from chinwag.files import StrPath
from chinwag.improv import standalone
from chinwag.improv.completions import Prompt, read_prompt
from chinwag.improv.proxy import OPT_OUT_HEADER, Proxy, failure, route
from chinwag.improv.replying import AT_A_LOSS, Replier, ReplyOptions, is_prose

log = logging.getLogger(__name__)

_MEGABYTE = 1 << 20
_RETRIEVAL_PATIENCE, _MODEL_PATIENCE = 2.0, 15.0
# Ranking takes turns, but a model can write for several requests at once.
_WORKERS = 8


def serve(
    index: StrPath,
    base_url: str | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8642,
    patience: float | None = None,
    max_request_mb: float = 20,
    allow_host: Collection[str] = (),
    **options: Unpack[ReplyOptions],
) -> None:
    """Serve until interrupted. Without `base_url`, first responses come from the index too.

    `patience` is the most seconds that a finished reply waits for its second response.
    """
    with _listen(host, port) as listener, Replier(index, **options) as replier:
        address, port = listener.getsockname()[:2]
        is_private = _is_loopback(address)
        app = Service(replier, base_url, patience, max_request_mb, allow_host if is_private else None).application()
        # Loading would outlast the first client's patience.
        log.info("Loading the models")
        replier.load_models()
        if not is_private:
            log.warning("Warning: other machines can reach this server, and it checks no key of its own.")
        log.info("Set your client's base URL to %s", URL.build(scheme="http", host=address, port=port, path="/v1"))
        web.run_app(
            app,
            sock=listener,
            print=None,
            access_log=None,
            shutdown_timeout=5,
            # When a client leaves, so does the request that the bot is being paid for.
            handler_cancellation=True,
            handle_signals=threading.current_thread() is threading.main_thread(),
        )


class Service:
    """Checks each request, and keeps Improv's slowness and faults away from the bot's reply."""

    def __init__(
        self,
        replier: Replier,
        base_url: str | None,
        patience: float | None,
        max_request_mb: float,
        other_hosts: Collection[str] | None,
    ) -> None:
        """`other_hosts` are the names to answer to besides loopback's. None means any."""
        if patience is None:
            patience = _MODEL_PATIENCE if replier.is_generative else _RETRIEVAL_PATIENCE
        for flag, amount in (("--patience", patience), ("--max-request-mb", max_request_mb)):
            if not 0 < amount < float("inf"):
                raise InputError(f"{flag} takes a number above zero.")
        self._replier = replier
        self._proxy = None if base_url is None else Proxy(base_url)
        self._patience = patience
        self._max_request_mb = max_request_mb
        self._other_hosts = None if other_hosts is None else {name.lower() for name in other_hosts}
        self._workers = ThreadPoolExecutor(_WORKERS)

    def application(self) -> web.Application:
        app = web.Application(client_max_size=max(1, round(self._max_request_mb * _MEGABYTE)))
        app.router.add_route("*", "/{path:.*}", self._handle)
        app.cleanup_ctx.append(self._working)
        if self._proxy:
            app.cleanup_ctx.append(self._proxy.connected)
        return app

    async def _working(self, _: web.Application) -> AsyncIterator[None]:
        yield
        self._workers.shutdown(wait=False, cancel_futures=True)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if not self._answers_to(request):
            return failure(403, f"This server answers to localhost. For '{request.host}', start it with --allow-host.")
        if ".." in request.path.replace("\\", "/").split("/"):
            return failure(400, "A path cannot climb out of the base URL.")
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return failure(413, f"The request is over {self._max_request_mb:g} MB. --max-request-mb raises the limit.")
        except web.RequestPayloadError:
            return failure(400, "The request's body is not encoded as its headers say.")
        is_chat = request.method == "POST" and route(request).rstrip("/").endswith("/chat/completions")
        prompt = read_prompt(body) if is_chat else None
        is_wanted = request.headers.get(OPT_OUT_HEADER, "").lower() != "off"
        addition = partial(self._addition, prompt) if prompt and is_wanted else None
        if self._proxy:
            return await self._proxy.forward(request, body, addition, bool(prompt and prompt.is_streamed))
        if prompt:
            first = await asyncio.wrap_future(
                self._workers.submit(self._replier.first_response, prompt.query, prompt.history)
            )
            return await standalone.answer(request, prompt, first or AT_A_LOSS, addition or (lambda first: None))
        if is_chat:
            return failure(400, "With no --base-url, send 'messages' that end with a user's, for one plain reply.")
        if request.method == "GET" and route(request) == "/models":
            return standalone.models()
        return failure(404, "With no --base-url, this server has only /v1/chat/completions and /v1/models.")

    def _answers_to(self, request: web.Request) -> bool:
        """A web page can point its own name at loopback, and the bot behind cannot tell: it sees our Host header."""
        if self._other_hosts is None:
            return True
        with suppress(ValueError):
            name = request.url.host or ""
            return name in self._other_hosts or _is_loopback(name)
        return False

    def _addition(self, prompt: Prompt, first: str) -> Awaitable[str] | None:
        try:
            if not is_prose(first) or self._replier.reason_to_stay_quiet(prompt.query, first, prompt.history):
                return None
        except Exception as error:
            _report(error)
            return None
        return asyncio.create_task(self._awaited(prompt, first))

    async def _awaited(self, prompt: Prompt, first: str) -> str:
        said = [message.content for message in prompt.history]
        try:
            work = self._workers.submit(self._replier.continuation, prompt.query, first, said)
            return (await asyncio.wait_for(asyncio.wrap_future(work), self._patience)).addition
        except TimeoutError:
            log.warning("No second response within %g s (--patience), so the reply went as it was.", self._patience)
        except Exception as error:
            _report(error)
        return ""


def _report(error: Exception) -> None:
    cause = str(error) if isinstance(error, ChinwagError) else f"{type(error).__name__}: {error}"
    log.warning("Improv failed, so the reply went as it was. %s", cause)


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise InputError("--host is empty. For every interface, give 0.0.0.0.")
    if not 0 <= port <= 65535:
        raise InputError("--port takes a number from 0 to 65535.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback
