"""Passing requests to the user's bot, and its replies back."""

from collections.abc import AsyncIterable, AsyncIterator, Mapping

import aiohttp
from aiohttp import web
from yarl import URL

from chinwag.improv.completions import Addition, amended_completion, amended_stream
from chinwag.models.endpoint import checked_url, proxy_for

# They describe one connection, not the message (RFC 9110, section 7.6.1).
_HOP_BY_HOP = (
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
    *("te", "trailer", "transfer-encoding", "upgrade"),
)
_OF_THE_BYTES = ("content-length", "content-encoding", "content-md5", "content-digest", "etag")
OPT_OUT_HEADER = "chinwag-improv"


class Proxy:
    """Holds no key of its own: the bot sees the client's."""

    def __init__(self, base_url: str) -> None:
        self._base = checked_url(base_url)
        self._root = self._base.raw_path.rstrip("/").removesuffix("/chat/completions")

    async def connected(self, _: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # The client decides how long to wait, and one client's cookies are not another's.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            proxy=proxy_for(self._base),
        ) as self._session:
            yield

    async def forward(
        self, request: web.Request, body: bytes, addition: Addition | None, is_streamed: bool
    ) -> web.StreamResponse:
        """Without `addition`, the reply is relayed byte for byte."""
        # A compressor would hold a stream's words back.
        own = {"accept-encoding": "identity"} if addition else {}
        headers = [*_passed_on(request.headers, "host", "expect", OPT_OUT_HEADER, *_OF_THE_BYTES, *own), *own.items()]
        try:
            async with self._session.request(
                request.method,
                self._address(request),
                headers=headers,
                data=body or None,
                allow_redirects=False,
                auto_decompress=addition is not None,
            ) as reply:
                return await _relay(request, reply, addition, is_streamed)
        except aiohttp.ClientPayloadError, aiohttp.ServerDisconnectedError:
            return failure(502, f"The bot at {self._base.origin()} closed the connection before its reply was whole.")
        except (aiohttp.ClientError, TimeoutError) as error:
            # Not the error's own text, which may quote a key in the URL.
            cause = getattr(error, "strerror", None) or type(error).__name__
            return failure(502, f"No answer from the bot at {self._base.origin()}: {cause}")

    def _address(self, request: web.Request) -> URL:
        query = "&".join(filter(None, [self._base.raw_query_string, request.rel_url.raw_query_string]))
        return URL.build(
            scheme=self._base.scheme,
            authority=self._base.raw_authority,
            path=self._root + route(request),
            query_string=query,
            encoded=True,
        )


def route(request: web.Request) -> str:
    """The path after the base URL, which a client may give with or without /v1."""
    path = request.rel_url.raw_path
    return path.removeprefix("/v1") if f"{path}/".startswith("/v1/") else path


def failure(status: int, message: str) -> web.Response:
    error = {"message": message, "type": "chinwag_error", "param": None, "code": None}
    return web.json_response({"error": error}, status=status)


async def stream(request: web.Request, response: web.StreamResponse, parts: AsyncIterable[bytes]) -> web.StreamResponse:
    try:
        await response.prepare(request)
        async for part in parts:
            await response.write(part)
    except aiohttp.ClientError, ConnectionError, TimeoutError:
        # Ending the response properly would pass a broken reply off as whole.
        if request.transport:
            request.transport.close()
    return response


async def _relay(
    request: web.Request, reply: aiohttp.ClientResponse, addition: Addition | None, is_streamed: bool
) -> web.StreamResponse:
    headers = _passed_on(reply.headers, *(_OF_THE_BYTES if addition else ()))
    parts: AsyncIterable[bytes] = reply.content.iter_any()
    if addition and reply.status == 200:
        # Like the client, go by what was asked for: home-made bots mislabel their replies.
        if not is_streamed:
            return web.Response(body=await amended_completion(await reply.read(), addition), headers=headers)
        parts = amended_stream(parts, addition)
    return await stream(request, web.StreamResponse(status=reply.status, reason=reply.reason, headers=headers), parts)


def _passed_on(headers: Mapping[str, str], *others: str) -> list[tuple[str, str]]:
    named = (name.strip() for name in headers.get("connection", "").lower().split(","))
    dropped = {*_HOP_BY_HOP, *named, *others}
    return [(name, value) for name, value in headers.items() if name.lower() not in dropped]
