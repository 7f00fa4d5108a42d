"""A conversation with an index, in a terminal."""

import select
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Unpack

from chinwag.files import StrPath
from chinwag.improv.replying import AT_A_LOSS, Replier, ReplyOptions
from chinwag.models.request import Message
from chinwag.records import Conversation, Turn


def _print_part(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def chat(
    index: StrPath,
    lines: Iterable[str] | None = None,
    *,
    show: Callable[[str], object] = _print_part,
    **options: Unpack[ReplyOptions],
) -> Conversation:
    """Answer each of `lines`, or of standard input, and return the conversation.

    `show` gets the first response at once, and then the rest of the line.
    """
    history: list[Message] = []
    is_live = lines is None and sys.stdin.isatty()
    with Replier(index, **options) as replier, suppress(KeyboardInterrupt):
        if is_live:
            replier.load_models()
        for query in filter(None, map(str.strip, _typed(is_live) if lines is None else lines)):
            first = replier.first_response(query, history) or AT_A_LOSS
            show("bot> " * is_live + first)
            addition = replier.reply(query, first, history).addition
            if is_live and _has_typed_ahead():
                addition = ""
            show(addition + "\n")
            history += [Message("user", query), Message("assistant", first + addition)]
    return Conversation([Turn(message.role, message.content) for message in history])


def _typed(is_live: bool) -> Iterator[str]:
    if is_live:
        with suppress(ImportError):
            import readline  # noqa: F401  Gives input() line editing.
    with suppress(EOFError):
        while (line := input("you> " * is_live)).strip() != "/quit":
            yield line


def _has_typed_ahead() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], 0)[0])
    except OSError:  # Windows watches only sockets.
        return False
