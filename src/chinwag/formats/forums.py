"""A forum's posts, each with its id and the id of the post that it answers, in any order."""

import html
import logging
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing

from chinwag.formats.columns import Rows, cell_text
from chinwag.formats.source import Source

log = logging.getLogger(__name__)

COLUMNS = {
    "id": ("id", "comment_id", "message_id", "tweet_id", "post_id"),
    "parent": (
        *("reply_to", "reply_to_id", "in_reply_to", "in_reply_to_id", "replies_to", "parent_id", "parent"),
        *("parent_post_id", "parent_comment_id", "in_reply_to_status_id", "in_response_to_tweet_id"),
    ),
    "text": ("text", "body", "content", "message", "comment", "post", "selftext"),
}
# Reddit's prefix for the kind of post, and the ".0" that a column with gaps gets from pandas.
_ID_TRIMMINGS = re.compile(r"^t[13]_|\.0$")
# Quoted lines, the names addressed at the start, HTML's tags, and what stands for a post that is gone.
_NOT_SAID = re.compile(r"(?m:^>.*$)|\A(?:@\w+[,:]?\s+)+|</?[a-z]+(?: [^<>]*)?/?>|\A\[(?:deleted|removed)\]\Z")

Post = tuple[str | None, str | None, str]
"""Its id, its parent's, and its text."""


def exchanges(source: Source, rows: Rows, columns: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each post after the one that it answers, or after nothing if that is not in the file."""

    def posts() -> Iterator[Post]:
        for where, row in rows:
            own, parent, text = (cell_text(source, where, row, columns[column]).strip() for column in COLUMNS)
            said = text or cell_text(source, where, row, "title")
            yield _bare(own), _bare(parent), _NOT_SAID.sub("", html.unescape(said)).strip()

    try:
        yield from _joined(source, posts())
    except sqlite3.OperationalError as error:
        advice = "Free some room there, or set TMPDIR to another folder."
        raise OSError(f"Could not copy {source.path} to the temporary folder ({error}). {advice}") from None


def _joined(source: Source, posts: Iterator[Post]) -> Iterator[tuple[str, str]]:
    # With no name, SQLite spills to a temporary file, so the dump need not fit in memory.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE posts (id TEXT, parent TEXT, text TEXT)")
        database.executemany("INSERT INTO posts VALUES (?, ?, ?)", posts)
        database.execute("CREATE INDEX by_id ON posts (id)")
        orphans = "SELECT count(*) FROM posts WHERE parent NOT IN (SELECT id FROM posts WHERE id NOTNULL)"
        if count := database.execute(orphans).fetchone()[0]:
            log.warning("%s: %s posts answer an id that is not in the file, and get no query.", source.path, count)
        yield from database.execute(
            "SELECT coalesce((SELECT text FROM posts WHERE id = reply.parent AND id != coalesce(reply.id, '')), ''),"
            " text FROM posts AS reply"
        )


def _bare(identifier: str) -> str | None:
    return _ID_TRIMMINGS.sub("", identifier) or None
