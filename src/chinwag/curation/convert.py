"""Converting between formats, and splitting for training."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream, sibling
from chinwag.formats.shards import read_shards, shard_files
from chinwag.formats.writing import Writer, write
from chinwag.records import Conversation, fingerprint
from chinwag.text import tokens

log = logging.getLogger(__name__)

_PARTS = {2: ("train", "test"), 3: ("train", "validation", "test")}
# A part that is further than this from its share of the whole is worth a word.
_MOST_SKEW = 0.02


def convert(
    file: StrPath,
    output: StrPath | None = None,
    *,
    from_format: str | None = None,
    to_format: str | None = None,
    assistant: str | None = None,
    split: Sequence[float] | None = None,
    seed: int = 0,
    ignore_seeds: bool = False,
) -> dict[Path, int]:
    """Rewrite `file` in another format, and return how many conversations each output holds.

    `split` gives the shares of train and test, or of train, validation and test. Conversations with the same seed
    stay in one part, unless `ignore_seeds`.
    """
    if split is None:
        check_distinct(shard_files(file), [output])
        return {Path(output or "-"): write(read_shards(file, from_format), output, to_format, assistant=assistant)}
    if len(split) not in _PARTS or not all(0 < share < float("inf") for share in split):
        raise InputError("--split takes two or three shares above zero, such as 80/10/10.")
    if output is None or is_stream(output):
        raise InputError("--split writes several files, so it needs -o.")
    paths = [sibling(output, part) for part in _PARTS[len(split)]]
    check_distinct(shard_files(file), paths)
    groups = [_group(conversation, ignore_seeds) for conversation in read_shards(file, from_format)]
    sizes = Counter(groups)
    advice = "" if ignore_seeds else " Those with one seed stay together, unless you add --ignore-seeds."
    if len(sizes) < len(split):
        problem = f"{file} has too few different conversations or seeds for {len(split)} parts: {len(sizes)}."
        raise InputError(problem + advice * (len(sizes) < len(groups)))
    part_of = _deal(sizes, split, random.Random(seed))
    with ExitStack() as stack:
        writers = [stack.enter_context(Writer(path, to_format, assistant)) for path in paths]
        for group, conversation in zip(groups, read_shards(file, from_format), strict=True):
            writers[part_of[group]].add(conversation)
        # If the disk fills, no new part may stand beside an old one.
        for writer in writers:
            writer.seal()
    misses = (
        abs(writer.count - len(groups) * share / sum(split)) for writer, share in zip(writers, split, strict=True)
    )
    if max(misses) > max(len(split), _MOST_SKEW * len(groups)):
        log.warning("The parts miss their shares, since the conversations form %s groups.%s", f"{len(sizes):,}", advice)
    return {path: writer.count for path, writer in zip(paths, writers, strict=True)}


def _group(conversation: Conversation, ignore_seeds: bool) -> str:
    """Conversations from one seed stay together, whoever plays which part. So do copies that have no seed."""
    seed = {key: value for key, value in conversation.seed.items() if key not in ("speakers", "language")}
    if conversation.personas:
        seed["personas"] = sorted(map(sorted, conversation.personas.values()))
    if seed and not ignore_seeds:
        return fingerprint(seed, size=8)
    return fingerprint(tokens(" ".join(turn.text for turn in conversation.turns)), size=8)


def _deal(sizes: Counter[str], shares: Sequence[float], dice: random.Random) -> dict[str, int]:
    """Give each group, largest first, to the part that is furthest below its share."""
    groups = sorted(sizes)
    dice.shuffle(groups)
    filled = [0] * len(shares)
    part_of = {}
    for group in sorted(groups, key=lambda group: -sizes[group]):
        part = min(range(len(shares)), key=lambda part: (filled[part] / shares[part], -shares[part]))
        part_of[group] = part
        filled[part] += sizes[group]
    return part_of
