"""One run from end to end: pay, look at the data through the mechanism, and write what it gives."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Unpack

import msgspec

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream, listed, sibling
from chinwag.formats.output import claimed, whole_folder
from chinwag.formats.writing import Writer
from chinwag.models.devices import choose_device
from chinwag.models.store import locate
from chinwag.private import grammar, ledger, mechanism
from chinwag.private.defaults import DEFAULT_DELTA, DEFAULT_MODEL
from chinwag.private.intake import Files, Intake, Layout, Parser, Unit, read_openly
from chinwag.private.network import Network
from chinwag.private.recipe import Method, Settings, Trees, noise_for, step_ranges
from chinwag.private.released import FILES, RECORD, Released, load_weights, save_weights
from chinwag.private.sampling import Decoding, Synthesized, check_request, deliver, statement_file
from chinwag.private.trees import BARE, Labelled
from chinwag.records import fingerprint

log = logging.getLogger(__name__)

_STEPS_BETWEEN_SAVES = 10
_FEW_UNITS = 2000


class Options(Layout, Decoding, total=False):
    pass


def synthesize(
    files: Files,
    epsilon: float,
    n: int,
    output: StrPath | None = None,
    *,
    method: Method = "two-stage",
    trees: Trees = "counts",
    delta: float = DEFAULT_DELTA,
    unit: Unit | None = None,
    dataset: str | None = None,
    cap: float | None = None,
    parser: Parser | None = None,
    schema: Files | None = None,
    model: str = DEFAULT_MODEL,
    steps: int | None = None,
    batch_size: int | None = None,
    save_model: StrPath | None = None,
    overwrite: bool = False,
    device: str = "auto",
    **options: Unpack[Options],
) -> Synthesized:
    """Train on private utterances at (`epsilon`, `delta`), and write `n` synthetic ones."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"synthesize() got an unexpected keyword argument '{min(unknown)}'")
    layout = msgspec.convert(options, Layout)
    intake = Intake(files, unit, parser, **layout)
    if method == "two-stage" and not intake.may_have_meanings:
        log.info("The data has no meanings, so the method is one-stage.")
        method = "one-stage"
    settings = Settings(epsilon, delta, method, trees, model, steps, batch_size, schema is not None)
    settings.check()
    sieve = check_request(n, options)
    paths = [file.path.resolve() for file in intake.files]
    datasets = [dataset] if dataset else list(map(str, paths))
    request = fingerprint([repr(settings), list(map(str, paths)), datasets, intake.unit, bool(parser), layout])
    folder = _model_folder(output, save_model, request)
    check_distinct([*paths, *(listed(schema) if schema else ())], [output, statement_file(output), folder])
    with ExitStack() as stack:
        stack.enter_context(claimed(folder, folder.with_name(f".{folder.name}.run")))
        released = _unfinished(folder, request, output, overwrite)
        if cap is not None:
            for name in datasets:
                ledger.set_cap(name, cap)
        edges = {edge for record in read_openly(schema) for edge in grammar.edges_of(record.tree)} if schema else None
        grammar.check_schema(edges or ())
        # Whatever can fail for other reasons fails before the budget is touched.
        writer = None if output is None else stack.enter_context(closing(Writer(output)))
        if not released:
            ledger.check_room(datasets, epsilon)
            if intake.unit:
                log.info("The protected unit is the %s.", intake.unit)
        network = Network(locate(model), choose_device(device))
        units = {} if released and released.is_trained else intake.units()
        if not released:
            log.info("Counting the data, with noise")
            with whole_folder(folder, FILES) as draft:
                released = _release(units, intake.unit, network, settings, datasets, edges, request)
                released.save(draft)
            log.info("Paid for, in %s. If it stops from here on, the same command goes on.", folder)
        if not released.is_trained:
            _train(list(units.values()), network, released, folder)
        result = deliver(released, folder, network, n, writer, sieve, options)
        released.is_delivered = True
        released.save(folder)
    return result


def _model_folder(output: StrPath | None, chosen: StrPath | None, request: str) -> Path:
    if chosen is not None:
        return Path(chosen)
    if output is None or is_stream(output):
        return ledger.location().with_name("synthesisers") / request[:12]
    return sibling(output, "model", "")


def _unfinished(folder: Path, request: str, output: StrPath | None, overwrite: bool) -> Released | None:
    released = Released.load(folder) if (folder / RECORD).exists() else None
    if released and released.request == request and not released.is_delivered:
        log.info("Going on with the run in %s, which is paid for.", folder)
        return released
    if released and not overwrite:
        raise InputError(
            f"{folder} holds a model that was paid for. Draw from it at no cost with `chinwag private sample`, "
            "or name another output, or add --overwrite to spend the budget again."
        )
    if output and not overwrite and not is_stream(output) and Path(output).is_file() and Path(output).stat().st_size:
        raise InputError(f"{output} exists. Name another file, or add --overwrite.")
    return None


def _release(
    units: dict[tuple[Unit, str], list[Labelled]],
    declared: Unit | None,
    network: Network,
    settings: Settings,
    datasets: list[str],
    schema: set[grammar.Edge] | None,
    request: str,
) -> Released:
    run = ledger.charge(datasets, settings.census_epsilon, 0, declared or "record")
    size, unit = mechanism.census(Counter(kind for kind, _ in units), declared, settings.census_epsilon)
    if not size:
        raise InputError(
            "Through the noise, the usable data cannot be told from none. Someone who may see it can run "
            f"`chinwag private validate`. Finding this out cost ε = {settings.census_epsilon:.3g}."
        )
    if size < _FEW_UNITS and settings.is_private:
        log.warning("There seem to be under %s %ss. Expect poor utterances.", f"{_FEW_UNITS:,}", unit)
    noise, records = noise_for(settings, size, network.device), list(units.values())
    trees = mechanism.count_trees(records, noise, schema) if settings.counts_trees else None
    words = {stage: mechanism.count_words(records, network, stage, settings, noise, trees) for stage in settings.stages}
    # Nothing but the size has left this process yet, so a run that is stopped before here has spent no more.
    ledger.charge(datasets, settings.main_epsilon, settings.delta, unit, run)
    if trees and trees.labels() <= {BARE.label}:
        log.warning("No meaning is common enough to come out. For data without any, --method one-stage does better.")
    return Released(run, datasets, settings, unit, declared is not None, size, noise, words, trees, request)


def _train(units: Sequence[Sequence[Labelled]], network: Network, released: Released, folder: Path) -> None:
    """Progress goes by steps alone. Losses, batch sizes and times would tell of the data."""
    taken = ledger.steps_taken(released.run)
    if taken is None:
        raise InputError(f"The ledger {ledger.location()} does not know the run in {folder}, so it cannot go on.")
    for stage, steps in step_ranges(released.settings, released.noise).items():
        network.reset()
        if (folder / f"{stage}.safetensors").exists():
            load_weights(network, folder, stage)
        trainer = mechanism.trainer(
            units, network, stage, released.settings, released.noise, released.words[stage], released.size
        )
        for step in range(max(taken, steps.start), steps.stop):
            trainer.step(step - steps.start, len(steps))
            if (step + 1) % _STEPS_BETWEEN_SAVES == 0 or step == steps[-1]:
                ledger.take_steps(released.run, taken, step + 1)
                taken = step + 1
                save_weights(network, folder, stage)
                log.info("Trained %s of %s steps", taken, released.noise.steps)
        if not (folder / f"{stage}.safetensors").exists():
            raise InputError(f"The steps are spent, but {folder} has no weights. Delete it to pay for a new run.")
    released.is_trained = True
    released.save(folder)
