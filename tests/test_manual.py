import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import chinwag
from chinwag.cli import app, reference
from tests.conftest import EXAMPLES, NO_MODELS, load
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
