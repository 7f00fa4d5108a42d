"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from chinwag.errors import InputError

File = Annotated[Path, Argument(help="Conversations in any format that Chinwag reads.", metavar="FILE")]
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

Filters = Annotated[str | None, Option(help="Filters or groups, with commas: rules,duplicates or default,-turns.")]
Rejects = Annotated[Path | None, Option(help="File for the rejected. [default: OUT.rejects.jsonl]")]
MinTurns = Annotated[int | None, Option(help="Fewest turns to keep.")]
MaxTurns = Annotated[int | None, Option(help="Most turns to keep.")]
MaxSpeakers = Annotated[int | None, Option(help="Most speakers to keep.")]
Language = Annotated[str | None, Option(help="The conversations' language, by English name or code.")]

Card = Annotated[Path | None, Option(help="Also write a dataset card for the Hugging Face Hub.")]
TestSet = Annotated[Path | None, Option(help="Reject what overlaps these conversations.")]
Domain = Annotated[str | None, Option(help="Reject texts that stray from their meaning: e2e, or a learned folder.")]
Rubric = Annotated[str | None, Option(help="Have a language model judge by this text, or this file.")]
JudgeModel = Annotated[str | None, Option(help="The judge, if it is not --model.")]
Thresholds = Annotated[list[str] | None, Option("--threshold", help="FILTER=NUMBER. Repeatable.")]
Models = Annotated[
    list[str] | None, Option("--use", help="ROLE=NAME: replace a filter's or metric's model. Repeatable.")
]
Multilingual = Annotated[bool, Option("--multilingual", help="The models named with --use know other languages.")]
Reference = Annotated[Path | None, Option(help="A corpus to compare with.")]
Quick = Annotated[bool, Option("--quick", help="Leave out what needs a model.")]
MaxTotalTokens = Annotated[int | None, Option(help="Cap on the run's prompt and new tokens.")]
MaxCost = Annotated[float | None, Option(help="Cap on the run's cost. Needs both prices.")]

Model = Annotated[str | None, Option(help="Hugging Face name, folder or GGUF file; or the endpoint's model.")]
BaseUrl = Annotated[str | None, Option(help="An OpenAI-compatible server. [default: the embedded engine]")]
Concurrency = Annotated[int | None, Option(help="Most requests at once. [default: adapts]")]
BaseModel = Annotated[bool, Option("--base-model", help="Prompt with plain text, not chat messages.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda or mps.")]
ApiKeyEnv = Annotated[
    str | None, Option(help="Variable that holds the key. [default: CHINWAG_API_KEY, OPENAI_API_KEY]")
]
Headers = Annotated[list[str] | None, Option("--header", help="'Name: value' to send. Repeatable.")]
ExtraBody = Annotated[str | None, Option(help="JSON object to add to each request.")]
Timeout = Annotated[float | None, Option(help="Seconds to wait for a reply. [default: 600]")]
PriceIn = Annotated[float | None, Option(help="Price of a million prompt tokens.")]
PriceOut = Annotated[float | None, Option(help="Price of a million new tokens.")]


def as_settings(flags: dict[str, Any], *others: str) -> dict[str, Any]:
    """The flags that were given, but for `others`, as keyword arguments."""
    import msgspec

    settings = {
        name: value for name, value in flags.items() if value is not None and value is not False and name not in others
    }
    for name, flag, mark in (
        ("headers", "--header", ":"),
        ("thresholds", "--threshold", "="),
        ("models", "--use", "="),
    ):
        if name in settings:
            pairs = [text.partition(mark) for text in settings[name]]
            if not all(key.strip() and found for key, found, _ in pairs):
                raise InputError(f"{flag} takes NAME{mark}VALUE.")
            settings[name] = {key.strip(): value.strip() for key, _, value in pairs}
    if "thresholds" in settings:
        try:
            settings["thresholds"] = {name: float(value) for name, value in settings["thresholds"].items()}
        except ValueError:
            raise InputError("--threshold takes FILTER=NUMBER.") from None
    if "extra_body" in settings:
        try:
            settings["extra_body"] = msgspec.json.decode(settings["extra_body"], type=dict)
        except msgspec.DecodeError as error:
            raise InputError(f"--extra-body takes a JSON object: {error}") from None
    return settings


def default_to_stdout(settings: dict[str, Any], planned_output: str | None, as_json: bool) -> None:
    if planned_output in (None, "-"):
        if as_json:
            raise InputError("--json prints the summary, so the conversations need -o.")
        settings["output"] = "-"
