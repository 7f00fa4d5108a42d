"""Knowledge-graph triples in ATOMIC's layouts."""

import re
from collections.abc import Iterator

import msgspec

from chinwag.errors import InputError
from chinwag.formats.seeds import SeedKind, take
from chinwag.formats.source import Located, Source
from chinwag.records import Json

X_RELATIONS = ("xAttr", "xEffect", "xIntent", "xNeed", "xReact", "xWant")
_SPELT = {relation.lower(): relation for relation in X_RELATIONS}
_NO_HEADER = re.compile(r"[^\t\n]+(?: @@ \w+\t|\t(?:[xo][A-Z]\w+|[A-Z][a-z]+[A-Z]\w+|is[A-Z]\w+|Causes|Desires)\t)")


def _release_rows(source: Source) -> Iterator[Located] | None:
    """ATOMIC 2020: head, relation and tail with no header, or `head @@ relation` and its tails."""
    return _headless_rows(source) if _NO_HEADER.match(source.head) and not source.head.startswith("event\t") else None


def _headless_rows(source: Source) -> Iterator[Located]:
    for where, line in source.lines():
        if line.strip():
            cells = line.replace(" @@ ", "\t").split("\t")
            if len(cells) < 3:
                raise source.error(where, "expected a head, a relation and a tail, with tabs between")
            yield from ((where, {"head": cells[0], "relation": cells[1], "tail": tail}) for tail in cells[2].split("|"))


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
