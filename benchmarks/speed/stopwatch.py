"""The one rule by which every contender is timed."""

import time

WARM_UP_UPDATES = 2
WARM_UP_SECONDS = 1.0


class Stopwatch:
    """Times whole updates, after compilation and a warm-up."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._updates = 0
        self._warm_at = float("inf")
        self._start: tuple[int, float] | None = None
        self.elapsed = 0.0
        self.steps_per_second = 0.0

    @property
    def running(self) -> bool:
        return self._start is not None

    @property
    def done(self) -> bool:
        return self.elapsed >= self._seconds

    def updated(self, steps: int) -> None:
        """Call after each update, with the steps taken so far."""
        now = time.perf_counter()
        self._updates += 1
        if self._start:
            self.elapsed = now - self._start[1]
            self.steps_per_second = (steps - self._start[0]) / self.elapsed
        elif self._updates == 1:
            self._warm_at = now + WARM_UP_SECONDS
        elif self._updates >= WARM_UP_UPDATES and now >= self._warm_at:
            self._start = (steps, now)
