"""Drawing utterances from a trained synthesiser. It reads nothing private, so it costs nothing."""

import asyncio
import logging
import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypedDict, Unpack

from chinwag.errors import InputError, RunStopped
from chinwag.files import StrPath, check_distinct, is_stream, sibling
from chinwag.filters.settings import FilterSettings
from chinwag.filters.sieve import Sieve
from chinwag.formats.output import whole_file
from chinwag.formats.writing import Writer
from chinwag.models.devices import choose_device
from chinwag.models.store import locate
from chinwag.private import ledger
from chinwag.private.decoding import WAVE, Decoder
from chinwag.private.defaults import DEFAULT_TEMPERATURE
from chinwag.private.network import Network
from chinwag.private.recipe import LONGEST, Stage
from chinwag.private.released import FILES, Released, load_weights
from chinwag.private.statement import headline, statement
from chinwag.private.trees import BARE, Node, from_linearised, is_sound, tree_of, written
from chinwag.records import Conversation, Turn

log = logging.getLogger(__name__)

_TRIES_A_SHAPE, _ATTEMPTS_A_RECORD = 3, 20


class Decoding(TypedDict, total=False):
    temperature: float
    top_k: int
    filters: str | None
    seed: int | None
    """Repeats a draw from a trained model. Training takes no seed."""


@dataclass
class Synthesized:
    count: int
    epsilon: float
    delta: float
    unit: str
    model: Path
    output: Path | None
    statement: str
    summary: str
    conversations: list[Conversation] = field(repr=False)


def check_request(n: int, decoding: Decoding) -> Sieve:
    if n < 1 or not decoding.get("temperature", 1) > 0 or decoding.get("top_k", 0) < 0:
        raise InputError("-n and --temperature must be above 0, and --top-k must not be below it.")
    # A lone utterance is a whole record here.
    return Sieve(FilterSettings(filters=decoding.get("filters") or "none", min_turns=1), [])


def statement_file(output: StrPath | None) -> Path | None:
    return None if output is None or is_stream(output) else sibling(output, "privacy", ".md")


def sample(
    model: StrPath, n: int, output: StrPath | None = None, *, device: str = "auto", **decoding: Unpack[Decoding]
) -> Synthesized:
    """Draw `n` more utterances from the folder that `synthesize` wrote."""
    folder, sieve = Path(model), check_request(n, decoding)
    released = Released.load(folder)
    if not released.is_trained:
        raise InputError(f"{folder} is not fully trained. Run the same `private synthesize` again to finish it.")
    check_distinct([*released.datasets, *(folder / name for name in FILES)], [output])
    network = Network(locate(released.settings.model), choose_device(device))
    if output is None:
        return deliver(released, folder, network, n, None, sieve, decoding)
    with closing(Writer(output)) as writer:
        return deliver(released, folder, network, n, writer, sieve, decoding)


def deliver(
    released: Released, folder: Path, network: Network, n: int, writer: Writer | None, sieve: Sieve, decoding: Decoding
) -> Synthesized:
    kept = list(islice(_records(released, folder, network, n, sieve, decoding), n))
    if len(kept) < n:
        raise RunStopped(
            f"Only {len(kept):,} of {n:,} utterances were usable, and nothing was written. The model is in {folder}: "
            "try `chinwag private sample` with fewer filters or a lower --temperature."
        )
    words, output = statement(released, ledger.accounts(released.datasets)), writer.path if writer else None
    for position, conversation in enumerate(kept):
        conversation.identify(position)
    if writer:
        _publish(kept, words, writer)
    settings = released.settings
    return Synthesized(
        n, settings.epsilon, settings.delta, released.unit, folder, output, words, headline(released), kept
    )


def _publish(conversations: list[Conversation], words: str, writer: Writer) -> None:
    """At no moment does a statement stand beside another run's utterances, which may be less private."""
    for conversation in conversations:
        writer.add(conversation)
    writer.seal()
    if not (path := statement_file(writer.path)):
        return
    with whole_file(path) as file:
        file.write(words.encode())
        file.flush()
        path.unlink(missing_ok=True)
        writer.publish()


def _reads_back(text: str, tree: Node) -> bool:
    """A language model of parses may invent a label that breaks the notation."""
    try:
        tree_of(text, written(text, tree))
    except InputError:
        return False
    return True


def _records(
    released: Released, folder: Path, network: Network, n: int, sieve: Sieve, decoding: Decoding
) -> Iterator[Conversation]:
    settings, dice = released.settings, random.Random(decoding.get("seed"))
    temperature, top_k = decoding.get("temperature", DEFAULT_TEMPERATURE), decoding.get("top_k", 0)
    decoders = {it: Decoder(network, LONGEST[it], temperature, top_k, dice.getrandbits(63)) for it in settings.stages}
    privacy = {"epsilon": settings.epsilon, "delta": settings.delta, "unit": released.unit}
    meta = {"method": settings.method, "model": settings.model, "privacy": privacy if settings.is_private else "none"}

    def write(stage: Stage, shapes: list[Node], retried: int = 0) -> list[tuple[str, Node] | None]:
        load_weights(network, folder, stage)
        network.lean(released.words[stage].offsets)
        results = decoders[stage].write(shapes, retried) if shapes else []
        return [it if it and _reads_back(*it) else None for it in results]

    def draw_shapes(count: int) -> list[Node]:
        if "parses" not in settings.stages:
            return [released.grammar.draw(dice) if released.grammar else BARE for _ in range(count)]
        trees = [from_linearised(result[0]) for result in write("parses", [BARE] * count) if result]
        return [tree for tree in trees if tree and is_sound(tree)]

    done, attempts = 0, 0
    # A shape whose text fails is tried again, or long trees would be rarer than they are.
    waiting: list[tuple[Node, int]] = []
    while done < n and attempts < max(WAVE, _ATTEMPTS_A_RECORD * n):
        fresh = min(WAVE, n - done) - len(waiting)
        attempts += fresh + len(waiting)
        shapes = waiting + [(shape, 1) for shape in draw_shapes(fresh)]
        results = write("utterances", [shape for shape, _ in shapes], len(waiting))
        failed = [pair for pair, result in zip(shapes, results, strict=True) if not result]
        waiting = [(shape, tries + 1) for shape, tries in failed if tries < _TRIES_A_SHAPE]
        wave = [Conversation([Turn("user", it[0], meaning=written(*it))], meta=dict(meta)) for it in results if it]
        if decoding.get("filters"):
            asyncio.run(sieve.mark(wave))
        wave = [conversation for conversation in wave if not conversation.rejected]
        if (done + len(wave)) * 5 // n > done * 5 // n:
            log.info("Wrote %s of %s utterances", f"{done + len(wave):,}", f"{n:,}")
        done += len(wave)
        yield from wave
