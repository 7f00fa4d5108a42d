"""`improv rank`."""

import msgspec

from chinwag.files import StrPath, check_distinct
from chinwag.formats.output import whole_file
from chinwag.formats.pairs import read_pairs
from chinwag.improv.improviser import Improviser


def rank(index: StrPath, pairs: StrPath, output: StrPath | None = None) -> int:
    """Write each row of `pairs` as JSON Lines with a `score` from 0 to 1, in order. Returns the number of rows."""
    check_distinct([pairs], [output])
    improviser, count = Improviser(index), 0
    with whole_file(output) as file:
        for pair in read_pairs(pairs):
            score = improviser.score(pair.query, pair.first, [pair.second])[0]
            file.write(msgspec.json.encode(pair.row | {"score": score}) + b"\n")
            count += 1
    return count
