"""Joining a cluster that is already running. Chinwag never starts one."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from chinwag.errors import InputError, require_extra

if TYPE_CHECKING:
    from chinwag.runs.cluster.crew import Crew

_SECONDS_TO_ANSWER = 5


@contextmanager
def crew_at(address: str | None, *, has_models: bool = False, device: str = "auto") -> Iterator[Crew | None]:
    """Workers on the cluster for the length of the block. None without an address."""
    if address is None:
        yield None
        return
    require_extra("ray", "--ray")
    with _connected(os.environ.get("RAY_ADDRESS") or address if address == "auto" else address):
        from chinwag.runs.cluster.crew import Crew

        with closing(Crew()) as crew:
            crew.hire(has_models, device)
            yield crew


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if address != "auto":
        _knock(address)
    # Ray's own twenty tries take minutes when what listens there is not Ray.
    os.environ.setdefault("RAY_gcs_server_port_wait_time_s", "1")
    import ray

    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        advice = "Run Chinwag on one of its nodes, with the same versions of Ray and Python."
        raise InputError(f"Could not join a Ray cluster at {address}. {advice} Ray says: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    host = port = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    if not host or not port:
        raise InputError(f"--ray takes the head node's HOST:PORT, or auto, and not '{address}'.")
    try:
        socket.create_connection((host, port), _SECONDS_TO_ANSWER).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None
