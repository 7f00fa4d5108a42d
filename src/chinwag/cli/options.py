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


def as_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keyword arguments. The rest are left to the recipe and the defaults."""
    import msgspec

    settings = {name: value for name, value in flags.items() if value is not None and value is not False}
    if "headers" in settings:
        pairs = [header.partition(":") for header in settings["headers"]]
        if not all(name.strip() and colon for name, colon, _ in pairs):
            raise InputError("--header takes 'Name: value'.")
        settings["headers"] = {name.strip(): value.strip() for name, _, value in pairs}
    if "extra_body" in settings:
        try:
            settings["extra_body"] = msgspec.json.decode(settings["extra_body"], type=dict)
        except msgspec.DecodeError as error:
            raise InputError(f"--extra-body takes a JSON object: {error}") from None
    return settings
