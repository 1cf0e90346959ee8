"""Starting runs in processes of their own, which never outlive the process that started them."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

import cloudpickle

from acbench.benchmarks.suites.jobs import Job
from acbench.benchmarks.suites.worker import LONGEST_TEXT, STOP, Ending, Event, Order

# Keras and the emulators are given the run's thread count; nothing else may start a pool.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Unlike multiprocessing's start methods, this does not run the user's script again.
_COMMAND = (sys.executable, "-P", "-u", "-c", "from acbench.benchmarks.suites.worker import serve; serve()")


def make_order(job: Job, threads: int, checkpoint_seconds: float) -> Order:
    module_path = [str(Path(entry).absolute()) for entry in sys.path]
    return Order(cloudpickle.dumps(job.plan), job.folder.absolute(), threads, checkpoint_seconds, module_path)


class Launcher:
    """Runs one order at a time, and can be used again while it is `open`."""

    def __init__(self) -> None:
        their_orders, self._orders = Pipe(duplex=False)
        self.connection, their_events = Pipe(duplex=False)
        with their_orders, their_events:
            descriptors = (their_orders.fileno(), their_events.fileno())
            self._process = subprocess.Popen(
                [*_COMMAND, *map(str, descriptors)],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
                process_group=0,  # so that Ctrl-C reaches only the runner, and one signal ends them all
            )
        self._ending: Ending | None = None

    @property
    def open(self) -> bool:
        return not self._orders.closed

    def start(self, order: Order) -> None:
        self._log, self._ending = order.log, None
        self._send(order)

    def stop(self) -> None:
        """Asks the run to write a checkpoint and end."""
        self._send(STOP)

    def events(self) -> list[Event]:
        """What the run has said since the last call. An `Ending` comes last, once its process has gone."""
        events: list[Event] = []
        with suppress(EOFError):
            while self.connection.poll():
                message = self.connection.recv()
                if isinstance(message, int):
                    return [*events, self._end(message)]
                if isinstance(message, Ending):
                    self._ending = message
                else:
                    events.append(message)
        if (code := self._process.poll()) is not None:
            self.close()
            events.append(self._end(code))
        return events

    def close(self) -> None:
        if self.open:
            self._orders.close()
            self.connection.close()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _send(self, message: Order | str) -> None:
        with suppress(BrokenPipeError):  # `events` will report the death
            self._orders.send(message)

    def _end(self, code: int) -> Ending:
        ending = self._ending or (Ending("stopped") if code == -signal.SIGTERM else self._crash(code))
        if ending.outcome != "finished":
            self.close()  # with any processes that the run left behind
        if self._log.is_file() and not self._log.stat().st_size:
            self._log.unlink()
        return ending

    def _crash(self, code: int) -> Ending:
        cause = f"Its process exited with status {code}."
        if code < 0:
            hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
            cause = f"Its process was ended by signal {-code} ({signal.strsignal(-code)}){hint}."
        if self._log.is_file() and (lines := self._log.read_text(errors="replace").strip().splitlines()):
            cause += f" Its log ends: {lines[-1][:LONGEST_TEXT]}"
        return Ending("crashed", cause)
