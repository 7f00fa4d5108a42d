import asyncio
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from aiohttp import web

from chinwag import InputError, RunStopped
from chinwag.models import endpoint
from chinwag.models.responses import interpret
from tests.conftest import NO_MODELS, cli, load
from tests.server import completion, dialogue, failure, good


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_BACKOFF", 0.005)


def first_then_good(response):
    return lambda number, body: response() if number == 0 else good(number, body)


def test_sends_only_what_was_set_and_alternates_roles(generate, server):
    generate(n=1)
    assert server.bodies[0].keys() == {"model", "messages", "max_tokens"}
    assert [m["role"] for m in server.bodies[0]["messages"]] == ["system", *["user", "assistant"] * 2, "user"]


def test_headers_body_fields_and_query_pass_through(generate, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-1234567890")
    generate(n=1, base_url=server.url + "?api-version=1", headers={"X-Team": "a"}, extra_body={"min_p": 0.1}, top_p=0.5)
    request = server.requests[0]
    assert (request.headers["X-Team"], request.query["api-version"]) == ("a", "1")
    assert request.headers["Authorization"] == "Bearer sk-test-1234567890"
    assert (server.bodies[0]["min_p"], server.bodies[0]["top_p"]) == (0.1, 0.5)


def test_the_only_model_is_found_and_several_are_listed(generate, server):
    assert generate(n=1, model=None).model == "fake"
    server.models = ["one", "two"]
    with pytest.raises(InputError, match="one, two"):
        generate(n=1, model=None)


def test_base_models_get_plain_text(generate, server):
    server.respond = lambda n, _: web.json_response({"choices": [{"text": dialogue(n), "finish_reason": "stop"}]})
    assert generate(n=2, base_model=True).accepted == 2
    assert server.requests[0].path == "/v1/completions"
    assert server.bodies[0]["stop"] == ["\n\n"]
    assert "\nAlice: " in server.bodies[0]["prompt"]


@pytest.mark.parametrize(
    ("response", "name"),
    [
        (lambda: completion(dialogue(0), "length"), "cut-off"),
        (lambda: completion(dialogue(0), None), "cut-off"),
        (lambda: completion(dialogue(0), "abort"), "cut-off"),
        (lambda: completion(None), "empty"),
        (lambda: completion("", reasoning_content=dialogue(0)), "empty"),
        (lambda: completion("<think>" + dialogue(0)), "empty"),
        (lambda: completion(None, refusal="No."), "refused"),
        (lambda: completion(dialogue(0), "content_filter"), "refused"),
        (lambda: completion("I would rather write a poem."), "unparsable"),
        (lambda: failure(400, "prompt too long", code=400), "error"),
        (lambda: failure(403, "input was flagged by moderation"), "error"),
        (lambda: failure(200, "bad input", code=400), "error"),
        (lambda: failure(500, headers={"x-should-retry": "false"}), "error"),
    ],
)
def test_a_bad_reply_costs_one_row_whatever_the_filters(generate, server, response, name):
    server.respond = first_then_good(response)
    result = generate(n=3, filters="none")
    assert (result.accepted, dict(result.rejected), len(server.bodies)) == (3, {name: 1}, 4)
    assert load("out.rejects.jsonl")[0].rejected.filter == name


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: completion(f"<think>Alice: secret</think>\n{text}"),
        lambda text: completion(f"Alice: secret\n</think>\n\n{text}"),
        lambda text: completion(f"{text}\n<think>Alice: secret"),
        lambda text: completion(f"[THINK]Alice: secret[/THINK]{text}"),
        lambda text: completion(text, reasoning="Alice: secret"),
        lambda text: completion([{"type": "thinking", "text": "Alice: secret"}, {"type": "text", "text": text}]),
    ],
)
def test_reasoning_never_reaches_the_output(generate, server, wrap):
    server.respond = lambda number, _: wrap(dialogue(number))
    generate(n=1, filters="none")
    assert len(load("out.jsonl")[0].turns) == 6
    assert "secret" not in Path("out.jsonl").read_text()


@pytest.mark.parametrize(
    "response",
    [
        lambda: failure(500),
        lambda: failure(503),
        lambda: failure(429),
        lambda: failure(200, "provider fell over", code=502),
        lambda: web.Response(text="<html>gateway</html>"),
        lambda: web.json_response({"choices": []}),
    ],
)
def test_passing_faults_are_retried(generate, server, response):
    server.respond = first_then_good(response)
    assert generate(n=2).attempts == 2
    assert len(server.bodies) == 3


def test_dropped_and_hung_connections_are_retried(generate, server):
    def respond(number, body):
        if number == 0:
            server.requests[0].transport.abort()
        return asyncio.sleep(30) if number == 1 else good(number, body)

    server.respond = respond
    assert generate(n=1, timeout=1).attempts == 1
    assert len(server.bodies) == 3


def test_retry_after_pauses_every_worker(generate, server):
    server.respond = first_then_good(lambda: failure(429, headers={"Retry-After": "0.5"}))
    generate(n=12, concurrency=2)
    assert min(server.times[3:]) - server.times[0] >= 0.5


def test_retry_after_in_every_form():
    def wait(**headers):
        return interpret(429, {name.replace("_", "-"): value for name, value in headers.items()}, b"").wait

    assert wait(retry_after_ms="250", retry_after="9") == 0.25
    assert 90 < wait(retry_after=formatdate(time.time() + 100, usegmt=True)) <= 100
    assert wait(retry_after="soon") is None


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: failure(401), "API key"),
        (lambda: failure(402), "credit"),
        (lambda: failure(429, type="insufficient_quota"), "credit"),
        (lambda: failure(429, code="credit_balance_exhausted"), "credit"),
        (lambda: failure(200, code=402), "credit"),
        (lambda: failure(404, "no such model"), "no such model"),
        (lambda: failure(429, headers={"Retry-After": "86400"}), "too busy"),
    ],
)
def test_a_fatal_error_stops_at_once_and_resumably(generate, server, response, cause):
    server.respond = lambda number, body: response() if number >= 3 else good(number, body)
    with pytest.raises(RunStopped, match=cause):
        generate(n=6, concurrency=1)
    assert (len(server.bodies), len(load("out.jsonl"))) == (4, 3)
    server.respond = good
    assert generate(n=6).replayed == 3
    assert len(server.bodies) == 7


def test_a_server_that_refuses_everything_stops_the_run_and_is_asked_again(generate, server):
    server.respond = lambda *_: failure(400, "unknown field foo")
    with pytest.raises(RunStopped, match="unknown field foo"):
        generate(n=100, concurrency=1)
    assert len(server.bodies) == 20
    server.respond = good
    assert generate(n=100).attempts == 100


def test_a_dead_server_is_named(generate, server):
    server.stop()
    with pytest.raises(RunStopped, match=r"No answer from http://127\.0\.0\.1"):
        generate(n=2)
    assert not Path("out.jsonl").exists()


def test_switches_to_max_completion_tokens_once(generate, server):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.respond = lambda number, body: failure(400, message) if "max_tokens" in body else good(number, body)
    assert generate(n=4, concurrency=1, max_tokens=700).attempts == 4
    assert [body.get("max_completion_tokens") for body in server.bodies] == [None, 700, 700, 700, 700]


def test_concurrency_grows_by_itself_and_obeys_a_ceiling(generate, server):
    server.delay = 0.3
    generate(n=600, filters="none")
    assert server.peak > 100
    server.peak, server.delay = 0, 0.02
    generate(n=30, output="few.jsonl", concurrency=3)
    assert server.peak == 3


def test_concurrency_shrinks_to_what_the_server_takes(generate, server):
    server.delay = 0.01
    server.respond = lambda number, body: failure(429) if server.in_flight > 4 else good(number, body)
    assert generate(n=100, concurrency=64, filters="none").attempts == 100
    assert len(server.bodies) < 260


def test_the_key_reaches_no_file_or_message(server, monkeypatch, tmp_path):
    key = "sk-live-9f8e7d6c5b4a3210"
    monkeypatch.setenv("CHINWAG_API_KEY", key)
    responses = [
        failure(400, f"bad Bearer {key}"),
        completion(f"{dialogue(1)} {key}."),
        failure(401, f"{key[:12]}***3210"),
    ]
    server.respond = lambda number, _: responses[number]
    done = cli(
        *f"generate places -n 3 -o out.jsonl --base-url {server.url} --concurrency 1 --filters {NO_MODELS}".split()
    )
    assert done.returncode == 1
    assert "refused the API key" in done.stderr
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"bad Bearer" in written
    assert key[:12].encode() not in written + (done.stdout + done.stderr).encode()
