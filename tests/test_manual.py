import re
import shlex
from functools import partial
from pathlib import Path

import pytest
from typer.main import get_command

import chinwag
from chinwag.cli import app, reference
from tests.conftest import EXAMPLES, NO_MODELS, load
from tests.scripted import last_of, plays_along
from tests.server import completion, good

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").replace("&&", "\n").splitlines()
    return [words[1:] for line in lines if (words := shlex.split(line, comments=True))[:1] == ["chinwag"]]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page):
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert not command.make_context("chinwag", words).args


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference.page()


def test_the_recipe_runs(server):
    [recipe] = blocks("docs/generate.md", "toml")
    Path("support.toml").write_text(recipe)
    chinwag.write(load(EXAMPLES)[:2], "our-best-chats.txt")

    def respond(number, body):
        if "at a shop counter" in body["messages"][0]["content"]:
            return good(number, body)
        return completion(f"Topic: a bent wheel\nBackground: Customer shows Clerk wheel number {number}.")

    server.respond = respond
    chinwag.generate("support.toml", n=2, base_url=server.url, filters=NO_MODELS)
    assert [conversation.speakers for conversation in load("support.jsonl")] == [["Customer", "Clerk"]] * 2


def test_the_example_method_runs(scripted):
    Path("interview.py").write_text(blocks("docs/methods.md", "python")[0])
    result = chinwag.generate("interview.py:interview", n=2, base_url=scripted.url, model="fake", filters=NO_MODELS)
    assert [conversation.speakers for conversation in result.conversations] == [["Host", "Guest"]] * 2


def test_the_example_filter_runs(capsys):
    conversations = load(EXAMPLES)[:3]
    conversations[0].turns[1].text += " It cost $4."
    chinwag.write(conversations, "corpus.jsonl")
    exec("\n".join(blocks("docs/filters.md", "python")), {"chinwag": chinwag})
    assert capsys.readouterr().out.startswith("2 ")


def _files_that_the_examples_name():
    chats = load(EXAMPLES)[:3]
    for name in ("corpus.csv", "labelled.jsonl", "support-logs.jsonl", "shards/1.jsonl", "logs/may/1.jsonl.gz"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        chinwag.write(chats, name)
    Path("policies").mkdir()
    Path("policies/returns.md").write_text("A helmet can be returned within 30 days.")
    Path("shop.txt").write_text("You work for a bike shop.")
    Path("interests.txt").write_text("gardens\nboats\nchess\ncheese\ntrains\n")
    Path("goals.csv").write_text(blocks("docs/simulate.md", "csv")[0])
    Path("interview.py").write_text(blocks("docs/methods.md", "python")[0])
    Path("train.csv").write_text("mr,ref\nname[Cotto],Cotto is a pub by the river.\n")


# These train a model, or need a cluster or a public corpus. Their own tests run them.
_RUN_ELSEWHERE = {"finetune", "supporter", "private", "improv", "--weak-filter", "--ray", "--contexts", "support.toml"}
_PAGES_RUN = ["README.md", *(f"docs/{name}.md" for name in "generate methods simulate augment cluster models".split())]


@pytest.mark.parametrize("page", _PAGES_RUN)
def test_the_commands_run_in_order(page, scripted):
    """As written, but on the scripted server, with small counts and without the model filters."""

    def respond(number, body):
        if last_of(body).startswith("Subject:"):
            return completion(f"Topic: a bent wheel\nBackground: Customer shows Clerk wheel number {number}.")
        return (good if re.search("between .+ about", last_of(body)) else plays_along)(number, body)

    scripted.respond = respond
    _files_that_the_examples_name()
    for words in commands(page):
        if _RUN_ELSEWHERE.isdisjoint(words):
            output = Path(words[words.index("-o") + 1])
            if words[0] in ("generate", "augment", "personas"):
                words += ["--base-url", scripted.url, "-n", "10", "--overwrite"]
            words += ["--filters", "rules"] * (words[0] in ("generate", "augment", "filter"))
            words += ["--filters", "duplicates"] * (words[0] == "personas") + ["--quick"] * (words[0] == "report")
            app(words, standalone_mode=False)
            assert any(file.stat().st_size for file in Path().glob(f"{output.stem}*{output.suffix}")), words


@pytest.mark.parametrize("page", ["README.md", "docs/generate.md"])
def test_the_python_examples_run(page, server, monkeypatch, capsys):
    on_the_server = partial(chinwag.generate, base_url=server.url, filters=NO_MODELS)
    monkeypatch.setattr(chinwag, "generate", on_the_server, raising=False)
    exec("\n".join(blocks(page, "python")))
    assert len(capsys.readouterr().out.splitlines()) == len(server.bodies) > 0
