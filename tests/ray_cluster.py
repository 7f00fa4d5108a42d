"""A real Ray cluster of two nodes, which keeps to loopback."""

import secrets
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import psutil
import pytest

_NODE = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "resources": {"TPU": 0}, "object_store_memory": 80 * 2**20}
# A dead node is noticed in seconds. A slow one still has the usual time to answer.
_HEALTH = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}


class TwoNodes:
    def __init__(self, cluster):
        self._cluster = cluster
        self._head = cluster.add_node(**_NODE, include_dashboard=False, no_monitor=True, _system_config=_HEALTH)
        self.address = cluster.address
        self.add_second_node()

    def add_second_node(self):
        self._second = self._cluster.add_node(**_NODE)

    def kill_second_node(self):
        children = _raylet(self._second).children(recursive=True)
        self._cluster.remove_node(self._second, allow_graceful=False)
        _kill(children)

    def kill_a_worker(self):
        workers = [child for child in _raylet(self._second).children() if "ray::Worker" in "".join(child.cmdline())]
        assert workers
        _kill(workers)

    def processes(self):
        nodes = self._cluster.list_all_nodes()
        started = [
            psutil.Process(info.process.pid) for n in nodes for some in n.all_processes.values() for info in some
        ]
        return [process for parent in started for process in (parent, *parent.children(recursive=True))]


def _raylet(node):
    return psutil.Process(node.all_processes["raylet"][0].process.pid)


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def two_nodes():
    # Not under pytest's folder, since a socket's path must be short.
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        # Ray lowers its workers' priority, which starves them on a busy machine.
        patch.setenv("RAY_worker_niceness", "0")
        # Without this, Ray swaps 127.0.0.1 for the machine's own address and listens on every interface.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from ray.cluster_utils import Cluster

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # Even with no dashboard and no statistics, this process would ask the cloud metadata addresses where it is.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        cluster, children = Cluster(), []
        try:
            nodes = TwoNodes(cluster)
            yield nodes
            children = nodes.processes()
        finally:
            cluster.shutdown()
            _kill(children)
