"""Running jobs on a Ray cluster whose nodes share the output folder. See docs/clusters.md."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import filelock

from acbench.benchmarks.suites.jobs import Job
from acbench.benchmarks.suites.launcher import Launcher
from acbench.benchmarks.suites.needs import Capacity, Needs
from acbench.benchmarks.suites.worker import Ending, Event, Order
from acbench.benchmarks.training.run import LOCK
from acbench.wrappers.errors import AcbenchError, InputError

RUNS_PER_GPU = 4  # Ray does not know how much memory a GPU has
MOST_SUBMITTED = 2000
RETRIES = 100  # after the loss of a node; each goes on from the latest checkpoint
LOCK_SECONDS = 60


class Cluster:
    """`marker` is a file that exists while the suite runs. A node that cannot see it lacks the folder."""

    def __init__(self, address: str, marker: Path) -> None:
        self._ray = ray = _import_ray(_reach(address))
        self._borrowed = ray.is_initialized()
        self._mailbox: Any = None
        if not self._borrowed:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not nodes:
            self.close()
            raise AcbenchError(f"No node of the Ray cluster at {address} has a CPU. Start the workers first.")
        cores = [int(node["CPU"]) for node in nodes]
        gpus = int(sum(node.get("GPU", 0) for node in nodes))
        widest = min(int(node["CPU"]) for node in nodes if node.get("GPU")) if gpus else max(cores)
        self.capacity = Capacity(sum(cores), widest, gpus * RUNS_PER_GPU)
        self._memory = int(max(node["memory"] for node in nodes))
        self._marker = marker
        self._train = ray.remote(max_retries=RETRIES, max_calls=0)(_train_on_node)
        self._submitted: dict[Any, tuple[Job, Needs, Order]] = {}
        self._stopping = False

    def check(self, job: Job) -> None:
        if job.plan.memory > self._memory:
            raise InputError(
                f"{job.name} needs {job.plan.memory / 1e9:,.1f} GB of memory, and the largest node offers "
                f"{self._memory / 1e9:,.1f} GB. Lower replay_size, envs or n_steps."
            )

    def has_room(self, needs: Needs) -> bool:
        return len(self._submitted) < MOST_SUBMITTED

    def start(self, job: Job, needs: Needs, order: Order) -> None:
        self._mailbox = self._mailbox or self._open_mailbox()
        task = self._train.options(
            name=job.name,
            num_cpus=needs.cores,
            num_gpus=1 / RUNS_PER_GPU if needs.gpu else 0,
            memory=min(needs.memory, self._memory),
        ).remote(job.name, order, self._marker, self._mailbox)
        self._submitted[task] = (job, needs, order)

    def events(self, timeout: float) -> list[tuple[Job, Event]]:
        done, _ = self._ray.wait(list(self._submitted), timeout=timeout)
        jobs = {job.name: job for job, _, _ in self._submitted.values()}
        try:
            mail = self._ray.get(self._mailbox.collect.remote(self._stopping))
        except self._ray.exceptions.RayError as error:
            raise AcbenchError("The Ray cluster has gone. Run the same command to continue.") from error
        events = [(jobs[name], event) for name, event in mail if name in jobs]
        for task in done:
            job, needs, order = self._submitted.pop(task)
            ending = self._ending(task)
            if ending.outcome == "stopped" and not self._stopping:  # its node is being taken away
                self.start(job, needs, order)
            else:
                events.append((job, ending))
        return events

    def stop(self) -> None:
        """Tasks that have yet to start end as soon as they do."""
        self._stopping = True

    def close(self) -> None:
        if not self._borrowed:
            self._ray.shutdown()
        elif self._mailbox:
            self._ray.kill(self._mailbox)  # every task then fails, and ends its run

    def _open_mailbox(self) -> Any:
        """On the runner's own node: the only one whose loss ends the suite anyway."""
        here = {"ray.io/node-id": self._ray.get_runtime_context().get_node_id()}
        return self._ray.remote(num_cpus=0, label_selector=here)(_Mailbox).remote()

    def _ending(self, task: Any) -> Ending:
        try:
            return self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            return Ending("crashed", f"Ray could not run it: {str(error).strip().splitlines()[-1]}")


def _import_ray(head: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if ip_address(head).is_loopback:  # Ray would swap it for its route to a public DNS server
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ModuleNotFoundError as error:
        raise InputError("--ray needs Ray: pip install 'acbench[ray]'.") from error
    return ray


def _reach(address: str) -> str:
    """The head's IP address. With no answer, Ray would try for many minutes or start its own cluster."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise InputError(f"--ray takes the head node's HOST:PORT, such as 10.0.0.1:6379, not {address!r}.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=2) as connection:
            return connection.getpeername()[0]
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from None


class _Mailbox:
    """Carries events from the nodes to the runner, and its request to stop back to them."""

    def __init__(self) -> None:
        self._mail: list[tuple[str, Event]] = []
        self._stopping = False

    def post(self, name: str, events: list[Event]) -> bool:
        self._mail += [(name, event) for event in events]
        return self._stopping

    def collect(self, stopping: bool) -> list[tuple[str, Event]]:
        mail, self._mail, self._stopping = self._mail, [], stopping
        return mail


@cache
def _launcher() -> Launcher:
    """One for each of Ray's worker processes, kept from task to task."""
    return Launcher()


def _train_on_node(name: str, order: Order, marker: Path, mailbox: Any) -> Ending:
    import ray

    def post(events: list[Event]) -> bool:
        # While a task waits in ray.get, Ray lends its cores to another, and nodes would be oversubscribed.
        return mailbox.post.remote(name, events).future().result()

    if post([]):
        return Ending("stopped")
    if not marker.exists():
        return Ending("crashed", f"A node cannot see {marker.parent}. Every node must share that folder.")
    _wait_for_lost_node(order.folder)
    if not _launcher().open:
        _launcher.cache_clear()
    gpu = ",".join(map(str, ray.get_runtime_context().get_accelerator_ids().get("GPU", [])))
    return _relay(_launcher(), order._replace(gpu=gpu), post)


def _wait_for_lost_node(folder: Path) -> None:
    """Ray can retry a task a moment before the first attempt's process has gone."""
    if (folder / LOCK).exists():
        with suppress(filelock.Timeout), filelock.FileLock(folder / LOCK, timeout=LOCK_SECONDS):
            pass


def _relay(launcher: Launcher, order: Order, post: Callable[[list[Event]], bool]) -> Ending:
    try:
        launcher.start(order)
        while True:
            launcher.connection.poll(0.5)
            events = launcher.events()
            stopping = post([event for event in events if not isinstance(event, Ending)])
            if events and isinstance(events[-1], Ending):
                return events[-1]
            if stopping:
                launcher.stop()
    except BaseException:
        launcher.close()
        raise
