"""A run's wall time and speed. The clock stands still between one process and the next."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Clock:
    def __init__(self) -> None:
        self._origin = time.monotonic()
        self._timed_steps, self._timed_seconds = 0, 0.0
        self._earlier_steps, self._earlier_seconds = 0, 0.0  # of those, by earlier processes
        self._lap: tuple[int, float] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._origin

    def start_timing(self, step: int) -> None:
        """Steps count towards the speed from the first call on."""
        self._lap = self._lap or (step, time.monotonic())

    def speed(self, step: int, since_resuming: bool = False) -> float:
        """Steps per second, or 0 if none has been timed."""
        if self._lap:
            now = time.monotonic()
            self._timed_steps += step - self._lap[0]
            self._timed_seconds += now - self._lap[1]
            self._lap = (step, now)
        steps, seconds = self._timed_steps, self._timed_seconds
        if since_resuming:
            steps, seconds = steps - self._earlier_steps, seconds - self._earlier_seconds
        return steps / seconds if seconds else 0.0

    @contextmanager
    def untimed(self, step: int) -> Iterator[None]:
        """The block counts as wall time, but not against the speed."""
        self.speed(step)
        running, self._lap = self._lap, None
        yield
        if running:
            self.start_timing(step)

    def snapshot(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "timed": [self._timed_steps, self._timed_seconds]}

    def restore(self, saved: dict[str, Any]) -> None:
        self._origin = time.monotonic() - saved["seconds"]
        self._timed_steps, self._timed_seconds = saved["timed"]
        self._earlier_steps, self._earlier_seconds = saved["timed"]
