"""Keeping a machine or a cluster busy until every job has ended, and showing how they are getting on."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.suites.jobs import Job
from acbench.benchmarks.suites.launcher import make_order
from acbench.benchmarks.suites.needs import Capacity, Needs
from acbench.benchmarks.suites.worker import Ending, Event, Order
from acbench.benchmarks.training.progress import Display, Status
from acbench.benchmarks.training.run import mark_failed, stored_record
from acbench.wrappers.errors import InputError


class Pool(Protocol):
    capacity: Capacity

    def check(self, job: Job) -> None:
        """Refuses a job that could never fit."""

    def has_room(self, needs: Needs) -> bool: ...

    def start(self, job: Job, needs: Needs, order: Order) -> None: ...

    def events(self, timeout: float) -> list[tuple[Job, Event]]:
        """Each job's last event is its `Ending`."""

    def stop(self) -> None:
        """Asks every run to write a checkpoint and end."""

    def close(self) -> None:
        """Ends every run at once."""


class Schedule:
    def __init__(
        self,
        pool: Pool,
        needs: dict[Job, Needs],
        limit: int | None,
        checkpoint_seconds: float,
        display: Display,
    ) -> None:
        self._pool, self._checkpoint_seconds, self._display = pool, checkpoint_seconds, display
        self._total, self._limit = len(needs), limit or len(needs)
        self._rank = {job: rank for rank, job in enumerate(needs)}
        self._queues: dict[Needs, deque[Job]] = {}  # so that a long queue need not be searched for a fit
        for job, need in needs.items():
            self._queues.setdefault(need, deque()).append(job)
        self._running: set[Job] = set()
        self._endings: dict[Job, Ending] = {}

    def run(self, should_stop: Callable[[], bool]) -> dict[Job, Ending]:
        """How each job that started has ended."""
        while (self._queues or self._running) and not should_stop():
            self._fill()
            self._listen()
        if self._running:
            self._display.say("Stopping at the next checkpoint. Another Ctrl-C stops at once.")
            self._pool.stop()
        while self._running:
            self._listen()
        return self._endings

    def _fill(self) -> None:
        while len(self._running) < self._limit and (
            fitting := [needs for needs in self._queues if self._pool.has_room(needs)]
        ):
            needs = min(fitting, key=lambda needs: self._rank[self._queues[needs][0]])
            job = self._queues[needs].popleft()
            if not self._queues[needs]:
                del self._queues[needs]
            self._pool.start(job, needs, make_order(job, needs.cores, self._checkpoint_seconds))
            self._running.add(job)

    def _listen(self) -> None:
        self._display.count("runs", len(self._endings), self._total)
        for job, event in self._pool.events(timeout=0.25):
            if isinstance(event, Status):
                self._display.show(job.name, event)
            elif isinstance(event, Ending):
                self._end(job, event)
            else:
                self._display.say(f"{job.name}: {event}")

    def _end(self, job: Job, ending: Ending) -> None:
        self._running.remove(job)
        self._endings[job] = ending
        if ending.outcome == "crashed":
            _record_crash(job, ending.cause)
        self._display.hide(job.name)
        self._display.say(f"[{len(self._endings):,}/{self._total:,}] {job.name} {_describe(job, ending)}")


def _record_crash(job: Job, cause: str) -> None:
    with suppress(OSError, InputError):  # the cause is shown in any case
        record = stored_record(job.plan, job.folder) or job.plan.record()
        job.folder.mkdir(parents=True, exist_ok=True)
        if record.status != "finished":
            mark_failed(record, job.folder, cause)


def _describe(job: Job, ending: Ending) -> str:
    if ending.cause:
        return f"failed: {ending.cause}"
    if ending.outcome == "finished" and (score := RunRecord.read(job.folder).final_score) is not None:
        return f"finished with a final score of {score:.6g}."
    return f"{ending.outcome}."
