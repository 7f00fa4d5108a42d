"""Messages and progress, on standard error."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from chinwag.runs.tally import Tally

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOG_LINES = 15


def printable(text: str) -> str:
    """Text from a model, a server or a file must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def print_json(value: object) -> None:
    import msgspec

    typer.echo(msgspec.json.encode(value, enc_hook=str).decode())


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def progress(describe: Callable[[], str]) -> Iterator[None]:
    """A line that updates in a terminal, and a line now and then in a log. An empty one is not shown."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    live = Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    in_terminal = live.console.is_terminal
    finished = threading.Event()

    def show() -> None:
        while not finished.wait(0.25 if in_terminal else _SECONDS_BETWEEN_LOG_LINES):
            if (line := describe()) and in_terminal:
                live.start()
                live.update(Text(line), refresh=True)
            elif line:
                say(line)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        live.stop()


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def report_tally(tally: Tally) -> None:
    say(f"Filters: {', '.join(tally.filters) or 'none'}")
    for note in tally.notes:
        say(f"Note: {note}")
    say(f"Accepted {tally.accepted:,} of {tally.attempts:,}" + (f", in {tally.output}" if tally.output else ""))
    if tally.rejected:
        where = f", in {tally.rejects}" if tally.rejects else ""
        say(f"Rejected {tally.rejected.total():,} ({tally.losses()}){where}")


def print_tally(tally: Tally) -> None:
    fields = {
        name: value for name, value in vars(tally).items() if name not in ("conversations", "origins", "seconds_left")
    }
    print_json(fields | {"attempts": tally.attempts})


def counts(tally: Tally, accepted: str) -> str:
    losses = f" ({tally.losses()})" if tally.rejected else ""
    return f"{accepted} accepted · {sum(list(tally.rejected.values())):,} rejected{losses}"
