"""The searchable triples.

tantivy holds each distinct first response, its key, once. A sorted table of (word, key) gives the rows, so
the continuations of "yes" that share a word with the query are one slice of it, however many others there are.
"""

import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zlib import crc32

import numpy as np
import tantivy
from numpy.typing import NDArray

from chinwag.improv.mining import Triple
from chinwag.text import FUNCTION_WORDS, stems, tokens

KEYS, TEXTS, ENDS, ENTRIES, ROWS = FILES = ("keys", "texts.utf8", "ends.u64", "entries.u64", "rows.u32")

# An entry is a word's hash above a key's hash.
_WORD_BITS, _KEY_BITS = 24, 40
_LAST_KEY = 2**_KEY_BITS - 1
# Every row is filed under this word, and replies that have no second response under this key.
_ANY_WORD, _NO_KEY = 0, 0
_QUERY_WORDS, _SECOND_WORDS, _WORDS_SOUGHT = 7, 3, 10
_SHARD_BITS = 6
_REMEMBERED_WORDS = 200_000
_POSTING = np.dtype([("entry", "<u8"), ("row", "<u4")])

_NEAR_KEYS = 6
# A key with this many continuations needs no help from keys like it.
_COMMON = 48
_MOST_A_SLICE = 64
_STRETCHED = re.compile(r"([^\W\d])\1\1+")

Ids = NDArray[np.intp]


@lru_cache(2**16)
def key_of(first: str) -> tuple[str, int]:
    """The key and its hash. "Yesss!" and "yes." have the same."""
    key = _STRETCHED.sub(r"\1", " ".join(tokens(first))) or first.strip()
    return key, int.from_bytes(blake2b(key.encode(), digest_size=_KEY_BITS // 8).digest()) or 1


def _hashed(word: str) -> int:
    return crc32(word.encode()) >> (32 - _WORD_BITS) or 1


class _Terms(dict[str, int]):
    """The hash of each word's stem. A dictionary costs less a word than `lru_cache` does."""

    def __missing__(self, word: str) -> int:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        return self.setdefault(word, _ANY_WORD if word in FUNCTION_WORDS else _hashed("".join(stems(word))))


_term = _Terms().__getitem__


def _query_terms(query: str, most: int) -> list[int]:
    """The last content words, and the closing phrase, which is all that "how are you" has."""
    words = tokens(query)
    return [*filter(None, map(_term, words)), _hashed(" ".join(words[-3:]) + "$")][-most:] if words else []


def _postings(triples: Sequence[Triple]) -> NDArray[np.void]:
    """Each triple's entries, with rows counted from the start of the batch."""
    terms = [
        {
            _ANY_WORD,
            *_query_terms(query, _QUERY_WORDS),
            *islice(filter(None, map(_term, tokens(second))), _SECOND_WORDS),
        }
        for query, _, second in triples
    ]
    keys = np.array([key_of(first)[1] if second else _NO_KEY for _, first, second in triples], np.uint64)
    rows = np.repeat(np.arange(len(triples)), list(map(len, terms)))
    found = np.empty(len(rows), _POSTING)
    found["entry"] = np.fromiter(chain.from_iterable(terms), np.uint64, len(rows)) << _KEY_BITS | keys[rows]
    found["row"] = rows
    return found


class Packed(NamedTuple):
    """A batch of triples as it will be stored."""

    text: bytes
    lengths: Ids
    postings: NDArray[np.void]
    keys: dict[str, int]


def pack(triples: Sequence[Triple]) -> Packed:
    """The dear part of indexing. Like mining, it is a pure function of its batch."""
    lines = [("\t".join(triple) + "\n").encode() for triple in triples]
    keys = dict(key_of(first) for _, first, second in triples if second)
    return Packed(b"".join(lines), np.array(list(map(len, lines)), np.intp), _postings(triples), keys)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("hash", fast=True)
    return builder.build()


@contextmanager
def _disk_errors() -> Iterator[None]:
    """tantivy raises ValueError for a full disk too."""
    try:
        yield
    except ValueError as error:
        if not re.search("IO error|io::Error|os error", str(error)):
            raise
        raise OSError(f"Could not write the index. Is the disk full? {error}") from None


def write_index(folder: Path, batches: Iterable[Packed]) -> int:
    """Returns the number of keys. Memory holds their hashes, one batch and, at the end, one shard of the table."""
    (folder / KEYS).mkdir()
    seen: set[int] = set()
    count = size = 0
    with _disk_errors(), ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=folder)))
        shards = [stack.enter_context((scratch / str(n)).open("wb+")) for n in range(2**_SHARD_BITS)]
        texts, ends, entries, rows = (stack.enter_context((folder / name).open("wb")) for name in FILES[1:])
        keys = stack.enter_context(tantivy.Index(_schema(), str(folder / KEYS)).writer(256_000_000, num_threads=1))
        ends.write(bytes(8))
        for batch in batches:
            for key, hashed in batch.keys.items():
                if hashed not in seen:
                    seen.add(hashed)
                    document = tantivy.Document()
                    document.add_text("words", key)
                    document.add_unsigned("hash", hashed)
                    keys.add_document(document)
            ends.write((size + batch.lengths.cumsum()).astype("<u8").tobytes())
            size += texts.write(batch.text)
            found = batch.postings.copy()
            found["row"] += count
            count += len(batch.lengths)
            homes = (found["entry"] >> (64 - _SHARD_BITS)).astype(np.uint8)
            parts = np.split(found[np.argsort(homes, kind="stable")], np.cumsum(np.bincount(homes)))
            for shard, part in zip(shards, parts, strict=False):
                shard.write(part.tobytes())
        for shard in shards:
            shard.seek(0)
            found = np.fromfile(shard, _POSTING)
            shard.truncate(0)
            order = np.argsort(found["entry"], kind="stable")
            # NumPy's `tofile` can lose the end of an array to a full disk, and not say so.
            entries.write(found["entry"][order].data)
            rows.write(found["row"][order].data)
    return len(seen)


class Index:
    """Memory-mapped, and safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self._texts = _mapped(folder / TEXTS)
        self._ends = np.frombuffer(_mapped(folder / ENDS), "<u8")
        self._entries = np.frombuffer(_mapped(folder / ENTRIES), "<u8")
        self._rows = np.frombuffer(_mapped(folder / ROWS), "<u4")
        if len(self._entries) != len(self._rows) or self._ends[-1] != len(self._texts):
            raise ValueError("its files are not all whole")
        keys = tantivy.Index.open(str(folder / KEYS))
        keys.config_reader("manual")
        self._schema, self._keys = keys.schema, keys.searcher()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def triples(self, ids: Ids) -> list[Triple]:
        spans = zip(self._ends[ids].tolist(), self._ends[ids + 1].tolist(), strict=True)
        return [Triple._make(self._texts[start : end - 1].decode().split("\t")) for start, end in spans]

    def continuations(self, query: str, first: str, most: int, any_row: bool = False) -> Ids:
        """The rows with a first response like this one and most in common with the query, best first.

        With `any_row`, rows that have nothing in common make up the number.
        """
        key, hashed = key_of(first)
        start, end = self._entries.searchsorted(np.array([hashed, hashed + 1], np.uint64))
        near = self._near(key) if end - start < _COMMON else {}
        # What followed another first response may fit too, if its query was like this one.
        spans = [(_NO_KEY + 1, _LAST_KEY, 1.0)] + [(h, h, weight) for h, weight in (near | {hashed: 1.0}).items()]
        return self._search(query, spans, most, any_row)

    def replies(self, query: str, most: int) -> Ids:
        """The rows of any kind that have most in common with the query."""
        return self._search(query, [(_NO_KEY, _LAST_KEY, 1.0)], most, any_row=True)

    def _near(self, key: str) -> dict[int, float]:
        """The hashes of the nearest keys by BM25, each with a weight of up to a half."""
        words = (tantivy.Query.term_query(self._schema, "words", word, "freq") for word in set(key.split()))
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, word) for word in words])
        hits = self._keys.search(query, _NEAR_KEYS, count=False).hits
        hashes = self._keys.fast_field_values("hash", [address for _, address in hits])
        return {int(hashed or 0): score / hits[0][0] / 2 for hashed, (score, _) in zip(hashes, hits, strict=True)}

    def _search(self, query: str, spans: list[tuple[int, int, float]], most: int, any_row: bool) -> Ids:
        """`spans` are ranges of keys with their weights. The first is the widest, and says how rare a word is."""
        words = np.array([_ANY_WORD, *set(_query_terms(query, _WORDS_SOUGHT))], np.uint64)[:, None] << _KEY_BITS
        lowest, highest, weights = zip(*spans, strict=True)
        starts = self._entries.searchsorted(words | np.array(lowest, np.uint64))
        sizes = self._entries.searchsorted(words | np.array(highest, np.uint64), "right") - starts
        worth = (np.log((len(self) + 1) / (sizes[:, :1] + 1)) + 0.1) * weights
        sizes[0, 0] *= any_row
        starts, sizes = starts.ravel(), sizes.ravel()
        taken = np.minimum(sizes, _MOST_A_SLICE)
        slices = np.arange(len(taken)).repeat(taken)
        # A long slice is sampled evenly, so that no part of the corpus is favoured.
        steps = np.arange(len(slices)) - (taken.cumsum() - taken)[slices]
        rows = self._rows[starts[slices] + steps * sizes[slices] // taken[slices]]
        distinct, places = np.unique(rows, return_inverse=True)
        scores = np.bincount(places, worth.ravel()[slices])
        return distinct[np.argsort(-scores, kind="stable")[:most]].astype(np.intp)


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # A search wants a few bytes here and there. Reading ahead would soon bring in the whole index.
    if hasattr(mmap, "MADV_RANDOM"):
        mapped.madvise(mmap.MADV_RANDOM)
    return mapped
