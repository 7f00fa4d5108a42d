import asyncio
import json
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

import chinwag
from chinwag import InputError, RunStopped
from chinwag.models.request import Reply
from chinwag.runs.journal import Journal
from tests.conftest import COMMAND, NO_MODELS, cli, load
from tests.server import completion, dialogue, failure, good


def command(server, n):
    return f"generate places -n {n} -o out.jsonl --base-url {server.url} --concurrency 4 --filters {NO_MODELS}".split()


def start(server, n, until_requests):
    # A shell's background job ignores Ctrl-C, and so would its children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, *command(server, n)], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    while len(server.bodies) < until_requests:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def every_third_is_bad(number, body):
    return completion(dialogue(number) + " Hi, [name].") if number % 3 == 0 else good(number, body)


def test_n_means_accepted_and_nothing_is_wasted(generate, server):
    server.respond = every_third_is_bad
    result = generate(n=20)
    kept, rejects = load("out.jsonl"), load("out.rejects.jsonl")
    assert len({conversation.id for conversation in kept}) == 20
    assert len(kept) + len(rejects) == len(server.bodies) == result.attempts
    assert {(r.rejected.filter, *r.rejected.evidence["turns"]) for r in rejects} == {("placeholders", 5)}
    assert kept[0].meta["method"] == "places"


def test_a_hopeless_run_names_the_filter(generate, server):
    server.respond = lambda *_: completion(dialogue(1))
    with pytest.raises(RunStopped, match=r"Stopped at 1 of 5.*200 attempts.*duplicates 199") as stop:
        generate(n=5)
    assert (len(server.bodies), stop.value.result.accepted, len(load("out.jsonl"))) == (200, 1, 1)


def test_raising_n_only_adds(generate, server):
    server.respond = lambda number, body: failure(400) if number == 2 else every_third_is_bad(number, body)
    generate(n=10)
    before, asked = Path("out.jsonl").read_bytes(), len(server.bodies)
    generate(n=10)
    assert (Path("out.jsonl").read_bytes(), len(server.bodies)) == (before, asked)
    assert generate(n=25).replayed == asked
    assert Path("out.jsonl").read_bytes().startswith(before)


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 0.3},
        {"max_tokens": 900},
        {"model": "other"},
        {"seed": 1},
        {"prompts": {"system": "Be brief."}},
        {"extra_body": {"top_k": 5}},
        {"headers": {"X-Route": "b"}},
        {"shots": 1},
    ],
)
def test_a_changed_setting_neither_mixes_nor_gets_old_replies(generate, server, change):
    generate(n=3)
    before = Path("out.jsonl").read_bytes()
    with pytest.raises(InputError, match="another model, prompt, seed or setting"):
        generate(n=3, **change)
    assert Path("out.jsonl").read_bytes() == before
    assert generate(n=3, overwrite=True, **change).replayed == 0
    assert len(server.bodies) == 6


def test_other_filters_reuse_the_replies(generate, server):
    server.respond = every_third_is_bad
    generate(n=6)
    assert generate(n=6, filters="none", overwrite=True).replayed == 6


@pytest.mark.parametrize("name", ["out.jsonl", "out.rejects.jsonl"])
def test_a_strangers_file_is_never_overwritten(generate, server, tmp_path, name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        generate(n=2)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    generate(n=2, overwrite=True)
    Path(name).write_text("edited")
    with pytest.raises(InputError, match="edited"):
        generate(n=4)
    assert Path(name).read_text() == "edited"


def test_the_output_never_shrinks_unasked(generate):
    generate(n=8)
    with pytest.raises(InputError, match="already holds 8"):
        generate(n=4)
    with pytest.raises(RunStopped):
        generate(n=9, max_attempts=2)
    assert len(load("out.jsonl")) == 8


def test_the_seeds_cannot_be_the_output(generate):
    Path("seeds.jsonl").write_text('{"topic": "tea"}\n')
    with pytest.raises(InputError, match="already an input"):
        generate(seeds="seeds.jsonl", output="seeds.jsonl", overwrite=True)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_resumes_after_a_signal(server, how):
    server.delay = 0.05
    process = start(server, 80, until_requests=30)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    if how == signal.SIGINT:
        assert process.returncode == 1
        assert 20 < len(load("out.jsonl")) < 80
    else:
        assert not Path("out.jsonl").exists()
    assert cli(*command(server, 80)).returncode == 0
    assert len(load("out.jsonl")) == 80
    assert len(server.bodies) <= 80 + 4


def test_resumes_after_a_full_disk(server):
    full = cli(*command(server, 80), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    assert (full.returncode, Path("out.jsonl").exists()) == (1, False)
    assert "Could not write" in full.stderr
    assert len(server.bodies) > 10
    assert cli(*command(server, 80)).returncode == 0
    assert len(load("out.jsonl")) == 80
    assert len(server.bodies) <= 80 + 5


def test_two_runs_on_one_output_do_not_mix(generate, server):
    server.delay = 0.1
    process = start(server, 60, until_requests=1)
    with pytest.raises(InputError, match="Another run"):
        generate(n=3, seed=5, overwrite=True)
    process.communicate()
    assert (process.returncode, len(load("out.jsonl"))) == (0, 60)


@pytest.mark.parametrize("cap", [{"max_total_tokens": 12_000}, {"max_cost": 0.012, "price_in": 1, "price_out": 1}])
def test_caps_hold_with_requests_in_flight_and_across_resumes(generate, server, cap):
    server.delay = 0.01
    for _ in range(2):
        with pytest.raises(RunStopped, match="Raise it") as stop:
            generate(n=100, concurrency=50, max_tokens=100, **cap)
        assert 10_000 < 600 * len(server.bodies) <= 12_000
        assert stop.value.result.accepted == len(server.bodies) == len(load("out.jsonl"))


def test_a_money_cap_needs_prices(generate):
    with pytest.raises(InputError, match="--price-in"):
        generate(max_cost=1)


def test_preview_shows_prompt_and_cost_and_is_not_paid_for_twice(server):
    arguments = [*command(server, 100), "--price-in", "2", "--price-out", "10"]
    shown = cli(*arguments, "--preview").stdout
    assert server.bodies[0]["messages"][-1]["content"] in shown
    assert shown.count("=== Accepted") == 3
    assert "cost 0.2000" in shown
    assert not Path("out.jsonl").exists()
    summary = json.loads(cli(*arguments, "--json").stdout)
    assert (summary["replayed"], summary["cost"]) == (3, pytest.approx(0.2))


def test_without_an_output_the_command_prints_and_the_function_returns(generate, server):
    printed = cli("generate", "places", "-n", 2, "--base-url", server.url, "--filters", NO_MODELS).stdout
    assert [len(json.loads(line)["turns"]) for line in printed.splitlines()] == [6, 6]

    async def in_a_notebook():
        return generate(n=3, output=None)

    assert [type(c) for c in asyncio.run(in_a_notebook()).conversations] == [chinwag.Conversation] * 3


def test_a_stored_journal_opens_and_a_newer_one_is_refused():
    shutil.copy(Path(__file__).parent / "stored" / "v1.journal", "old.journal")
    with closing(Journal(Path("old.journal"))) as journal:
        assert journal.find("key") == Reply("Alice: Hello.", prompt_tokens=5, new_tokens=4)
    with closing(sqlite3.connect("old.journal")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        Journal(Path("old.journal"))


def test_a_preview_or_a_refused_command_leaves_a_finished_run_alone(generate, server):
    server.respond = lambda number, body: failure(400) if number == 4 else good(number, body)
    generate(n=6, concurrency=1)
    before = Path("out.jsonl").read_bytes()
    chinwag.preview(base_url=server.url, model="fake", output="out.jsonl", filters=NO_MODELS)
    with pytest.raises(InputError):
        generate(n=2)
    generate(n=6)
    assert (Path("out.jsonl").read_bytes(), len(server.bodies)) == (before, 7)


def test_extra_body_cannot_slip_past_the_budget(generate):
    with pytest.raises(InputError, match="--max-tokens"):
        generate(extra_body={"max_tokens": 16_000})


def test_the_card_says_how_the_data_was_made_and_spares_an_edited_one(generate, server):
    from huggingface_hub import DatasetCard

    server.respond = every_third_is_bad
    generate(n=2, card="README.md")
    result = generate(n=6, card="README.md")
    card = DatasetCard.load("README.md")
    assert (card.data.language, card.data.configs[0]["data_files"]) == (["en"], "out.jsonl")
    assert "| places | fake | 6 |" in card.text
    assert f"| placeholders | {result.rejected['placeholders']} |" in card.text
    Path("README.md").write_text(card.content.replace("# out", "# Mine"))
    with pytest.raises(InputError, match="edited"):
        generate(n=6, card="README.md")
