"""What each dataset has spent. It lives with the user's data, not in a cache that may be cleared."""

import math
import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path

from chinwag.errors import InputError
from chinwag.files import StrPath

FORMAT = 1
_TABLES = (
    "CREATE TABLE runs (id TEXT PRIMARY KEY, started TEXT, epsilon REAL, delta REAL, unit TEXT, steps INTEGER)",
    "CREATE TABLE charges (run TEXT, dataset TEXT)",
    "CREATE TABLE caps (dataset TEXT PRIMARY KEY, epsilon REAL)",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass
class Account:
    dataset: str
    runs: int
    epsilon: float
    delta: float
    cap: float | None
    units: list[str]
    """What the runs protected. The total is a guarantee only for a unit that all of them share."""

    def __str__(self) -> str:
        runs = f"{self.runs} run{'s' * (self.runs != 1)}" + f" (unit: {', '.join(self.units)})" * bool(self.units)
        cap = f", of a cap of {self.cap:g}" if self.cap else ""
        return f"{self.dataset}: ε = {self.epsilon:g}, δ = {self.delta:g} over {runs}{cap}"


def location() -> Path:
    return Path(os.environ.get("CHINWAG_LEDGER") or user_data_path("chinwag") / "ledger.sqlite")


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    path = location()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"The ledger {path} was written by a later release of Chinwag. Upgrade.")
            for statement in () if version else _TABLES:
                database.execute(statement)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise InputError(f"The ledger {path} cannot be used, so nothing may be released: {error}") from None


def _account(database: sqlite3.Connection, dataset: str) -> Account:
    query = "SELECT epsilon, delta, unit FROM runs JOIN charges ON run = id WHERE dataset = ?"
    runs = database.execute(query, [dataset]).fetchall()
    cap = database.execute("SELECT epsilon FROM caps WHERE dataset = ?", [dataset]).fetchone()
    epsilon, delta = (math.fsum(run[column] for run in runs) for column in (0, 1))
    return Account(dataset, len(runs), epsilon, delta, cap and cap[0], sorted({run[2] for run in runs}))


def accounts(datasets: Sequence[str] | None = None) -> list[Account]:
    with _transaction() as database:
        known = database.execute("SELECT dataset FROM charges UNION SELECT dataset FROM caps").fetchall()
        return [_account(database, dataset) for dataset in datasets or [name for (name,) in known]]


def budget(dataset: StrPath | None = None, *, cap: float | None = None) -> list[Account]:
    """What one dataset, or each, has spent. With `cap`, runs that would take its total ε above that are refused."""
    if dataset is None:
        if cap is not None:
            raise InputError("Name the dataset that --cap is for.")
        return accounts()
    is_named = any(account.dataset == str(dataset) for account in accounts())
    name = str(Path(dataset).resolve() if Path(dataset).is_file() and not is_named else dataset)
    if cap is not None:
        set_cap(name, cap)
    return accounts([name])


def set_cap(dataset: str, epsilon: float) -> None:
    if not epsilon > 0:
        raise InputError("--cap must be above 0.")
    with _transaction() as database:
        database.execute("REPLACE INTO caps VALUES (?, ?)", [dataset, epsilon])


def check_room(datasets: Sequence[str], epsilon: float) -> None:
    _check_room(accounts(datasets), epsilon)


def _check_room(accounts: Sequence[Account], epsilon: float) -> None:
    for account in accounts:
        if account.cap is not None and account.epsilon + epsilon > account.cap * (1 + 1e-12):
            raise InputError(
                f"{account.dataset} has spent ε = {account.epsilon:g} of its cap of {account.cap:g}, "
                f"which leaves no room for {epsilon:g} more. Sampling a trained model again costs nothing."
            )


def charge(datasets: Sequence[str], epsilon: float, delta: float, unit: str, run: str | None = None) -> str:
    """Begin a run, or add to one. The charge is on disk when this returns the run's id."""
    run, started = run or secrets.token_hex(8), datetime.now(UTC).isoformat(timespec="seconds")
    with _transaction() as database:
        _check_room([_account(database, dataset) for dataset in datasets], epsilon)
        if database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, 0, 0, '', 0)", [run, started]).rowcount:
            database.executemany("INSERT INTO charges VALUES (?, ?)", [(run, dataset) for dataset in datasets])
        update = "UPDATE runs SET epsilon = round(epsilon + ?, 12), delta = delta + ?, unit = ? WHERE id = ?"
        database.execute(update, [epsilon, delta, unit, run])
    return run


def steps_taken(run: str) -> int | None:
    with _transaction() as database:
        row = database.execute("SELECT steps FROM runs WHERE id = ?", [run]).fetchone()
    return row[0] if row else None


def take_steps(run: str, start: int, end: int) -> None:
    """Called before weights are saved, so that no step is released twice, even from a copy of the folder."""
    with _transaction() as database:
        if not database.execute("UPDATE runs SET steps = ? WHERE id = ? AND steps = ?", [end, run, start]).rowcount:
            raise InputError("Another process has taken these steps of the same run. This one released nothing more.")
