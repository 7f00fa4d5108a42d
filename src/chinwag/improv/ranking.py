"""`improv rank`."""

from itertools import batched

import msgspec

from chinwag.files import StrPath, check_distinct
from chinwag.formats.output import whole_file
from chinwag.formats.pairs import read_pairs
from chinwag.improv.improviser import Improviser
from chinwag.improv.mining import Triple

_BATCH = 5000


def rank(index: StrPath, pairs: StrPath, output: StrPath | None = None) -> int:
    """Write each row of `pairs` as JSON Lines with a `score` from 0 to 1, in order. Returns the number of rows."""
    check_distinct([pairs], [output])
    improviser, count = Improviser(index), 0
    with whole_file(output) as file:
        for batch in batched(read_pairs(pairs), _BATCH, strict=False):
            scores = improviser.score_triples([Triple(pair.query, pair.first, pair.second) for pair in batch])
            rows = [pair.row | {"score": score} for pair, score in zip(batch, scores, strict=True)]
            file.write(msgspec.json.Encoder(enc_hook=str).encode_lines(rows))
            count += len(rows)
    return count
