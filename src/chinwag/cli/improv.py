"""The commands that give a chatbot a second thing to say."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import chinwag
from chinwag.cli import options
from chinwag.cli.terminal import print_json, printable, progress, say

Index = Annotated[Path, Argument(help="A folder made by 'improv build'.", metavar="INDEX")]


def candidate_flags(
    model: Annotated[
        str | None, Option(help="Have this language model write the candidates. [default: retrieve them]")
    ] = None,
    model_url: Annotated[str | None, Option(help="That model's server. [default: the embedded engine]")] = None,
    model_key_env: Annotated[str | None, Option(help="Variable that holds that server's key.")] = None,
    candidates: Annotated[int | None, Option(help="How many the model writes. [default: 8]")] = None,
    device: options.Device = None,
) -> None:
    """The flags of the generative variant."""


def trigger_flags(
    always: Annotated[
        bool, Option("--always", help="Bypass the trigger and the quality threshold, but not the safety checks.")
    ] = False,
    eagerness: Annotated[float | None, Option(help="Multiplies the trigger's chance. [default: 1]")] = None,
    seed: Annotated[int | None, Option(help="Makes the replies repeatable. [default: they vary]")] = None,
) -> None:
    """The flags of every command that talks to a user."""


def build(
    files: Annotated[
        list[Path],
        Argument(help="Conversations, query/response tables, forum dumps, or a sentence a line.", metavar="FILE..."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="Folder to write.")],
    labelled: Annotated[Path | None, Option(help="Your own judged pairs, for the ranker to learn from.")] = None,
    seed: Annotated[int, Option(help="Varies the ranker's training.")] = 0,
    from_format: options.From = None,
    ray: options.Ray = None,
    as_json: options.AsJson = False,
) -> None:
    """Mine second responses from a corpus, index them and train their ranker."""
    built = chinwag.improv.build(files, output, labelled=labelled, seed=seed, from_format=from_format, ray=ray)
    say(f"Found {built.triples:,} second responses to {built.keys:,} short ones in {built.exchanges:,} messages")
    say(f"Wrote {output}. Try it with: chinwag improv chat {output}")
    if as_json:
        print_json(built)


@options.with_flags(trigger_flags, candidate_flags)
def reply(
    index: Index,
    query: Annotated[str, Option(help="What the user said.")],
    first: Annotated[str | None, Option(help="What your bot answered. [default: retrieved]")] = None,
    history: Annotated[
        list[str] | None, Option(help="An earlier turn, oldest first; the last is the bot's. Repeatable.")
    ] = None,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Answer one query with a first response and, perhaps, a second."""
    turns = history or []
    messages = [
        {"role": "assistant" if (len(turns) - place) % 2 else "user", "content": text}
        for place, text in enumerate(turns)
    ]
    replied = chinwag.improv.reply(index, query, first, history=messages, **options.as_settings(shared))
    if as_json:
        print_json(asdict(replied) | {"text": replied.text})
        return
    if replied.text:
        typer.echo(printable(replied.text))
    if replied.reason:
        say(f"No second response: {replied.reason}.")


def rank(
    index: Index,
    pairs: Annotated[Path, Argument(help="Rows of query, first (optional) and second.", metavar="PAIRS.jsonl")],
    output: options.Output = None,
) -> None:
    """Add the ranker's score to each of your own pairs."""
    count = chinwag.improv.rank(index, pairs, output)
    say(f"Scored {count:,} pair{'s' * (count != 1)}" + f", in {output}" * bool(output))


@options.with_flags(trigger_flags, candidate_flags)
def chat(index: Index, **shared: Any) -> None:
    """Talk to the index. End with /quit or Ctrl-D."""
    chinwag.improv.chat(index, show=lambda text: typer.echo(printable(text), nl=False), **options.as_settings(shared))


@options.with_flags(trigger_flags, candidate_flags)
def serve(
    index: Index,
    base_url: Annotated[
        str | None, Option(help="Your bot's OpenAI-compatible server. [default: the index answers alone]")
    ] = None,
    host: Annotated[str | None, Option(help="Address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 takes a free one. [default: 8642]")] = None,
    patience: Annotated[
        float | None, Option(help="Most seconds to wait for a second response. [default: 2; with a model, 15]")
    ] = None,
    max_request_mb: Annotated[float | None, Option(help="Refuse larger requests. [default: 20]")] = None,
    allow_host: Annotated[list[str] | None, Option(help="A name to answer to besides localhost. Repeatable.")] = None,
    **shared: Any,
) -> None:
    """Stand in front of an OpenAI-compatible bot, and add second responses to its short replies."""
    chinwag.improv.serve(**options.as_settings(locals()))


@options.with_flags(candidate_flags)
def lengthen(
    index: Index,
    file: options.File,
    output: options.Output = None,
    speaker: Annotated[str | None, Option(help="Lengthen only this speaker's turns.")] = None,
    from_format: options.From = None,
    to_format: options.To = None,
    assistant: options.Assistant = None,
    seed: Annotated[int, Option(help="Varies the additions.")] = 0,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Add a second response to the too-short turns of a dataset."""
    settings = options.as_settings(locals(), "as_json")
    options.default_to_stdout(settings, str(output) if output else None, as_json)
    watched: list[chinwag.improv.Lengthened] = []
    with progress(lambda: "".join(map(_counts, watched))):
        result = chinwag.improv.lengthen(watch=watched.append, **settings)
    say(_counts(result) + f", in {output}" * bool(output))
    if as_json:
        print_json(result)


def _counts(result: chinwag.improv.Lengthened) -> str:
    return f"Lengthened {result.lengthened:,} of {result.short_turns:,} short turns"


app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Give any chatbot a second thing to say.")
for command in (build, reply, rank, chat, serve, lengthen):
    app.command()(command)
