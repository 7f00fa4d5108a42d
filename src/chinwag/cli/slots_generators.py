"""The commands that train a generator, have it speak and score what it said."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from chinwag.cli import options, terminal

Corpus = Annotated[Path, Argument(help="Meanings with their texts.", metavar="FILE")]


def train(
    file: Corpus,
    output: Annotated[Path, Option("--output", "-o", help="Folder to write.")],
    system: Annotated[str, Option(help="tgen, seq2seq or sclstm.")] = "tgen",
    epochs: Annotated[int | None, Option(help="Passes over the corpus. [default: by its size]")] = None,
    copy: Annotated[str, Option(help="More slots whose values are copied into the text, with commas.")] = "",
    seed: Annotated[int, Option(help="Varies the weights and the batches.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Train a small generator to turn meanings into texts."""
    from chinwag.slots.generators import api

    copied = [slot.strip() for slot in copy.split(",") if slot.strip()]
    result = api.train(file, output, system=system, epochs=epochs, copy=copied, seed=seed)
    terminal.say(f"Trained on {result.texts:,} texts in {terminal.duration(result.seconds)}, and wrote {output}")
    if as_json:
        terminal.print_json(result)


def say(
    model: Annotated[Path, Argument(help="A folder from `slots train`.", metavar="FOLDER")],
    file: Annotated[Path, Argument(help="Meanings, with or without texts.", metavar="FILE")],
    output: options.Output = None,
    beam: Annotated[int, Option(help="Candidates to keep while searching.")] = 10,
    rerank: Annotated[bool, Option(help="Without its reranker, TGen is the plain Seq2Seq.")] = True,
    skip_unseen: Annotated[
        bool, Option("--skip-unseen", help="Leave a line empty, and go on, where training never had a value.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write one line of text for each distinct meaning."""
    from chinwag.slots.generators import api

    said = api.say(model, file, output or (None if as_json else "-"), beam=beam, rerank=rerank, skip_unseen=skip_unseen)
    if output:
        terminal.say(f"Wrote {len(said):,} text{'s' * (len(said) != 1)} to {output}")
    if as_json:
        terminal.print_json({"said": said})


def score(
    outputs: Annotated[Path, Argument(help="One line of text for each distinct meaning of FILE.", metavar="OUTPUTS")],
    file: Corpus,
    domain: Annotated[str, Option(help="The reader for SER: e2e, a folder from `slots learn`, or none.")] = "e2e",
    as_json: options.AsJson = False,
) -> None:
    """Measure a generator's texts: BLEU, NIST, SER and diversity."""
    from chinwag.slots.generators import api

    result = api.score(outputs, file, domain=None if domain == "none" else domain)
    if as_json:
        terminal.print_json(result)
        return
    for name, value in vars(result).items():
        if value is not None:
            echo(f"{name:16}{value:10{',' if isinstance(value, int) else '.4g'}}")
