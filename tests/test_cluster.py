import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from ipaddress import ip_address
from pathlib import Path
from zlib import crc32

import psutil
import pytest

import chinwag
from chinwag import InputError, MissingExtra, RunStopped
from chinwag.filters.catalogue import PORTABLE
from chinwag.filters.settings import FilterSettings
from chinwag.filters.sieve import Sieve
from chinwag.improv.index import FILES as INDEX_FILES
from chinwag.runs.cluster.connection import crew_at
from tests.conftest import COMMAND, EXAMPLES, NO_MODELS, SMALL_MODEL, cli, load, talk
from tests.ray_cluster import two_nodes
from tests.scripted import plays_the_same, sentence
from tests.server import completion, dialogue, failure, good


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as nodes:
        yield nodes


def chat(number):
    return talk(*(sentence(10 * number + turn) for turn in range(4)))


def by_the_prompt(_, body):
    number = crc32(str(body["messages"]).encode())
    return completion(dialogue(number) + " Hi, [name].") if number % 5 == 0 else good(number, body)


def same_files(first, second):
    endings = (".jsonl", ".rejects.jsonl")
    return all(Path(first + ending).read_bytes() == Path(second + ending).read_bytes() for ending in endings)


def test_filter_finds_duplicates_across_shards_and_outlives_a_node(cluster):
    conversations = [talk("Hi, [name].", "Hello.") if n % 50 == 7 else chat(n % 600) for n in range(900)]
    chinwag.write(conversations, "whole.jsonl")
    for shard in range(3):
        chinwag.write(conversations[300 * shard : 300 * (shard + 1)], f"shards/{shard}.jsonl")
    seen, kills = [], []

    def own(conversation):
        seen.append(conversation.id)
        if len(seen) == 100:
            kills.append(cluster.kill_second_node())

    try:
        result = chinwag.filter("shards", output="ray.jsonl", filters=["rules,duplicates", own], ray=cluster.address)
    finally:
        if kills:
            cluster.add_second_node()
    chinwag.filter("whole.jsonl", output="alone.jsonl", filters="rules,duplicates")
    assert kills
    assert result.rejected["placeholders"] == 18
    assert result.rejected["duplicates"] > 250
    assert same_files("ray", "alone")


def test_generate_outlives_a_worker_and_then_the_driver(cluster, server, generate):
    server.respond = by_the_prompt
    generate(n=40, output="alone.jsonl", concurrency=4)
    needed = len(server.bodies)
    server.bodies.clear()
    arguments = f"generate places -n 40 -o ray.jsonl --model fake --concurrency 4 --filters {NO_MODELS}".split()
    arguments += ["--base-url", server.url, "--ray", cluster.address]
    kills = []

    def respond(number, body):
        if number == 10:
            kills.append(cluster.kill_a_worker())
        if number == 25:
            driver.kill()
        return by_the_prompt(number, body)

    server.respond = respond
    with subprocess.Popen([*COMMAND, *arguments]) as driver:
        assert driver.wait(300) == -signal.SIGKILL
    assert kills
    assert not Path("ray.jsonl").exists()
    assert generate(n=40, output="ray.jsonl", concurrency=4, ray=cluster.address).replayed >= 25 - 4
    assert len(load("ray.jsonl")) == 40
    assert same_files("ray", "alone")
    # Only what was in flight at the kill is paid for again.
    assert needed <= len(server.bodies) <= needed + 4
    assert server.peak <= 4


def test_augment_keeps_to_one_cap_and_goes_on_without_the_cluster(cluster, server):
    for shard in range(2):
        chinwag.write([chat(10 * shard + number) for number in range(10)], f"part-{shard}.jsonl")
    options = {"base_url": server.url, "model": "fake", "filters": "rules", "strategy": "last-turn", "max_tokens": 100}
    server.delay, server.respond = 0.01, lambda n, body: failure(429) if n == 1 else plays_the_same(n, body)
    with pytest.raises(RunStopped, match="--max-total-tokens 5000") as stop:
        chinwag.augment(
            "part-*.jsonl", output="ray.jsonl", ray=cluster.address, max_total_tokens=5000, concurrency=1, **options
        )
    spent = stop.value.result.prompt_tokens + stop.value.result.new_tokens
    assert 4000 < spent == 600 * (len(server.bodies) - 1) <= 5000
    assert server.peak == 1
    assert chinwag.augment("part-*.jsonl", output="ray.jsonl", **options).replayed
    assert chinwag.augment("part-*.jsonl", output="alone.jsonl", **options).attempts == 20
    assert same_files("ray", "alone")


def test_a_real_model_and_a_model_filter_run_on_the_workers(cluster, monkeypatch):
    monkeypatch.delattr("chinwag.models.embedded.model.EmbeddedModel._load")
    monkeypatch.delattr("chinwag.models.shelf.encoder")
    options = {"filters": "format,drift", "thresholds": {"drift": 1}, "min_turns": 2, "max_turns": 2, "shots": 0}
    with pytest.raises(RunStopped, match="Gave up after 4 attempts") as stop:
        chinwag.generate(model=SMALL_MODEL, n=4, max_attempts=4, output="out.jsonl", ray=cluster.address, **options)
    assert stop.value.result.new_tokens > 10
    assert "drift" in stop.value.result.rejected


def test_improv_mines_the_same_index(cluster, monkeypatch):
    openings = ("Me too.", "Not really.", "Well done!")
    chats = [talk(sentence(number), f"{openings[number % 3]} {sentence(100 + number)}") for number in range(24)]
    for name, some in (("whole", chats), ("shards/0", chats[:12]), ("shards/1", chats[12:])):
        chinwag.write(some, f"{name}.jsonl")
    alone = chinwag.improv.build("whole.jsonl", "alone")
    monkeypatch.setattr("chinwag.improv.building._BATCH", 5)
    monkeypatch.delattr("chinwag.improv.building.mine")
    assert chinwag.improv.build("shards", "ray", ray=cluster.address) == alone
    assert alone.triples == 24
    assert all(Path("ray", name).read_bytes() == Path("alone", name).read_bytes() for name in INDEX_FILES[1:])


def test_a_tool_is_sent_once_and_a_call_that_was_cut_short_is_made_again(cluster):
    class Tool:
        calls = 0

        def work(self, number):
            if number == 9 and not Path("crashed").exists():
                Path("crashed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            self.calls += 1
            return number, os.getpid(), self.calls

    def refuse():
        raise InputError("said on a worker")

    with crew_at(cluster.address) as crew:
        numbers, processes, calls = zip(*crew.stream(Tool().work, iter(range(15))), strict=True)
        with pytest.raises(InputError, match=r"^said on a worker$"):
            asyncio.run(crew.call(refuse))
        sockets = [link for process in cluster.processes() for link in process.net_connections()]
    assert numbers == tuple(range(15))
    assert len(set(processes) - {os.getpid()}) == 3
    assert Counter(calls)[1] == 3
    hosts = {ip_address(link.laddr.ip.removeprefix("::ffff:")) for link in sockets if link.status == psutil.CONN_LISTEN}
    assert {host.is_loopback for host in hosts} == {True}


def test_another_version_on_a_worker_is_refused(cluster):
    shutil.copytree(Path(chinwag.__file__).parent, "other/chinwag", ignore=shutil.ignore_patterns("__pycache__"))
    Path("other/chinwag/newer.py").write_text("FEATURE = True\n")
    environment = os.environ | {"PYTHONPATH": str(Path("other").resolve())}
    result = cli("filter", EXAMPLES, "-o", "out.jsonl", "--filters", "rules", "--ray", cluster.address, env=environment)
    assert result.returncode == 2
    assert "The node 127.0.0.1 has another version of Chinwag" in result.stderr
    assert not Path("out.jsonl").exists()


def test_every_portable_filter_can_be_sent():
    from ray import cloudpickle

    Path("facts.txt").write_text("The shop opens at nine.")
    sieve = Sieve(FilterSettings(filters=sorted(PORTABLE), documents="facts.txt"), [], load(EXAMPLES))
    rules, _ = cloudpickle.loads(cloudpickle.dumps([*sieve._rule_stages, *sieve._model_stages]))
    assert rules._verdicts([talk("Hi, [name].", "Hello.")])[0].filter == "placeholders"


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:1", "127.0.0.1:port", ""])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        chinwag.filter(EXAMPLES, filters="rules", ray=address)


def test_no_cluster_at_the_address():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Ray cluster answers at"):
            chinwag.filter(EXAMPLES, filters="rules", ray=f"127.0.0.1:{unanswered.getsockname()[1]}")


def test_ray_is_an_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MissingExtra, match=r"\.\[ray\]"):
        chinwag.filter(EXAMPLES, filters="rules", ray="nowhere")
    assert chinwag.filter(EXAMPLES, filters="rules").accepted


def test_usage_statistics_are_off_before_ray_loads():
    code = "import os, sys, chinwag.runs.cluster; print(os.getenv('RAY_USAGE_STATS_ENABLED'), 'ray' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"RAY_USAGE_STATS_ENABLED": "1"})
    assert said.split() == [b"0", b"False"]
