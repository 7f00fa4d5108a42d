"""Knowledge-graph triples in ATOMIC's layouts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from chinwag.errors import InputError
from chinwag.formats.seeds import SeedKind, take
from chinwag.formats.source import JSON_SUFFIXES, Located, Source
from chinwag.formats.tables import SHEETS, cells_from, heads
from chinwag.records import Json

X_RELATIONS = ("xAttr", "xEffect", "xIntent", "xNeed", "xReact", "xWant")
_SPELT = {relation.lower(): relation for relation in X_RELATIONS}
_RELATION = re.compile(rf"[xo][A-Z]\w+|[A-Z][a-z]+[A-Z]\w+|is[A-Z]\w+|Causes|Desires|(?i:{'|'.join(X_RELATIONS)})")


def _release_rows(source: Source) -> Iterator[Located] | None:
    """ATOMIC 2020: head, relation and tail with no header, or `head @@ relation` and its tails."""
    if source.suffix in (".parquet", *JSON_SUFFIXES):
        return None
    if source.suffix not in SHEETS and source.head.startswith(("{", "[")):
        return None
    rows = cells_from(source, lambda cells: heads(cells, TRIPLES.is_header) or _is_triple(_parts(cells)))
    first = next(rows, None)
    return _headless_rows(source, chain([first], rows)) if first and not heads(first[1], TRIPLES.is_header) else None


def _parts(cells: Sequence[str]) -> list[str]:
    return [*cells[0].split(" @@ "), *cells[1:]] if cells else []


def _is_triple(parts: Sequence[str]) -> bool:
    return len(parts) > 2 and bool(_RELATION.fullmatch(parts[1].strip()))


def _headless_rows(source: Source, rows: Iterable[tuple[int, list[str]]]) -> Iterator[Located]:
    for number, cells in rows:
        if any(map(str.strip, parts := _parts(cells))):
            where = f"row {number}"
            if len(parts) != 3 and not _is_triple(parts):
                raise source.error(where, "expected three cells: a head, a relation and a tail")
            yield from ((where, {"head": parts[0], "relation": parts[1], "tail": tail}) for tail in parts[2].split("|"))


def _triples(row: Json) -> Iterator[Json]:
    """Those of a row that tell of PersonX. The first ATOMIC has a row an event, with a list for each relation."""
    head = " ".join(str(take(row, "head", "event")).split())
    if (relation := take(row, "relation")) is not None:
        pairs = [(_SPELT.get(str(relation).strip().lower()), take(row, "tail"))]
        if pairs[0][1] is None and pairs[0][0]:
            return
    elif cells := {name: cell for key, name in _SPELT.items() if (cell := take(row, key))}:
        pairs = [(name, tail) for name, cell in cells.items() for tail in _tails(cell)]
    else:
        raise InputError("a triple needs a 'head', a 'relation' and a 'tail'")
    for name, tail in dict.fromkeys((name, " ".join(str(tail).split()).rstrip(".")) for name, tail in pairs):
        # A blank in a head stands for any object, and makes no sentence.
        if name and tail and tail.lower() != "none" and "___" not in head + tail:
            yield {"head": head.rstrip("."), "relation": name, "tail": tail}


def _tails(cell: object) -> list[str]:
    try:
        return msgspec.json.decode(cell, type=list[str]) if isinstance(cell, str) else msgspec.convert(cell, list[str])
    except msgspec.MsgspecError:
        return [str(cell)]


TRIPLES = SeedKind(("head", "event"), _triples, release=_release_rows)
