"""A run's workers: placing them, sharing calls among them, and going on without those that are lost."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import ray
from ray.cloudpickle import register_pickle_by_value
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from chinwag.errors import ChinwagError, InputError, RunStopped
from chinwag.runs.cluster import worker

log = logging.getLogger(__name__)
register_pickle_by_value(worker)


# Bounded, so that a task that kills its worker cannot do so for ever.
_RESTARTS = 3
_SECONDS_TO_START = 120


class Crew:
    def __init__(self) -> None:
        self._hosts: dict[Any, str] = {}
        self._calls_underway: Counter[Any] = Counter()
        self._parcels: dict[object, Any] = {}

    @property
    def size(self) -> int:
        return max(1, len(self._hosts))

    def hire(self, has_models: bool, device: str) -> None:
        """A worker for each CPU. With models: one for each GPU, or else one a node, since a model uses every core."""
        nodes = [node for node in ray.nodes() if node["Alive"]]
        on_gpus = has_models and device != "cpu" and any(node["Resources"].get("GPU") for node in nodes)
        actor: Any = ray.remote(worker.Worker)
        for node in nodes:
            cpus, gpus = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU"))
            count = gpus if on_gpus else min(1, cpus) if has_models else cpus
            placed = actor.options(
                num_cpus=0,
                num_gpus=int(on_gpus),
                max_restarts=_RESTARTS,
                max_task_retries=_RESTARTS,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            )
            for _ in range(count):
                self._hosts[placed.remote(str(Path.cwd()), max(1, cpus // count))] = node["NodeManagerAddress"]
        if not self._hosts:
            raise InputError("The Ray cluster has no node with a CPU to work on.")
        self._check_editions()
        log.info("Workers on Ray: %s", self.size)

    def _check_editions(self) -> None:
        ours = worker.edition()
        for host, answer in [(host, member.edition.remote()) for member, host in self._hosts.items()]:
            try:
                theirs = ray.get(answer, timeout=_SECONDS_TO_START)
            except GetTimeoutError:
                raise RunStopped(f"No worker started on {host} in {_SECONDS_TO_START} s. Is the node busy?") from None
            except RayError as error:
                raise RunStopped(f"A worker could not start on {host}: {error}") from error
            if theirs != ours:
                found = f"another version of Chinwag (code {theirs}, and {ours} here)" if theirs else "no Chinwag"
                raise InputError(f"The node {host} has {found}. Install the same one on every node.")

    def close(self) -> None:
        for member in self._hosts:
            ray.kill(member)

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Run a function on the least busy worker. A method's object is sent once, and stays there."""
        while self._hosts:
            member = min(self._hosts, key=self._calls_underway.__getitem__)
            if answers := await self._answer_of(member, function, arguments):
                return answers[0]
        raise RunStopped("Every worker on the Ray cluster was lost. Run the same command to go on.")

    async def call_all(self, function: Callable[[], Any]) -> list[Any]:
        answers = await asyncio.gather(*(self._answer_of(member, function, ()) for member in self._hosts))
        return [answer for some in answers for answer in some] or [await self.call(function)]

    async def map[Item, T](self, function: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
        return list(await asyncio.gather(*(self.call(function, item) for item in items)))

    def stream[Item, T](self, function: Callable[[Item], T], items: Iterator[Item]) -> Iterator[T]:
        """`map` for blocking code. The next round is read while this one is worked on, and no more."""
        rounds: deque[Future[list[T]]] = deque()
        with ThreadPoolExecutor(1) as thread:
            while (some := list(islice(items, self.size))) or rounds:
                if some:
                    rounds.append(thread.submit(asyncio.run, self.map(function, some)))
                if len(rounds) > 1 or not some:
                    yield from rounds.popleft().result()

    async def _answer_of(self, member: Any, function: Callable[..., Any], arguments: Iterable[object]) -> list[Any]:
        """Empty if the worker is gone for good. One that only crashed is restarted by Ray, which calls it again."""
        tool = getattr(function, "__self__", function)
        if tool not in self._parcels:
            self._parcels[tool] = ray.put(tool)
        method = "__call__" if tool is function else function.__name__
        self._calls_underway[member] += 1
        try:
            return [await member.use.remote(id(tool), [self._parcels[tool]], method, *arguments)]
        except RayTaskError as error:
            if isinstance(error.cause, ChinwagError):
                raise error.cause from None
            raise RunStopped(f"A worker failed: {type(error.cause).__name__}: {error.cause}") from error
        except RayError as error:
            if host := self._hosts.pop(member, None):
                log.warning("Lost a worker on %s (%s). The others take over.", host, type(error).__name__)
                ray.kill(member)
            return []
        finally:
            self._calls_underway[member] -= 1
