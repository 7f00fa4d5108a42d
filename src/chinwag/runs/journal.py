"""Every reply that a run has received, and what it has written."""

import sqlite3
from pathlib import Path
from typing import Any

import msgspec

from chinwag.errors import InputError
from chinwag.models.request import Reply

JOURNAL_FORMAT = 1
_APPLICATION = int.from_bytes(b"Chwg")
_SCHEMA = f"""
BEGIN;
CREATE TABLE replies (key TEXT PRIMARY KEY, attempt INTEGER NOT NULL, failed INTEGER NOT NULL, reply BLOB NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {JOURNAL_FORMAT};
COMMIT;
"""


class Journal:
    """A SQLite file that one process holds at a time. A write survives the process being killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = sqlite3.connect(path, isolation_level=None, timeout=0)
        try:
            self._prepare()
        except BaseException as error:
            self._db.close()
            match getattr(error, "sqlite_errorname", ""):
                case "SQLITE_BUSY":
                    raise InputError(f"Another run is using {path}.") from None
                case "SQLITE_NOTADB" | "SQLITE_CORRUPT":
                    raise InputError(f"{path} is not a readable journal. Move it away to start afresh.") from None
            raise

    def _prepare(self) -> None:
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        is_new = not self._db.execute("SELECT 1 FROM sqlite_master").fetchall()
        if not is_new and self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise InputError(f"{self.path} is not a Chinwag journal. Move it away, or name another output.")
        if self._db.execute("PRAGMA user_version").fetchone()[0] > JOURNAL_FORMAT:
            raise InputError(f"{self.path} was written by a newer Chinwag. Upgrade to go on with it.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        self._db.executescript(_SCHEMA if is_new else "BEGIN EXCLUSIVE; COMMIT;")

    def find(self, key: str) -> Reply | None:
        row = self._db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        return msgspec.json.decode(row[0], type=Reply) if row else None

    def record(self, key: str, attempt: int, reply: Reply) -> None:
        row = (key, attempt, reply.finish == "error", msgspec.json.encode(reply))
        self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", row)

    def settle(self, attempt: int) -> None:
        """The output reaches this attempt. Its errors now stand, or new rows would appear among the old ones."""
        self.note("settled", max(attempt, self._settled()))

    def forget_errors(self) -> None:
        """Let failed requests past the settled ones be asked again."""
        self._db.execute("DELETE FROM replies WHERE failed AND attempt > ?", (self._settled(),))

    def _settled(self) -> int:
        attempt = self.fact("settled")
        return -1 if attempt is None else int(attempt)

    def fact(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return msgspec.json.decode(row[0]) if row else None

    def note(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, msgspec.json.encode(value)))

    def close(self) -> None:
        self._db.close()
