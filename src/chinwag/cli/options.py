"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from chinwag.errors import InputError

File = Annotated[Path, Argument(help="Conversations in any format that Chinwag reads.", metavar="FILE")]
Shards = Annotated[Path, Argument(help="Conversations: a file, a folder of shards or a quoted glob.", metavar="FILE")]
Output = Annotated[Path | None, Option("--output", "-o", help="File to write. [default: standard output]")]
From = Annotated[str | None, Option("--from", help="Input format. [default: detected]")]
To = Annotated[
    str | None,
    Option(
        "--to",
        help="chinwag, messages, sharegpt, csv, tsv, parquet, transcript or parlai. [default: by the ending]",
    ),
]
Assistant = Annotated[
    str | None, Option(help="The speaker who is the assistant in a chat format. [default: the second]")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]

Reference = Annotated[Path | None, Option(help="A corpus to compare with.")]
Quick = Annotated[bool, Option("--quick", help="Leave out what needs a model.")]
Models = Annotated[
    list[str] | None, Option("--use", help="ROLE=NAME: replace a filter's or metric's model. Repeatable.")
]
Multilingual = Annotated[bool, Option("--multilingual", help="The models named with --use know other languages.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda or mps.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that this run did not write.")]
Ray = Annotated[str | None, Option(help="Work on this Ray cluster: HOST:PORT, or auto.", metavar="ADDRESS")]
Command = Callable[..., None]


def filter_flags(
    output: Output = None,
    model: Annotated[str | None, Option(help="Hugging Face name, folder or GGUF file; or the endpoint's.")] = None,
    base_url: Annotated[str | None, Option(help="An OpenAI-compatible server. [default: the embedded engine]")] = None,
    concurrency: Annotated[int | None, Option(help="Most requests at once. [default: adapts]")] = None,
    filters: Annotated[
        str | None, Option(help="Filters or groups, such as rules,duplicates or default,-turns.")
    ] = None,
    rejects: Annotated[Path | None, Option(help="File for the rejected. [default: OUT.rejects.jsonl]")] = None,
    min_turns: Annotated[int | None, Option(help="Fewest turns to keep.")] = None,
    max_turns: Annotated[int | None, Option(help="Most turns to keep.")] = None,
    max_speakers: Annotated[int | None, Option(help="Most speakers to keep.")] = None,
    language: Annotated[str | None, Option(help="The conversations' language, by English name or code.")] = None,
    documents: Annotated[
        list[Path] | None, Option(help="A text file or folder that the assistant must keep to. Repeatable.")
    ] = None,
    test_set: Annotated[Path | None, Option(help="Reject what overlaps these conversations.")] = None,
    domain: Annotated[str | None, Option(help="Reject texts that stray from their meaning: e2e, or a folder.")] = None,
    rubric: Annotated[str | None, Option(help="Have a language model judge by this text, or this file.")] = None,
    judge_model: Annotated[str | None, Option(help="The judge, if it is not --model.")] = None,
    judge_url: Annotated[str | None, Option(help="The judge's server, if it is not --base-url.")] = None,
    judge_key_env: Annotated[str | None, Option(help="Variable that holds the key for the judge.")] = None,
    thresholds: Annotated[list[str] | None, Option("--threshold", help="FILTER=NUMBER. Repeatable.")] = None,
    models: Models = None,
    multilingual: Multilingual = False,
    card: Annotated[Path | None, Option(help="Also write a dataset card for the Hugging Face Hub.")] = None,
    to: To = None,
    assistant: Assistant = None,
    max_total_tokens: Annotated[int | None, Option(help="Cap on the run's prompt and new tokens.")] = None,
    max_cost: Annotated[float | None, Option(help="Cap on the run's cost. Needs both prices.")] = None,
    price_in: Annotated[float | None, Option(help="Price of a million prompt tokens.")] = None,
    price_out: Annotated[float | None, Option(help="Price of a million new tokens.")] = None,
    base_model: Annotated[bool, Option("--base-model", help="Prompt with plain text, not chat messages.")] = False,
    device: Device = None,
    api_key_env: Annotated[
        str | None, Option(help="Variable that holds the key. [default: CHINWAG_API_KEY, OPENAI_API_KEY]")
    ] = None,
    headers: Annotated[list[str] | None, Option("--header", help="'Name: value' to send. Repeatable.")] = None,
    extra_body: Annotated[str | None, Option(help="JSON object to add to each request.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds to wait for a reply. [default: 600]")] = None,
    ray: Ray = None,
) -> None:
    """The flags of every command that filters."""


def run_flags(
    overwrite: Overwrite = False,
    seed: Annotated[int | None, Option(help="Another seed gives other conversations. [default: 0]")] = None,
    temperature: Annotated[float | None, Option(help="[default: by the method if embedded, else the server's]")] = None,
    top_p: Annotated[float | None, Option(help="[default: 0.92 embedded, else the server's]")] = None,
    max_tokens: Annotated[int | None, Option(help="Most new tokens in one reply.")] = None,
    max_attempts: Annotated[int | None, Option(help="Give up after this many. [default: max(200, 10N)]")] = None,
) -> None:
    """The flags of every command that has a model write."""


def with_flags(*groups: Command) -> Callable[[Command], Command]:
    """Give a command the parameters of `groups` in place of its `**shared`, as Typer reads them."""

    def extended(command: Command) -> Command:
        listed = (inspect.signature(function).parameters.values() for function in (command, *groups))
        parameters = [parameter for some in listed for parameter in some if parameter.kind != parameter.VAR_KEYWORD]
        command.__dict__["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extended


def pairs(texts: list[str] | None, flag: str, mark: str = "=") -> dict[str, str]:
    parts = [text.partition(mark) for text in texts or ()]
    if not all(key.strip() and found for key, found, _ in parts):
        raise InputError(f"{flag} takes NAME{mark}VALUE.")
    return {key.strip(): value.strip() for key, _, value in parts}


def as_settings(flags: dict[str, Any], *others: str) -> dict[str, Any]:
    """The flags that were given, but for `others`, as keyword arguments."""
    import msgspec

    settings = {
        name: value
        for name, value in (flags | flags.get("shared", {})).items()
        if value is not None and value is not False and name not in (*others, "shared")
    }
    if "outcomes" in settings:
        settings["outcomes"] = settings["outcomes"].replace("%", "").split(",")
    for name, flag, mark in (
        ("headers", "--header", ":"),
        ("thresholds", "--threshold", "="),
        ("models", "--use", "="),
        ("outcomes", "--outcomes", "="),
    ):
        if name in settings:
            settings[name] = pairs(settings[name], flag, mark)
    for name, usage in (("thresholds", "--threshold takes FILTER"), ("outcomes", "--outcomes takes OUTCOME")):
        if name in settings:
            try:
                settings[name] = {key: float(value) for key, value in settings[name].items()}
            except ValueError:
                raise InputError(f"{usage}=NUMBER.") from None
    if "extra_body" in settings:
        try:
            settings["extra_body"] = msgspec.json.decode(settings["extra_body"], type=dict)
        except msgspec.DecodeError as error:
            raise InputError(f"--extra-body takes a JSON object: {error}") from None
    return settings


def default_to_stdout(settings: dict[str, Any], planned_output: str | None, as_json: bool) -> None:
    if planned_output in (None, "-"):
        if as_json:
            raise InputError("--json prints the summary, so the results need -o.")
        settings["output"] = "-"
