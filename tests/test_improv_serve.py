"""The proxy, between the official client and a scripted bot. What Improv adds is scripted too, unless a test says."""

import asyncio
import gzip
import http.client
import json
import threading
from types import SimpleNamespace

import openai
import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from chinwag import InputError
from chinwag.improv import Replier, serve
from chinwag.improv.completions import amended_stream
from chinwag.improv.serving import Service
from tests.server import failure

SAD = [{"role": "user", "content": "i am sad"}]
SECONDS = ["i wanna hug u", "tomorrow will be better"]
JOINED = "me too. i wanna hug u"
USAGE = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
CALL = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "bot"}
DONE = b"data: [DONE]\n\n"
# Only a test that is failing waits this long.
PATIENCE = 20


class ScriptedImproviser:
    def __init__(self):
        self.before = lambda: None
        self.asked = []

    def first_response(self, query, **_):
        return "me too" if "sad" in query else None

    def second_response(self, query, first, *, avoid=(), **_):
        self.asked.append((query, first))
        self.before()
        fresh = [text for text in SECONDS if text not in avoid]
        return SimpleNamespace(text=fresh[0], score=0.9) if fresh else None


def completion(content="me too", finish_reason="stop", copies=1, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    choices = [choice | {"index": index} for index in range(copies)]
    # Indented, so that a body which was parsed and written again shows.
    return json.dumps(ENVELOPE | {"object": "chat.completion", "choices": choices, "usage": USAGE}, indent=1).encode()


def chunk(finish_reason=None, usage=None, **delta):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}] if delta or finish_reason else []
    fields = ENVELOPE | {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n".encode()


STREAM = [chunk(role="assistant"), chunk(content="me"), chunk(content=" too"), chunk("stop"), chunk(usage=USAGE), DONE]


class Rig:
    """A bot and a proxy in front of it, on one loop in another thread."""

    def __init__(self):
        self.improviser = ScriptedImproviser()
        self.seen = []
        self.answers(completion())
        self._runners = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        bot = web.Application()
        bot.router.add_route("*", "/{path:.*}", self._handle)
        self.bot_url = f"http://127.0.0.1:{self._run(self._start(bot))}/api/v1"

    def answers(self, body, **fields):
        async def respond(request):
            return web.Response(body=body, content_type="application/json", **fields)

        self.respond = respond

    def streams(self, parts, then=None):
        async def respond(request):
            response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
            await response.prepare(request)
            for part in parts:
                await response.write(part)
            if then:
                await then(request)
            return response

        self.respond = respond

    def start(self, base_url="", patience=PATIENCE, max_request_mb=1, other_hosts=(), **options):
        replier = Replier("index", **{"eagerness": 100} | options)
        service = Service(replier, self.bot_url if base_url == "" else base_url, patience, max_request_mb, other_hosts)
        self.port = self._run(self._start(service.application()))
        self.client = openai.OpenAI(
            base_url=f"http://127.0.0.1:{self.port}/v1", api_key="sk-client", max_retries=0, timeout=PATIENCE
        )
        return self

    def create(self, messages=SAD, **fields):
        return self.client.chat.completions.create(model="bot", messages=messages, **fields)

    def said(self, messages=SAD, **fields):
        return self.create(messages, **fields).choices[0].message.content

    def post(self, messages=SAD, **fields):
        return self.raw("POST", "/v1/chat/completions", json.dumps({"messages": messages} | fields))

    def raw(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())
        finally:
            connection.close()

    def stop_bot(self):
        self._run(self._runners.pop(0).cleanup())

    def stop(self):
        for runner in reversed(self._runners):
            self._run(runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    async def _handle(self, request):
        self.seen.append(SimpleNamespace(path=request.raw_path, headers=request.headers, body=await request.read()))
        return await self.respond(request)

    async def _start(self, app):
        self._runners.append(runner := web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner.addresses[0][1]

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


@pytest.fixture
def rig(monkeypatch):
    rig = Rig()
    monkeypatch.setattr("chinwag.improv.replying.Improviser", lambda index: rig.improviser)
    yield rig
    rig.stop()


@pytest.fixture
def proxy(rig):
    return rig.start()


def words(chunks):
    return "".join(choice.delta.content or "" for part in chunks for choice in part.choices)


def test_a_short_reply_gains_a_second_and_keeps_the_rest(proxy):
    answer = proxy.create()
    assert answer.choices[0].message.content == JOINED
    assert (answer.id, answer.choices[0].finish_reason, answer.usage.total_tokens) == ("chatcmpl-1", "stop", 7)


def test_the_addition_comes_before_the_finish_and_the_usage(proxy):
    proxy.streams(STREAM)
    *speech, finish, usage = proxy.create(stream=True, stream_options={"include_usage": True})
    assert words(speech) == JOINED
    assert {(part.id, part.choices[0].finish_reason, part.usage) for part in speech} == {("chatcmpl-1", None, None)}
    assert (finish.choices[0].finish_reason, usage.usage.total_tokens) == ("stop", 7)
    with proxy.client.chat.completions.stream(model="bot", messages=SAD) as stream:
        assert stream.get_final_completion().choices[0].message.content == JOINED


@pytest.mark.parametrize(
    "parts", [STREAM, [chunk(content="me"), chunk("stop", USAGE, content=" too"), DONE]], ids=["apart", "together"]
)
def test_the_first_response_arrives_while_improv_is_still_thinking(proxy, parts):
    first_arrived = threading.Event()
    proxy.improviser.before = lambda: first_arrived.wait(2 * PATIENCE)
    proxy.streams([b"".join(parts)])
    received = []
    for part in proxy.create(stream=True):
        received.append(part)
        if words(received) == "me too" and not first_arrived.is_set():
            # The loop is free meanwhile.
            assert proxy.raw("GET", "/v1/models").status == 200
            first_arrived.set()
    assert words(received) == JOINED
    assert sum(part.usage is not None for part in received) == 1
    assert [choice.finish_reason for part in received for choice in part.choices if choice.finish_reason] == ["stop"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 700), max_size=30), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.booleans())
def test_a_stream_may_be_cut_anywhere(cuts, newline, adds):
    before = (b": ping\n\n" + chunk(usage=None) + chunk(content="très") + chunk(content=" 好")).replace(b"\n", newline)
    after = (chunk("stop") + DONE).replace(b"\n", newline).rstrip()
    whole, edges = before + after, sorted([0, *cuts])

    async def source():
        for start, end in zip(edges, [*edges[1:], None], strict=True):
            yield whole[start:end]

    async def relayed():
        def addition(first):
            return asyncio.sleep(0, f" after {first}" * adds)

        return b"".join([part async for part in amended_stream(source(), addition)])

    result = asyncio.run(relayed())
    assert result.startswith(before) and result.endswith(after)
    inserted = result[len(before) : -len(after)]
    assert (inserted and json.loads(inserted[5:])["choices"][0]["delta"]) == (
        {"content": " after très 好"} if adds else b""
    )


@pytest.mark.parametrize(
    "body",
    [
        completion(None, "tool_calls", tool_calls=[CALL]),
        completion("one moment", tool_calls=[CALL]),
        completion("no", refusal="I cannot help with that."),
        completion("me", "length"),
        completion("me", "content_filter"),
        completion("me too", None),
        completion(copies=2),
        completion('{"mood": "sad"}'),
        completion("true"),
        completion("`ls -l`"),
        completion(""),
        completion("I am so sorry to hear that, my friend."),
        b'{"error": {"message": "overloaded", "code": 502}}',
        b'{"choices": [null]}',
        b"[1, 2]",
        b"\xff not JSON",
    ],
)
def test_what_is_not_a_short_spoken_reply_passes_byte_for_byte(proxy, body):
    proxy.answers(body)
    assert proxy.post().body == body


@pytest.mark.parametrize(
    "parts",
    [
        [chunk(content="one moment"), chunk(tool_calls=[CALL]), chunk("stop"), DONE],
        [chunk(refusal="No."), chunk("stop"), DONE],
        [chunk(content="me"), chunk("length"), DONE],
        [chunk(content='{"a"'), chunk("stop", content=": 1}"), DONE],
        [chunk(content="me too"), b'data: {"error": {"message": "lost"}}\n\n', chunk("stop")],
        [chunk(content="me too"), DONE],
        [chunk(content="x" * (2 << 20)), chunk("stop"), DONE],
    ],
)
def test_other_streams_pass_byte_for_byte(proxy, parts):
    proxy.streams(parts)
    assert proxy.post(stream=True).body == b"".join(parts)


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "json_object"}},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "x"}}},
        {"guided_choice": ["me too", "not me"]},
        {"n": 2},
        {"logprobs": True},
        {"max_tokens": 3},
        {"messages": [*SAD, {"role": "assistant", "content": "me"}]},
        {"messages": [*SAD, {"role": "tool", "content": "rain", "tool_call_id": "call_1"}]},
        {"messages": [{"role": "user", "content": "i am sad because"}]},
        {"messages": "nonsense"},
    ],
)
def test_some_requests_want_the_reply_as_it_is(proxy, fields):
    assert proxy.post(**fields).body == completion()


def test_a_stream_labelled_as_json_is_still_a_stream(proxy):
    proxy.answers(b"".join(STREAM))
    assert words(proxy.create(stream=True)) == JOINED


def test_a_client_can_opt_out(proxy):
    assert proxy.said(extra_headers={"Chinwag-Improv": "off"}) == "me too"


def test_tools_that_go_unused_and_null_fields_do_not_matter(proxy):
    proxy.answers(completion(tool_calls=[], refusal=None))
    tools = [{"type": "function", "function": {"name": "weather"}}]
    assert proxy.said(tools=tools, n=1, response_format={"type": "text"}, logprobs=False, max_tokens=None) == JOINED


def test_content_in_parts_and_reasoning_are_understood(proxy):
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    messages = [{"role": "user", "content": [picture, {"type": "text", "text": "i am sad"}]}]
    proxy.answers(completion([{"type": "text", "text": "me too"}, {"type": "reference"}]))
    assert json.loads(proxy.post(messages).body)["choices"][0]["message"]["content"][0]["text"] == JOINED
    proxy.answers(completion(thought := "<think>They sound low, so I should be kind.</think>me too"))
    assert proxy.said() == f"{thought}. i wanna hug u"
    assert proxy.improviser.asked == [("i am sad", "me too")] * 2


def test_the_history_keeps_additions_from_repeating(proxy):
    messages, replies = [{"role": "system", "content": "Be kind."}], []
    for _ in range(3):
        replies.append(proxy.said(messages := messages + SAD))
        messages = [*messages, {"role": "assistant", "content": replies[-1]}]
    assert replies == [JOINED, "me too. tomorrow will be better", "me too"]
    assert proxy.said() == JOINED


def test_the_bots_errors_reach_the_client(proxy):
    async def respond(request):
        return failure(429, "slow down", {"Retry-After": "7"}, code="rate_limit_exceeded")

    proxy.respond = respond
    for stream in (False, True):
        with pytest.raises(openai.RateLimitError, match="slow down") as caught:
            proxy.create(stream=stream)
        assert (caught.value.code, caught.value.response.headers["retry-after"]) == ("rate_limit_exceeded", "7")


def test_an_absent_bot_is_a_502_that_shows_no_key(rig):
    rig.start(f"{rig.bot_url}?key=secret").stop_bot()
    with pytest.raises(openai.InternalServerError, match=r"502.*No answer from the bot") as caught:
        rig.create()
    assert "secret" not in str(caught.value)


def test_a_stream_that_breaks_is_not_passed_off_as_whole(proxy):
    async def hang_up(request):
        request.transport.close()

    proxy.streams(STREAM[:3], hang_up)
    with pytest.raises(openai.APIConnectionError):
        list(proxy.create(stream=True))


def test_a_client_that_leaves_ends_the_bots_request(proxy):
    ended = threading.Event()

    async def go_on(request):
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    proxy.streams(STREAM[:2], go_on)
    with proxy.create(stream=True) as stream:
        assert words([next(stream), next(stream)]) == "me"
    assert ended.wait(PATIENCE)


@pytest.mark.parametrize("fault", ["raises", "hangs"])
def test_the_reply_arrives_whatever_happens_to_improv(rig, fault, caplog):
    released = threading.Event()
    rig.improviser.before = (lambda: 1 / 0) if fault == "raises" else (lambda: released.wait(2 * PATIENCE))
    rig.start(patience=PATIENCE if fault == "raises" else 0.05)
    try:
        assert rig.post().body == completion()
        rig.streams(STREAM)
        assert rig.post(stream=True).body == b"".join(STREAM)
    finally:
        released.set()
    assert caplog.text.count("ZeroDivisionError" if fault == "raises" else "--patience") == 2


def test_the_request_reaches_the_bot_as_it_was_sent(rig, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-proxys-owner")
    rig.start(f"{rig.bot_url}/?api-version=1")
    rig.answers(completion(), headers={"X-Request-Id": "req_1", "Set-Cookie": "session=1"})
    assert rig.create(extra_headers={"X-Team": "a"})._request_id == "req_1"
    body = b'{ "messages":[{"role":"user","content":"i am sad"}] }'
    assert JOINED.encode() in rig.raw("POST", "/chat/completions?x=a%2Fb", body).body
    with_key, without = rig.seen
    assert (with_key.headers["Authorization"], with_key.headers["X-Team"]) == ("Bearer sk-client", "a")
    assert (without.path, without.body) == ("/api/v1/chat/completions?api-version=1&x=a%2Fb", body)
    assert not {"Authorization", "Cookie"} & set(without.headers)
    assert without.headers["Host"] in rig.bot_url


def test_other_paths_and_redirects_pass_through(proxy):
    packed = gzip.compress(completion())
    proxy.answers(packed, headers={"Content-Encoding": "gzip"})
    assert proxy.raw("POST", "/v1/responses", b"{}", {"Accept-Encoding": "gzip"}).body == packed
    proxy.answers(b"", status=307, headers={"Location": "/elsewhere"})
    moved = proxy.raw("DELETE", "/v1/files/a%20b")
    assert (moved.status, moved.headers["Location"]) == (307, "/elsewhere")
    assert [request.path for request in proxy.seen] == ["/api/v1/responses", "/api/v1/files/a%20b"]


def test_compressed_requests_and_replies_are_read(proxy):
    proxy.answers(gzip.compress(completion()), headers={"Content-Encoding": "gzip"})
    assert proxy.said() == JOINED
    packed = gzip.compress(json.dumps({"messages": SAD}).encode())
    assert JOINED.encode() in proxy.raw("POST", "/v1/chat/completions", packed, {"Content-Encoding": "gzip"}).body
    assert json.loads(proxy.seen[-1].body) == {"messages": SAD}


def test_the_guards_keep_requests_from_the_bot(rig):
    rig.start(max_request_mb=0.01, other_hosts=["bot.test"])
    with pytest.raises(openai.APIStatusError, match=r"413.*--max-request-mb"):
        rig.create([{"role": "user", "content": "a" * 20_000}])
    assert rig.raw("POST", "/v1/files", gzip.compress(bytes(20_000)), {"Content-Encoding": "gzip"}).status == 413
    assert rig.raw("GET", "/v1/%2e%2e/admin").status == 400
    assert rig.raw("GET", "/v1/models", headers={"Host": "other.test"}).status == 403
    assert not rig.seen
    for host in ("bot.test:80", "localhost:1", "[::1]:1"):
        assert rig.raw("GET", "/v1/models", headers={"Host": host}).status == 200


def test_the_index_answers_alone(rig):
    rig.start(None)
    assert [model.id for model in rig.client.models.list()] == ["chinwag-improv"]
    assert rig.said() == words(rig.create(stream=True)) == JOINED
    assert rig.said([{"role": "user", "content": "zzz"}]).startswith("Tell me more.")
    with pytest.raises(openai.BadRequestError, match="plain reply"):
        rig.create(response_format={"type": "json_object"})
    assert rig.raw("GET", "/v1/files").status == 404


def test_bad_settings_are_named(proxy):
    for settings_, cause in [
        ({"port": proxy.port}, "already in use"),
        ({"port": 70_000}, "--port"),
        ({"host": ""}, "--host"),
        ({"base_url": "localhost:8000"}, "--base-url"),
        ({"patience": 0}, "--patience"),
        ({"max_request_mb": -1}, "--max-request-mb"),
    ]:
        with pytest.raises(InputError, match=cause):
            serve("index", **{"port": 0} | settings_)
