"""A process of A3C workers: the program that it runs, and the parent's handle on it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from itertools import cycle
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, NoReturn, cast

import cloudpickle
import numpy as np

from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import Plan
from acbench.models import backend
from acbench.models.algorithms.a3c import A3C, A3CSettings
from acbench.wrappers.errors import AcbenchError
from acbench.wrappers.spaces import Episode, Spaces

REPORT_SECONDS = 0.05  # also how soon a process notices a request
CLOSING_SECONDS = 5.0

# Ctrl-C and a scheduler's SIGTERM reach every process. The parent needs the workers for its last checkpoint.
_PROGRAM = f"""import signal
signal.signal(signal.SIGINT, signal.SIG_IGN); signal.signal(signal.SIGTERM, signal.SIG_IGN)
from {__name__} import main
main()"""
_ONE_CPU_THREAD = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "JAX_PLATFORMS": "cpu",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Report(NamedTuple):
    """What a process has done since its last report."""

    step: int
    """The global count."""
    episodes: list[Episode]
    metrics: dict[str, float]
    idle: bool
    """It has stopped, with every gradient applied, and waits for a request."""


class _Failure(NamedTuple):
    cause: str
    trace: str


class WorkerProcess:
    """A fresh interpreter: TensorFlow cannot be forked, and multiprocessing would rerun the user's script."""

    def __init__(self, number: int, memory: int) -> None:
        self._number = number
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=(theirs.fileno(), memory),
                env=os.environ | _ONE_CPU_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )

    def fileno(self) -> int:
        return self._connection.fileno()

    def request(self, method: str, *arguments: Any) -> None:
        """Calls a method of the process's Crew. Each call has one answer; `work` sends reports before it."""
        with suppress(ConnectionError):  # `receive` tells why
            self._connection.send_bytes(cloudpickle.dumps((method, arguments)))

    def receive(self) -> Any:
        try:
            message = self._connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            cause = f"was killed by signal {-status} ({signal.strsignal(-status)})" if status < 0 else None
            raise self._error(cause or f"exited with status {status}") from None
        if isinstance(message, _Failure):
            raise self._error(f"failed: {message.cause}") from RuntimeError(message.trace)
        return message

    def _error(self, what: str) -> AcbenchError:
        return AcbenchError(f"Worker process {self._number} {what.rstrip('.')}.")

    def close(self) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_SECONDS)
        self._process.kill()
        self._process.communicate()


class Crew:
    """The workers of one process. They take turns, a rollout each.

    A worker's gradient is applied as its next turn begins, as if its thread had been preempted just before.
    So gradients are as stale as with a core for each worker, whatever the machine.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._workers: dict[int, Learner] = {}

    def hire(self, plan: Plan, indices: range) -> tuple[backend.Device, str]:
        device = backend.start(1)
        for index in indices:
            self._workers[index] = Learner(plan, 1, index, partial(self._make_agent, plan, index))
        self._turns = cycle(self._workers.values())
        return device, self._agent.precision

    def _make_agent(
        self, plan: Plan, index: int, spaces: Spaces, settings: A3CSettings, rng: np.random.Generator
    ) -> A3C:
        if not self._workers:
            self._agent = cast(A3C, plan.agent_class(spaces, settings, rng))
        return self._agent.worker(index, rng)

    def attach(self, memory: int, number: int) -> None:
        self._agent.shared.attach(memory, number)

    def work(self, limit: int) -> Report:
        """Until the global count reaches `limit`, or another request arrives."""
        shared, due = self._agent.shared, 0.0
        metrics: Any = None
        while shared.steps < limit:
            episodes, latest = _take_turn(next(self._turns))
            metrics = latest or metrics
            if episodes or time.monotonic() >= due:
                self._connection.send(Report(shared.steps, episodes, _floats(metrics), idle=False))
                metrics, due = None, time.monotonic() + REPORT_SECONDS
                if self._connection.poll():
                    break
        for worker in self._workers.values():
            cast(A3C, worker.agent).synchronise()
        return Report(shared.steps, [], _floats(metrics), idle=True)

    def snapshot(self) -> dict[int, Any]:
        states = {index: worker.snapshot() for index, worker in self._workers.items()}
        for state in states.values():
            del state["agent"]["shared"]  # the parent saves it, once
        return states

    def restore(self, states: list[Any]) -> bool:
        return all([worker.restore(states[index]) for index, worker in self._workers.items()])  # noqa: C419

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def _take_turn(worker: Learner) -> tuple[list[Episode], Any]:
    agent = cast(A3C, worker.agent)
    agent.synchronise()
    episodes: list[Episode] = []
    for _ in range(agent.settings.n_steps):
        finished, metrics = worker.advance()
        episodes += finished
    return episodes, metrics


def _floats(metrics: Any) -> dict[str, float]:
    return {name: float(value) for name, value in (metrics or {}).items()}


def main() -> NoReturn:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)  # or an environment's own child would hide our death
    crew = Crew(connection)
    try:
        while True:
            method, arguments = pickle.loads(connection.recv_bytes())
            connection.send(getattr(crew, method)(*arguments))
    except Exception as error:
        cause = str(error) if isinstance(error, AcbenchError) else f"{type(error).__name__}: {error}"
        with suppress(OSError):  # the usual end: the parent has closed the connection
            connection.send(_Failure(cause, traceback.format_exc()))
    crew.close()
    sys.stdout.flush()
    os._exit(0)  # unloading the framework would take a second


def _exit_with_parent() -> None:
    """Standard input is a pipe that closes when the parent ends, however it ends."""
    os.read(0, 1)
    os._exit(1)
