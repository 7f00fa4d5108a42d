"""Filtering a corpus."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, aclosing, closing
from itertools import islice
from pathlib import Path
from typing import Unpack

from chinwag.errors import InputError, RunStopped
from chinwag.files import StrPath, check_distinct, rejects_file, sibling
from chinwag.filters.settings import FilterOptions, FilterSettings
from chinwag.filters.sieve import Sieve
from chinwag.formats.documents import document_files
from chinwag.formats.recipes import load_settings
from chinwag.formats.shards import read_shards, shard_files
from chinwag.formats.writing import Writer
from chinwag.interrupts import interruptible
from chinwag.pages.card import check_card, write_card
from chinwag.records import Conversation
from chinwag.runs.budget import Budget
from chinwag.runs.journal import Journal
from chinwag.runs.outputs import journal_path
from chinwag.runs.scheduler import run_blocking
from chinwag.runs.tally import Tally

# Models and judges gain from large batches. Rules are quickest on what fits the processor's cache.
_BATCH, _RULES_BATCH = 128, 16


def filter(
    file: StrPath,
    *,
    recipe: StrPath | None = None,
    from_format: str | None = None,
    watch: Callable[[Tally], None] | None = None,
    **options: Unpack[FilterOptions],
) -> Tally:
    """Write the conversations that pass to `output`, and the others, with their reasons, to `rejects`.

    `file` may be a folder of shards or a glob. With no `output`, those that pass are in the result's
    `conversations`. `watch` is handed the result at the start, to read from another thread as it fills.
    """
    settings = load_settings(FilterSettings, recipe, options)
    rejects = rejects_file(settings.output, settings.rejects)
    inputs = [*shard_files(file), settings.test_set, recipe, *document_files(settings.documents)]
    check_distinct(inputs, [settings.output, rejects, settings.card])
    if (
        rejects
        and settings.rejects is None
        and rejects.exists()
        and Path(file).is_file()
        and rejects.resolve() == sibling(file, "rejects", ".jsonl").resolve()
    ):
        raise InputError(f"{rejects} holds the rejects of {file}. Name another output, or give --rejects.")
    check_card(settings.card)
    conversations = read_shards(file, from_format)
    sieve = Sieve(settings, ("rules", "duplicates"))
    tally = Tally(sieve.names)
    if watch:
        watch(tally)
    try:
        run_blocking(_run(file, conversations, sieve, settings, rejects, tally))
    except (OSError, sqlite3.OperationalError) as error:
        raise RunStopped(f"Could not write: {error}") from error
    tally.notes = sieve.notes
    if settings.card:
        write_card(settings.card, tally, settings.language)
    return tally


async def _run(
    file: StrPath,
    conversations: Iterator[Conversation],
    sieve: Sieve,
    settings: FilterSettings,
    rejects: StrPath | None,
    tally: Tally,
) -> None:
    async with AsyncExitStack() as after_publishing, AsyncExitStack() as stack:
        kept = (
            stack.enter_context(Writer(settings.output, settings.to, settings.assistant)) if settings.output else None
        )
        dropped = stack.enter_context(Writer(rejects)) if rejects else None
        crew = stack.enter_context(sieve.on_cluster())
        after_publishing.enter_context(sieve.resuming(file))
        if sieve.has_judge:
            journal = stack.enter_context(closing(Journal(journal_path(settings.output, "judge"))))
            journal.forget_errors()
            budget = Budget(settings.max_total_tokens, settings.max_cost, settings.price_in, settings.price_out)
            await stack.enter_async_context(aclosing(sieve))
            await sieve.seat_judge(journal, budget)
        size = _BATCH * (crew.size if crew else 1) if crew or sieve.has_judge or sieve.model_checks else _RULES_BATCH
        if not (crew or sieve.has_judge):
            stack.enter_context(interruptible())
        while batch := list(islice(conversations, size)):
            for conversation in batch:
                # An earlier verdict gives way, so that rejects can be tried again with other filters.
                conversation.rejected = None
            await sieve.mark(batch)
            for conversation in batch:
                tally.file(conversation, kept, dropped)
            await asyncio.sleep(0)  # Lets a cancellation in.
        # Neither appears unless both have reached the disk.
        for writer in (kept, dropped):
            if writer:
                writer.seal()
        tally.output, tally.rejects = (writer.path if writer else None for writer in (kept, dropped))
