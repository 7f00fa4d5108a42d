"""Reading a large corpus on every core."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import current_process, get_context, parent_process
from typing import Any

_LEAST_SHARE = 5000
_MOST_PROCESSES = 8
_inherited: list[Any] = []


def shared_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Forked workers inherit the function and the items, so only results are copied. Forking is safe only on Linux
    and with no other thread, so elsewhere one process does it all."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and not current_process().daemon
    shares = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, len(items) // _LEAST_SHARE) if can_fork else 1
    if shares < 2:
        return list(map(function, items))
    size = -(-len(items) // shares)
    with ProcessPoolExecutor(shares - 1, get_context("fork"), _inherit, (function, items)) as pool:
        others = [pool.submit(_work, start, start + size) for start in range(size, len(items), size)]
        results = list(map(function, items[:size]))
        for other in others:
            results += other.result()
    return results


def _inherit(*work: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _inherited[:] = work


def _end_with_parent() -> None:
    """A killed parent's workers would wait for ever, and hold the lock on its output."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(start: int, end: int) -> list[Any]:
    function, items = _inherited
    return list(map(function, items[start:end]))
