"""Converting between formats, and splitting for training."""

import random
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from chinwag.errors import InputError
from chinwag.files import StrPath, check_distinct, is_stream, sibling
from chinwag.formats.reading import read
from chinwag.formats.writing import Writer, write
from chinwag.records import Conversation, fingerprint
from chinwag.text import tokens

_PARTS = {2: ("train", "test"), 3: ("train", "validation", "test")}


def convert(
    file: StrPath,
    output: StrPath | None = None,
    *,
    from_format: str | None = None,
    to_format: str | None = None,
    assistant: str | None = None,
    split: Sequence[float] | None = None,
    seed: int = 0,
) -> dict[Path, int]:
    """Rewrite `file` in another format, and return how many conversations each output holds.

    `split` gives the shares of train and test, or of train, validation and test.
    """
    if split is None:
        check_distinct([file], [output])
        return {Path(output or "-"): write(read(file, from_format), output, to_format, assistant=assistant)}
    if len(split) not in _PARTS or not all(0 < share < float("inf") for share in split):
        raise InputError("--split takes two or three shares above zero, such as 80/10/10.")
    if output is None or is_stream(output):
        raise InputError("--split writes several files, so it needs -o.")
    paths = [sibling(output, part) for part in _PARTS[len(split)]]
    check_distinct([file], paths)
    groups = [_group(conversation) for conversation in read(file, from_format)]
    part_of = _deal(Counter(groups), split, random.Random(seed))
    with ExitStack() as stack:
        writers = [stack.enter_context(Writer(path, to_format, assistant)) for path in paths]
        for group, conversation in zip(groups, read(file, from_format), strict=True):
            writers[part_of[group]].add(conversation)
        # If the disk fills, no new part may stand beside an old one.
        for writer in writers:
            writer.seal()
    return {path: writer.count for path, writer in zip(paths, writers, strict=True)}


def _group(conversation: Conversation) -> str:
    """Conversations from one seed stay together, whoever plays which part. So do copies that have no seed."""
    seed = {key: value for key, value in conversation.seed.items() if key not in ("speakers", "language")}
    if conversation.personas:
        seed["personas"] = sorted(map(sorted, conversation.personas.values()))
    return fingerprint(seed or tokens(" ".join(turn.text for turn in conversation.turns)), size=8)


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
