"""Keeping a window of attempts in flight, and handing their results over in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from chinwag.runs.budget import BudgetSpent

# How many windows of results may wait behind one slow attempt.
_WINDOWS_AHEAD = 16


async def in_order[T](
    attempt: Callable[[int], Coroutine[Any, Any, T]], attempts: int, window: int, wanted: Callable[[], int]
) -> AsyncGenerator[list[T]]:
    """Yield the results of attempts 0, 1, 2… in batches, never more than `wanted()` ahead of the caller.

    Order makes a run's outcome independent of timing, so that resuming or extending it only adds.
    """
    outstanding: deque[asyncio.Task[T]] = deque()
    failures: list[BaseException] = []
    changed = asyncio.Event()
    launched = running = 0

    def settled(task: asyncio.Task[T]) -> None:
        nonlocal running
        running -= 1
        if not task.cancelled() and (error := task.exception()):
            failures.append(error)
        changed.set()

    try:
        while wanted():
            most = min(wanted(), window * _WINDOWS_AHEAD)
            while launched < attempts and running < window and len(outstanding) < most and not failures:
                outstanding.append(asyncio.create_task(attempt(launched)))
                outstanding[-1].add_done_callback(settled)
                launched += 1
                running += 1
            ready = []
            while outstanding and outstanding[0].done() and not outstanding[0].exception():
                ready.append(outstanding.popleft().result())
            if ready:
                yield ready
            elif failures and not (running and all(isinstance(error, BudgetSpent) for error in failures)):
                # A spent budget waits for what is already paid for. Any other failure stops at once.
                raise failures[0]
            elif not outstanding:
                return
            else:
                changed.clear()
                await changed.wait()
    finally:
        for task in outstanding:
            task.cancel()
        await asyncio.gather(*outstanding, return_exceptions=True)


def run_blocking[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run` that also works where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_a_thread(coroutine)
    return asyncio.run(coroutine)


def _run_in_a_thread[T](coroutine: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    try:
        with ThreadPoolExecutor(1) as thread:
            finished = thread.submit(loop.run_until_complete, task)
            try:
                return finished.result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
                return finished.result()
    finally:
        loop.close()
